"""`facewright library`: mark, tag, search and export clips of takes."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import FacewrightError
from ..core.motion.clips import Clip, Library, frame_rate, parse_tags, whole
from ..core.motion.regions import controls_in
from ..core.motion.renaming import on_controls
from ..core.motion.search import index_steps
from ..core.motion.search_tags import find_tagged, tag_counts
from ..core.motion.tags import TAGS, tagging_steps
from ..core.motion.tags_roles import roles_by_name, roles_of_rig
from ..core.rig.curves import ControlCurves
from ..core.rig.places import places_by_name
from ..core.settings import did_you_mean
from ..formats.clip_list import ClipList, read_clip_list, write_clip_list
from ..formats.library_files import FileLibrary, clip_names, export_clips, open_library
from .blender_access import require_bpy
from .paths import check_output, extension
from .progress_line import finish_with_progress
from .report import Report
from .rigs import open_rig

_USUAL_COUNT = 10


def run(arguments: Namespace) -> Report:
    library = open_library(*arguments.library)
    if not (library.takes or library.clips):
        raise FacewrightError(
            f"There are no takes in '{arguments.library[0]}'. Give a folder of solved or captured "
            "curves, such as the output of 'facewright batch'."
        )
    if arguments.action != "export" and getattr(arguments, "output", None):
        check_output(arguments.output, "a list of clips", [".json"], library.takes.paths.values())
        _listed_in(arguments.output)  # so that another kind of file is refused now
    actions = {"list": _list, "mark": _mark, "tag": _tag, "search": _search, "export": _export}
    return actions[arguments.action](arguments, library)


def _list(arguments: Namespace, library: FileLibrary) -> Report:
    takes = {}
    for name, take in library.takes.items():
        clip = whole(name, take)
        takes[name] = {"frames": clip.last, "rate": clip.rate, "controls": len(take.names)}
    lines = [
        f"{name}: {its['frames']:,} frames at {its['rate']:.5g} fps, {its['controls']} controls"
        for name, its in takes.items()
    ]
    absent = sorted({clip.source for clip in library.clips} - set(takes))
    warnings = tuple(
        f"The take '{name}' is not here. Give its file or folder too." for name in absent
    )
    clips = _report(library.clips)
    return Report(lines + clips.lines, {"takes": takes} | clips.figures, warnings)


def _mark(arguments: Namespace, library: FileLibrary) -> Report:
    clip = _given_clip(library, arguments.clip, arguments.fps)
    clip = replace(clip, tags=parse_tags(arguments.tag), note=arguments.note)
    _add_to_list(arguments.output, library, [clip])
    return _report([clip])


def _tag(arguments: Namespace, library: FileLibrary) -> Report:
    tagged, warnings = _tagged(arguments, library)
    found = [clip for clip in tagged.clips if clip.automatic and clip.source in library.takes]
    report = replace(_report(found), warnings=warnings)
    if not arguments.output:
        return report
    _add_to_list(arguments.output, library, found, retagged=True)
    return replace(report, lines=[f"Wrote {arguments.output}: {tag_counts(found)}"])


def _search(arguments: Namespace, library: FileLibrary) -> Report:
    if arguments.tag:
        clips, warnings = _by_tag(arguments, library)
        clips = clips[: arguments.count]
        report = replace(_report(clips), warnings=warnings)
    else:
        itself = _given_clip(library, arguments.like, arguments.fps) if arguments.like else None
        like = library.curves(itself) if itself else _given_pose(library, arguments.pose)
        names = (
            controls_in(arguments.region, places_by_name(like.names))
            if arguments.region
            else like.names
        )
        index = finish_with_progress(index_steps(library.takes, names))
        count = arguments.count or _USUAL_COUNT
        matches = index.nearest(like, count, any_speed=arguments.any_speed, exclude=itself)
        clips = [match.clip for match in matches]
        report = _report(clips, [match.distance for match in matches])
    if arguments.output:
        _add_to_list(arguments.output, library, [replace(c, automatic=False) for c in clips])
    return report


def _export(arguments: Namespace, library: FileLibrary) -> Report:
    as_assets = extension(arguments.output) == ".blend"
    if as_assets:
        check_output(arguments.output, "assets", [".blend"], filter(None, [arguments.rig]))
        require_bpy(f"Writing '{arguments.output.name}'")
    clips, warnings = _by_tag(arguments, library) if arguments.tag else (list(library.clips), ())
    clips, absent = library.usable(clips)
    if not clips:
        reason = warnings[-1] if warnings else "Give a list of clips, or --tag."
        raise FacewrightError(f"There are no clips to export. {reason}")
    if as_assets:
        files, notes = [arguments.output], _write_assets(arguments, library, clips)
    else:
        files, notes = export_clips(library, clips, arguments.output), []
    figures = _report(clips).figures | {"files": list(map(str, files))}
    return Report([f"Wrote {file}" for file in files], figures, (*warnings, *absent, *notes))


def _write_assets(arguments: Namespace, library: Library, clips: list[Clip]) -> list[str]:
    from ..facial_addon.scene.library_assets import asset_steps, save_assets
    from ..sample_scenes.head import sample_rig
    from .rigs import OpenRig

    _, face = (open_rig(arguments.rig) if arguments.rig else OpenRig(sample_rig())).in_scene()
    actions, warnings = finish_with_progress(asset_steps(library, clip_names(clips), face))
    save_assets(arguments.output, actions)
    return warnings


def _tagged(arguments: Namespace, library: Library) -> tuple[Library, tuple[str, ...]]:
    roles = roles_of_rig(open_rig(arguments.rig).rig) if arguments.rig else None
    tagged = finish_with_progress(tagging_steps(library, roles=roles))
    if roles:
        return tagged, tuple(roles.warnings())
    sources = [*library.takes][-1:]
    blind = [tag for name in sources for tag in roles_by_name(library.takes[name].names).blind_to()]
    warning = f"The controls' names do not show {' or '.join(blind)}. For a face, give its --rig."
    return tagged, (warning,) if blind else ()


def _by_tag(arguments: Namespace, library: Library) -> tuple[list[Clip], tuple[str, ...]]:
    wanted, unwanted = parse_tags(arguments.tag), parse_tags(arguments.without)
    warnings: tuple[str, ...] = ()
    if {term.lstrip("- ") for term in (*wanted, *unwanted)} & set(TAGS):
        library, warnings = _tagged(arguments, library)
    found = find_tagged(library.clips, ",".join([*wanted, *(f"-{tag}" for tag in unwanted)]))
    if not found:
        known = {*TAGS, *(tag for clip in library.clips for tag in clip.tags)}
        hints = "".join(did_you_mean(tag, known) for tag in wanted if tag not in known)
        warnings += (f"Nothing matches. The library has: {tag_counts(library.clips)}.{hints}",)
    return found, warnings


def _given_clip(library: Library, given: tuple[str, int, int], rate: float | None) -> Clip:
    source = given[0] if given[0] in library.takes else Path(given[0]).stem
    source = source if source in library.takes else given[0]
    take = library.take(source)
    clip = Clip(source, given[1], given[2], rate=rate or frame_rate(take))
    if clip.end > take.duration + 0.5 / clip.rate:
        raise FacewrightError(
            f"'{source}' ends at frame {round(take.duration * clip.rate) + 1}, counting "
            f"{clip.rate:.5g} a second. Give earlier frames, or another --fps."
        )
    return clip


def _given_pose(library: Library, values: dict[str, float]) -> ControlCurves:
    missing, known = list(values), dict[str, None]()
    for take in library.takes.values():
        known |= dict.fromkeys(take.names)
        driven = on_controls(take, tuple(values)).names
        if not (missing := [name for name in missing if name not in driven]):
            return ControlCurves(tuple(values), np.zeros(1), np.array([[*values.values()]]))
    hint = did_you_mean(missing[0], known) or " Check its name."
    raise FacewrightError(f"No take has the control '{missing[0]}'.{hint}")


def _listed_in(path: Path) -> ClipList:
    return read_clip_list(path) if path.exists() else ClipList()


def _add_to_list(
    path: Path, library: FileLibrary, clips: Sequence[Clip], retagged: bool = False
) -> None:
    before, files = _listed_in(path), library.takes.paths
    kept = [c for c in before.clips if not (retagged and c.automatic and c.source in files)]
    takes = {**before.takes, **{c.source: files[c.source] for c in clips if c.source in files}}
    write_clip_list(path, ClipList(tuple(dict.fromkeys([*kept, *clips])), takes))


def _report(clips: Sequence[Clip], distances: Sequence[float] = ()) -> Report:
    lines, rows = [], list[dict[str, Any]]()
    for number, clip in enumerate(clips):
        distance = {"distance": distances[number]} if distances else {}
        rows.append(
            asdict(clip) | {"name": clip.name, "start": clip.start, "end": clip.end} | distance
        )
        parts = [
            f"{clip.source}:{clip.first}-{clip.last}",
            f"{clip.start:.2f} to {clip.end:.2f} s",
            f"distance {distances[number]:.3f}" if distances else "",
            ", ".join(clip.tags),
            clip.note,
        ]
        lines.append("  ".join(filter(None, parts)))
    return Report(lines or ["No clips."], {"clips": rows})
