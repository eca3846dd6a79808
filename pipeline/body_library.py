"""Opening takes of a body: BVH files, folders of them, and clip lists."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..core.errors import FacewrightError
from ..core.motion.body.recordings import clip_of
from ..core.motion.body.skeleton import BodyMotion
from ..formats.bvh import BvhStyle, read_bvh
from ..formats.clip_list import read_clip_list
from .paths import check_exists, extension


class BodyTake(NamedTuple):
    name: str
    motion: BodyMotion
    style: BvhStyle
    file: Path


def open_body_takes(paths: Sequence[Path]) -> list[BodyTake]:
    """Return the takes and clips in the order given."""
    takes = []
    for path in paths:
        check_exists(path)
        if extension(path) == ".json":
            takes += _listed(path)
            continue
        files = [path]
        if path.is_dir():
            files = sorted(
                file
                for file in path.iterdir()
                if extension(file) == ".bvh" and not file.name.startswith(".")
            )
        if not files:
            raise FacewrightError(f"'{path}' has no BVH files. Choose the folder that holds them.")
        takes += [BodyTake(file.stem, *read_bvh(file), file) for file in files]
    return takes


def by_name(takes: Sequence[BodyTake]) -> dict[str, BodyMotion]:
    """Return the motions under names that are all different."""
    named: dict[str, BodyMotion] = {}
    for number, take in enumerate(takes, 1):
        named[f"{take.name} ({number})" if take.name in named else take.name] = take.motion
    return named


def _listed(path: Path) -> list[BodyTake]:
    listed = read_clip_list(path)
    if not listed.clips:
        return open_body_takes([*listed.takes.values()] or [path.parent])
    files = {
        c.source: listed.takes.get(c.source, path.parent / f"{c.source}.bvh") for c in listed.clips
    }
    read = {source: read_bvh(file) for source, file in files.items()}
    return [
        BodyTake(c.name, clip_of(read[c.source].motion, c), read[c.source].style, files[c.source])
        for c in listed.clips
    ]
