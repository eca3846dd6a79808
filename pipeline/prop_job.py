"""Tracking a prop in footage or 2D tracks, for the command and the operator alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from pathlib import Path

import numpy as np

from ..core.arrays import Ints
from ..core.errors import FacewrightError
from ..core.motion.flight import BallPhysics, bridge_gaps
from ..core.progress import Progress, Steps, portion
from ..core.vision.camera import Camera
from ..core.vision.drawing import tiled
from ..core.vision.frame import Image
from ..core.vision.props.choosing import Pick
from ..core.vision.props.color import MAX_BLOBS, find_blobs
from ..core.vision.props.overlay import track_tile
from ..core.vision.props.settings import ColorRange, PropSettings
from ..core.vision.props.sightings import Sightings
from ..core.vision.props.track import PropTrack
from ..core.vision.props.tracking import track_prop_steps
from ..formats.film import check_film_path, film_writer
from ..formats.footage import Footage, open_footage
from ..formats.pixel_track import PIXEL_TRACK_EXTENSIONS, read_pixel_track
from ..formats.witness_sync import Sync

Clip = Footage | Path  # the path of a ready-made 2D track


@dataclass(frozen=True)
class PropJob:
    cameras: Sequence[Camera]
    clips: Sequence[Clip]
    sync: Sync
    color: ColorRange | None
    settings: PropSettings
    rates: Sequence[float | None]  # of 2D tracks without times
    pick: Pick | None = None
    physics: BallPhysics | None = None
    overlay: Path | None = None
    y_up: bool = False  # in 2D tracks


def open_clip(source: Path | str, rate: float | None) -> Clip:
    if Path(source).suffix.lower() in PIXEL_TRACK_EXTENSIONS:
        return Path(source)
    return open_footage(source, rate)


def picture_of(clip: Clip, frame: int) -> Image:
    if isinstance(clip, Path):
        raise FacewrightError(f"'{clip.name}' is a 2D track, with no picture. Choose footage.")
    if not 0 <= frame < clip.frame_count:
        raise FacewrightError(
            f"'{clip.name}' has no frame {frame}. Choose one from 0 to {clip.frame_count - 1}."
        )
    return next(clip.frames_at([frame])).image


def track_prop_job(job: PropJob) -> Steps[PropTrack]:
    if len(job.clips) != len(job.cameras) or len(job.cameras) < 2:
        raise FacewrightError(
            f"There are {len(job.cameras)} cameras and {len(job.clips)} clips or tracks. A prop "
            "needs two cameras or more, and one clip or track for each, in their order."
        )
    if job.overlay:
        check_film_path(job.overlay)
    bridge = partial(bridge_gaps, physics=job.physics) if job.physics else None
    cameras = [_for_clip(*each) for each in zip(job.cameras, job.clips, strict=True)]
    share, sightings = (0.45 if job.overlay else 0.9) / len(cameras), []
    for at, (camera, clip, rate) in enumerate(zip(cameras, job.clips, job.rates, strict=True)):
        if isinstance(clip, Path):
            sightings.append(_read(clip, camera, rate, job.y_up))
        else:
            found = yield from portion(_search(clip, job.color), at * share, (at + 1) * share)
            sightings.append(found)
    done = share * len(cameras)
    steps = track_prop_steps(cameras, sightings, job.sync.offsets, job.settings, job.pick, bridge)
    track = yield from portion(steps, done, done + 0.1)
    if job.overlay:
        yield from portion(_film(job.overlay, cameras, job.clips, sightings, track), done + 0.1, 1)
    notes = [note for clip in job.clips if not isinstance(clip, Path) for note in clip.warnings]
    notes += [
        f"Camera '{camera.name}' sees this color in dozens of places. Narrow its ranges."
        for camera, each in zip(cameras, sightings, strict=True)
        if len(each.frames) > 0.7 * MAX_BLOBS * len(each.times)
    ]
    return replace(track, warnings=(*job.sync.warnings, *notes, *track.warnings))


def _for_clip(camera: Camera, clip: Clip) -> Camera:
    """Return the camera at the clip's size, which may be a proxy's."""
    if isinstance(clip, Path) or clip.size == camera.size:
        return camera
    across, down = np.divide(clip.size, camera.size)
    if not np.isclose(across, down, rtol=0.01):
        raise FacewrightError(
            f"'{clip.name}' is {clip.size[0]} by {clip.size[1]} pixels, but camera '{camera.name}' "
            f"is {camera.size[0]} by {camera.size[1]}. Check the order, or calibrate again."
        )
    return camera.resized(clip.size)


def _read(path: Path, camera: Camera, rate: float | None, y_up: bool) -> Sightings:
    seen = read_pixel_track(path, rate)
    if np.bincount(seen.frames).max(initial=0) > MAX_BLOBS:
        raise FacewrightError(
            f"'{path.name}' has over {MAX_BLOBS} rows for one frame, the limit. Keep the best."
        )
    if y_up:
        return replace(seen, pixels=seen.pixels * [1, -1] + [0, camera.size[1] - 1])
    return seen


def _search(clip: Footage, color: ColorRange | None) -> Steps[Sightings]:
    if color is None:
        raise FacewrightError(f"To track '{clip.name}', give the prop's color, or pick the prop.")
    blobs = []
    for frame in clip.frames():
        yield Progress(frame.index / clip.frame_count, f"Searching {clip.name}")
        blobs.append(find_blobs(frame.image, color))
    frames, found = np.repeat(np.arange(len(blobs)), list(map(len, blobs))), np.vstack(blobs)
    return Sightings(clip.times, frames, found[:, :2], found[:, 2])


def _film(
    path: Path,
    cameras: Sequence[Camera],
    clips: Sequence[Clip],
    sightings: Sequence[Sightings],
    track: PropTrack,
) -> Steps[None]:
    shown = [
        np.searchsorted((seen.times[1:] + seen.times[:-1]) / 2, np.maximum.accumulate(own))
        for seen, own in zip(sightings, track.times - track.offsets.T, strict=True)
    ]
    streams = [_pictures(*each) for each in zip(cameras, clips, shown, strict=True)]
    with film_writer(path, 1 / np.median(np.diff(track.times))) as add:
        for sample in range(len(track.times)):
            yield Progress(sample / len(track.times), "Drawing the overlay")
            views = zip(streams, cameras, sightings, shown, strict=True)
            add(
                tiled([track_tile(next(p), c, s, f[sample], track, sample) for p, c, s, f in views])
            )


def _pictures(camera: Camera, clip: Clip, frames: Ints) -> Iterator[Image]:
    """Yield these frames, which may repeat; for a 2D track, blank ones."""
    if isinstance(clip, Path):
        yield from repeat(np.full((*camera.size[::-1], 3), 40, np.uint8))
    else:
        wanted, counts = np.unique(frames, return_counts=True)
        for frame, count in zip(clip.frames_at(wanted.tolist()), counts, strict=True):
            yield from repeat(frame.image, count)
