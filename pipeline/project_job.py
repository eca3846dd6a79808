"""The cameras and footage behind a take, lined up with the head that it was solved onto."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from ..core.progress import Steps
from ..core.rig.face_rig import FaceRig
from ..core.solve.actor import marker_columns
from ..core.solve.result import SolveResult
from ..core.solve.standard_face import is_standard
from ..core.vision.camera import Camera
from ..core.vision.projection import Pinning, assumed_camera, lifted, pin_footage
from ..formats.footage import Footage, open_footage
from ..formats.footage_moments import shared_starts
from .track_job import TrackOptions, track_steps

MAX_PINS = 8_000_000  # scene frames times markers; Geometry Nodes count in single precision
_SAME_SHAPE = 0.01


class Shot(NamedTuple):
    """Cameras, and no footage or a clip for each."""

    cameras: tuple[Camera, ...]
    clips: tuple[Footage, ...]
    calibrated: bool

    @property
    def leads(self) -> list[float]:
        """The seconds of each clip before the take, which starts when all the cameras run."""
        pairs = zip(self.clips, shared_starts(self.clips), strict=True)
        return [start / clip.rate for clip, start in pairs]

    def shows(self, take: MarkerTake) -> bool:
        """Return whether the take can be in these cameras' world; a clip's has none."""
        if not self.calibrated:
            return True
        samples = take.positions[:: max(take.frame_count // 50, 1)]
        return bool(self.cameras[0].sees(samples).sum() > 0.2 * np.isfinite(samples[..., 0]).sum())


def open_shot(cameras: tuple[Camera, ...], sources: Sequence[str], rate: float) -> Shot:
    """Open the footage of calibrated cameras, or with none one ordinary clip; images at `rate`."""
    if not cameras and len(sources) != 1:
        raise FacewrightError(
            "Choose a camera file and each camera's footage, or track a video first."
        )
    clips = tuple(open_footage(source, rate) for source in sources)
    if not cameras:
        return Shot((assumed_camera(clips[0].name, clips[0].size),), clips, False)
    if len(clips) > len(cameras):
        raise FacewrightError(
            f"There are {len(clips)} clips, but only {len(cameras)} of the cameras are calibrated. "
            "Give one clip for each."
        )
    fitted = [_for_footage(*pair) for pair in zip(cameras, clips, strict=False)]
    return Shot(tuple(fitted) or cameras, clips, True)


def pinning_steps(
    shot: Shot, rig: FaceRig, take: MarkerTake, result: SolveResult, times: Floats, face: int = 0
) -> Steps[Pinning]:
    """Line the shot up with a solve of the take, at these seconds from its start."""
    binding, steady_take = result.binding, result.markers
    # All of a clip's markers are on the face, but an iris slides under the skin it is bound to.
    on_face = binding.on_face | (not shot.calibrated)
    markers = np.flatnonzero(on_face & ["Iris" not in name for name in binding.names])
    if len(times) * len(markers) > MAX_PINS:
        raise FacewrightError(
            f"{len(times):,} frames of {len(markers)} markers are past the limit of {MAX_PINS:,} "
            "samples. Shorten the scene's frame range."
        )
    names, shown = [binding.names[marker] for marker in markers], times
    if shot.clips:
        lead = shot.leads[0]
        shown = shot.clips[0].times[shot.clips[0].nearest(times + lead)] - lead
    steady = _at(steady_take, names, (shown - result.curves.times[0]) * take.rate)
    if shot.calibrated:
        seen = _at(take, names, shown * take.rate)
    elif not is_standard(take):
        raise FacewrightError(
            f"'{take.name}' is not a take from ordinary video. Choose the camera file that it was "
            "tracked with."
        )
    else:
        # The take holds a standard face, so the actor's own landmarks are found again.
        clip, frames = shot.clips[0], shot.clips[0].nearest(times)
        options = TrackOptions(rate=clip.rate, face=face or None)
        found = yield from track_steps(clip.files, options, range(frames[0], frames[-1] + 1))
        seen = lifted(shot.cameras[0], _at(found.take, names, frames - frames[0]), steady)
    controls = result.curves.resampled(rig.control_names, times)
    return pin_footage(seen, steady, rig.pose_points(binding.points[markers], controls))


def _for_footage(camera: Camera, clip: Footage) -> Camera:
    """Allow for footage that was scaled after the calibration."""
    across, down = np.divide(clip.size, camera.size)
    if abs(across / down - 1) > _SAME_SHAPE:
        raise FacewrightError(
            f"'{clip.name}' is {clip.size[0]} by {clip.size[1]} pixels, but '{camera.name}' was "
            f"calibrated at {camera.size[0]} by {camera.size[1]}. Choose that camera's footage."
        )
    return camera.resized(clip.size)


def _at(take: MarkerTake, names: Sequence[str], samples: Floats) -> Floats:
    """Return the named markers (F, M, 3) at the nearest samples; NaN if the take lacks one."""
    rows, columns = np.round(samples).astype(int), marker_columns(take, tuple(names))
    found = take.positions[rows.clip(0, take.frame_count - 1)[:, None], columns]
    return np.where(columns[:, None] >= 0, found, np.nan).astype(float)
