"""`facewright stage track`: a prop's path, from footage or from 2D tracks."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from ..core.errors import FacewrightError
from ..core.markers.take import Sample
from ..core.vision.camera import Camera
from ..core.vision.props.choosing import Pick
from ..core.vision.props.color import pick_color
from ..core.vision.props.settings import ColorRange, PropSettings
from ..core.vision.props.track import PropTrack
from ..formats.ball_file import read_ball
from ..formats.camera_file import read_cameras
from ..formats.film import FILM_EXTENSIONS
from ..formats.prop_csv import write_prop_track
from ..formats.witness_sync import Sync, sync_cameras
from .blender_access import decode_with_blender, require_bpy
from .paths import check_output, extension
from .progress_line import finish_with_progress
from .prop_job import Clip, PropJob, open_clip, picture_of, track_prop_job
from .report import Report


def run(arguments: Namespace) -> Report:
    out, inputs = arguments.out, [Path(each) for each in arguments.clips]
    check_output(out, "a prop's track", [".csv", ".blend"], inputs)
    if arguments.overlay:
        check_output(arguments.overlay, "a film", FILM_EXTENSIONS, inputs)
    if extension(out) == ".blend":
        require_bpy("Writing a .blend file")
    job = _job(arguments)
    track = finish_with_progress(track_prop_job(job))
    if extension(out) == ".blend":
        _write_scene(out, job, track)
    else:
        write_prop_track(out, track)

    offsets, bounces = np.median(track.offsets, axis=0), track.bounces()
    starts = zip(job.cameras[1:], offsets[1:], strict=True)
    lines = [
        track.summary(),
        f"Synced by {job.sync.method}: "
        + ", ".join(f"{camera.name} starts at {offset:+.3f} s" for camera, offset in starts),
        *(f"Wrote {path}" for path in (out, arguments.overlay) if path),
    ]
    figures = {
        "frames": len(track.times),
        **{state.name.lower(): track.count(state) for state in Sample},
        "error_pixels": float(np.nanmedian(track.errors)),
        "sync": job.sync.method,
        "offsets": offsets.tolist(),
        "size": None if np.isnan(track.size) else track.size,
        "color": job.color and asdict(job.color),
        "bounces": np.column_stack(bounces).tolist(),
        "warnings": track.warnings,
    }
    return Report(lines, figures, track.warnings)


def _job(arguments: Namespace) -> PropJob:
    given = {name: getattr(arguments, name) for name in ("size", "max_speed", "max_gap")}
    settings = PropSettings(
        refine_sync=not arguments.exact_sync,
        **{name: value for name, value in given.items() if value is not None},
    )
    cameras, count = read_cameras(arguments.cameras), len(arguments.clips)
    if len(cameras) != count:
        raise FacewrightError(
            f"'{arguments.cameras.name}' has {len(cameras)} cameras, and {count} clips were given. "
            f"Give one for each of {', '.join(c.name for c in cameras)}, with patterns in quotes."
        )
    rates = ((arguments.rate or [None]) * count)[:count]
    clips = [open_clip(*each) for each in zip(arguments.clips, rates, strict=True)]
    pick = _pick(cameras, *arguments.pick) if arguments.pick else None
    color = _color(arguments, clips, pick)
    if arguments.offsets:
        sync = Sync(tuple(arguments.offsets), "the given offsets")
    else:
        sync = sync_cameras(clips, arguments.sync, arguments.claps or (), decode_with_blender)
    physics = read_ball(arguments.physics) if arguments.physics else None
    extras = pick, physics, arguments.overlay, arguments.y_up
    return PropJob(cameras, clips, sync, color, settings, rates, *extras)


def _pick(cameras: Sequence[Camera], name: str, frame: int, pixel: tuple[float, float]) -> Pick:
    if name not in (names := [camera.name for camera in cameras]):
        raise FacewrightError(f"There is no camera '{name}'. Pick in one of {', '.join(names)}.")
    return Pick(names.index(name), frame, pixel)


def _color(arguments: Namespace, clips: Sequence[Clip], pick: Pick | None) -> ColorRange | None:
    if arguments.color:
        color = ColorRange.around(*arguments.color)
    elif arguments.hue:
        color = ColorRange()
    elif pick and not isinstance(clips[pick.camera], Path):
        color = pick_color(picture_of(clips[pick.camera], pick.frame), pick.pixel)
    else:
        return None
    if arguments.hue:
        first, last = arguments.hue
        reach = 180.0 if last - first >= 360 else (last - first) % 360 / 2
        color = replace(color, hue=(first + reach) % 360, hue_range=reach)
    for name in ("saturation", "value"):
        if limits := getattr(arguments, name):
            color = replace(color, **{f"{name}_min": limits[0], f"{name}_max": limits[1]})
    return color


def _write_scene(path: Path, job: PropJob, track: PropTrack) -> None:
    from ..facial_addon.scene.files import new_scene, save_blend
    from ..facial_addon.scene.props import add_witnesses, key_prop
    from ..facial_addon.scene.timing import Timing, set_rate

    scene, rate = new_scene(), 1 / np.median(np.diff(track.times))
    set_rate(scene, rate)
    timing = Timing.of(scene)
    footage = [None if isinstance(clip, Path) else clip for clip in job.clips]
    add_witnesses(scene, job.cameras, footage, np.median(track.offsets, axis=0).tolist(), timing)
    key_prop(scene, path.stem, track, timing)
    scene.frame_end = int(np.ceil(timing.frames(track.times)[-1] - 1e-3))
    save_blend(path)
