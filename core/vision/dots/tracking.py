"""Track a recording's dots, and track on from a fix. The panel and the command share this."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...arrays import Floats
from ...errors import FacewrightError
from ...progress import Progress, Steps
from ..recording import Recording
from ..triangulation import triangulate
from .model import DotModel
from .tracker import DotTracker, Labeled
from .tracks import DotFix, DotState, DotTracks

_BLOCK = 64  # frames triangulated at once
_REJOINED = 30  # frames that a new track must agree with the old for the old to stand


def track_dots_steps(
    model: DotModel, recording: Recording, frames: range | None = None
) -> Steps[DotTracks]:
    """Return every marker in consecutive `frames`, or in all. Any range needs no other."""
    frames = range(recording.frame_count) if frames is None else frames
    recording.check(frames.start)
    frames = range(frames.start, min(frames.stop, recording.frame_count))
    tracks = _empty(model, recording, frames)
    for row, frame in enumerate(_follow(model, recording, frames)):
        tracks.pixels[row], tracks.positions[row], tracks.states[row] = frame
        yield Progress(row / len(frames), "Tracking dots")
    _triangulate(model, tracks, range(len(frames)))
    return tracks


def fix_dot_steps(
    model: DotModel, recording: Recording, tracks: DotTracks, fix: DotFix
) -> Steps[DotTracks]:
    """Return the tracks with one sample fixed, and tracked on until they rejoin the old ones."""
    first, count = fix.frame - tracks.first_frame, len(tracks.states)
    if not 0 <= fix.camera < len(model.cameras):
        raise FacewrightError(f"There is no camera {fix.camera}: the first is 0.")
    camera = model.cameras[fix.camera]
    if not 0 <= first < count:
        raise FacewrightError(f"Frame {fix.frame} of '{recording.name}' has not been tracked.")
    if not (0 <= fix.x < camera.size[0] and 0 <= fix.y < camera.size[1]):
        raise FacewrightError(f"That place is outside the picture of camera '{camera.name}'.")
    fixes = (*(each for each in tracks.fixes if each[:3] != fix[:3]), fix)
    fixed = replace(
        tracks,
        pixels=tracks.pixels.copy(),
        positions=tracks.positions.copy(),
        states=tracks.states.copy(),
        fixes=fixes,
    )
    frames, agreed = range(fix.frame, tracks.first_frame + count), 0
    following = _follow(
        model, recording, frames, (*_still_held(fixed, fix), *fixes), tracks.pixels[first]
    )
    for row, frame in enumerate(following, first):
        fixed.pixels[row], fixed.positions[row], fixed.states[row] = frame
        same = np.allclose(frame.pixels, tracks.pixels[row], rtol=0, atol=0.5, equal_nan=True)
        if (agreed := agreed + 1 if same else 0) == _REJOINED:
            break
        yield Progress((row - first) / len(frames), "Tracking on")
    _triangulate(model, fixed, range(first, row + 1))
    return fixed


def _still_held(tracks: DotTracks, fix: DotFix) -> Iterator[DotFix]:
    """Repeat, in the fix's frame, other markers' earlier fixes that have lasted until then."""
    fixed_now = {each.marker for each in tracks.fixes if each.frame == fix.frame}
    for each in tracks.fixes:
        rows = slice(each.frame - tracks.first_frame, fix.frame - tracks.first_frame + 1)
        since = tracks.pixels[rows, each.camera, each.marker]
        if len(since) and np.isfinite(since).all() and each.marker not in fixed_now:
            yield DotFix(fix.frame, each.marker, each.camera, *since[-1])


def _follow(
    model: DotModel,
    recording: Recording,
    frames: range,
    fixes: Sequence[DotFix] = (),
    known: Floats | None = None,
) -> Iterator[Labeled]:
    tracker = DotTracker(model)
    for index, images in zip(frames, recording.read(frames), strict=False):
        here = [fix for fix in fixes if fix.frame == index]
        yield tracker.step(images, here, known if index == frames.start else None)


def _empty(model: DotModel, recording: Recording, frames: range) -> DotTracks:
    count, markers = len(frames), len(model.names)
    return DotTracks(
        model.names,
        np.full((count, len(model.cameras), markers, 2), np.nan, np.float32),
        np.tile(model.rest.astype(np.float32), (count, 1, 1)),
        np.full((count, markers), DotState.HIDDEN, np.uint8),
        recording.rate,
        frames.start,
    )


def _triangulate(model: DotModel, tracks: DotTracks, rows: range) -> None:
    """Replace the tracker's linearized positions with exact ones, where two cameras see."""
    for start in rows[::_BLOCK] if len(model.cameras) > 1 else ():
        block = slice(start, min(start + _BLOCK, rows.stop))
        points = triangulate(model.cameras, tracks.pixels[block].swapaxes(0, 1))[0]
        np.copyto(tracks.positions[block], points, where=np.isfinite(points), casting="same_kind")
