"""`facewright stage body mark` and `search`: a library's clips, on a body's takes."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.motion.body.searching import search_steps
from ..core.motion.clips import Clip, parse_tags
from ..core.settings import did_you_mean
from ..formats.clip_list import ClipList, read_clip_list, write_clip_list
from .body_library import BodyTake, open_body_takes
from .paths import check_output, extension
from .progress_line import finish_with_progress
from .report import Report


def mark_clip(arguments: Namespace) -> Report:
    takes = _takes(arguments)
    clip = replace(_clip(takes, *arguments.clip), tags=parse_tags(arguments.tag))
    return _listed(arguments.output, takes, [clip], [{}])


def search_takes(arguments: Namespace) -> Report:
    takes = _takes(arguments)
    motions = {name: take.motion for name, take in takes.items()}
    like = _clip(takes, *arguments.like)
    matches = finish_with_progress(search_steps(motions, like, arguments.count))
    distances = [{"distance": match.distance} for match in matches]
    return _listed(arguments.output, takes, [match.clip for match in matches], distances)


def _takes(arguments: Namespace) -> dict[str, BodyTake]:
    if arguments.output:
        check_output(arguments.output, "a list of clips", [".json"], arguments.takes)
    if any(extension(path) == ".json" for path in arguments.takes):
        raise FacewrightError("Clips are ranges of whole takes. Give their BVH files or folder.")
    takes: dict[str, BodyTake] = {}
    for take in open_body_takes(arguments.takes):
        if not takes.setdefault(take.name, take).file.samefile(take.file):
            raise FacewrightError(f"Two files would both be the take '{take.name}'. Rename one.")
    return takes


def _clip(takes: dict[str, BodyTake], source: str, first: int, last: int) -> Clip:
    take = takes.get(source) or takes.get(Path(source).stem)
    if take is None:
        raise FacewrightError(f"There is no take '{source}'.{did_you_mean(source, takes)}")
    if last > len(take.motion):
        raise FacewrightError(f"'{source}' ends at frame {len(take.motion)}. Give earlier frames.")
    return Clip(take.name, first, last, rate=take.motion.rate)


def _listed(
    path: Path | None,
    takes: dict[str, BodyTake],
    clips: Sequence[Clip],
    figures: Sequence[dict[str, float]],
) -> Report:
    """Add the clips to the list, if there is one."""
    lines = [
        f"{clip.source}:{clip.first}-{clip.last}"
        + "".join(f"  {name} {figure:.3f}" for name, figure in own.items())
        for clip, own in zip(clips, figures, strict=True)
    ]
    if path:
        before = read_clip_list(path) if path.exists() else ClipList()
        files = {**before.takes, **{clip.source: takes[clip.source].file for clip in clips}}
        write_clip_list(path, ClipList(tuple(dict.fromkeys([*before.clips, *clips])), files))
        lines.append(f"Wrote {path}")
    rows = [asdict(clip) | own for clip, own in zip(clips, figures, strict=True)]
    return Report(lines or ["No clips."], {"clips": rows})
