"""Several cameras' footage of one take, lined up in time, and the cameras that filmed it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.errors import FacewrightError
from ..core.vision.camera import Camera
from ..core.vision.frame import Image
from ..core.vision.recording import Recording
from ..formats.camera_file import read_cameras
from ..formats.footage import Footage, open_footage
from ..formats.footage_moments import shared_starts, start_offsets

_GUESSED_FOCAL = 1.2  # of the picture's longer side, for one camera with no calibration


@dataclass(frozen=True, eq=False)
class SyncedShoot:
    """The stretch that all the clips share."""

    clips: tuple[Footage, ...]
    starts: tuple[int, ...]  # each clip's frame at the stretch's first
    recording: Recording
    start_timecode: float | None
    warnings: tuple[str, ...]


def open_shoot(sources: Sequence[Path | str], rate: float | None = None) -> SyncedShoot:
    """Open one clip for each camera. They line up by timecode if all have one, else by frame."""
    clips = tuple(open_footage(source, rate) for source in sources)
    first, warnings = clips[0], [warning for clip in clips for warning in clip.warnings]
    if len({clip.path.resolve() for clip in clips}) < len(clips):
        raise FacewrightError(
            "The same footage is given for two cameras. Give each camera's own, and quote a "
            "pattern of images."
        )
    for clip in clips:
        if abs(clip.rate / first.rate - 1) > 5e-4:
            raise FacewrightError(
                f"'{first.name}' runs at {first.rate:g} frames a second and '{clip.name}' at "
                f"{clip.rate:g}. The cameras must be synchronized."
            )
    if all(clip.start_timecode for clip in clips) and start_offsets(clips) is None:
        warnings.append(
            "By their timecodes the clips do not overlap, so they line up by their first frames. "
            "Check that they are of one take."
        )
    starts = shared_starts(clips)
    timecode = clips[starts.index(0)].start_timecode
    counts = [clip.frame_count - start for clip, start in zip(clips, starts, strict=True)]
    if min(counts) <= 0:
        raise FacewrightError("By their timecodes, no frame is in all the clips. Give one take's.")
    if any(starts) or min(counts) < max(counts):
        warnings.append(
            f"The clips differ in start or length. The {min(counts)} frames that they share are "
            f"used, from frame {starts[0]} of '{first.name}'."
        )

    def read(frames: range) -> Iterator[list[Image]]:
        streams = [
            clip.frames(start + frames.start, start + frames.stop, gray=True, step=frames.step)
            for clip, start in zip(clips, starts, strict=True)
        ]
        return ([frame.image for frame in row] for row in zip(*streams, strict=False))

    recording = Recording(first.name, min(counts), first.rate, read)
    return SyncedShoot(clips, tuple(starts), recording, timecode, tuple(warnings))


def cameras_of(shoot: SyncedShoot, calibration: Path | str | None) -> list[Camera]:
    if calibration:
        cameras = read_cameras(calibration)
        pairs = zip(filmed_by(shoot, cameras), shoot.clips, strict=True)
        return [cameras[number].resized(clip.size) for number, clip in pairs]
    if len(shoot.clips) > 1:
        raise FacewrightError("Several cameras need their calibration. Give the camera file.")
    width, height = shoot.clips[0].size
    focal = _GUESSED_FOCAL * max(width, height)
    matrix = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
    return [Camera("camera", (width, height), matrix)]


def filmed_by(shoot: SyncedShoot, cameras: Sequence[Camera]) -> list[int]:
    """Return each clip's camera: in order, or by name if there are fewer clips than cameras."""
    names, chosen = ", ".join(camera.name for camera in cameras), list(range(len(shoot.clips)))
    if len(shoot.clips) > len(cameras):
        raise FacewrightError(
            f"There are {len(shoot.clips)} clips, but only these cameras: {names}. Give one clip "
            "for each."
        )
    if len(shoot.clips) < len(cameras):
        for number, clip in enumerate(shoot.clips):
            named = [k for k, each in enumerate(cameras) if each.name.lower() in clip.name.lower()]
            chosen[number] = named[0] if len(named) == 1 else number
    for number, clip in zip(chosen, shoot.clips, strict=True):
        (width, height), (wide, high) = cameras[number].size, clip.size
        if abs(width * high / (height * wide) - 1) > 0.005:
            raise FacewrightError(
                f"'{clip.name}' is {wide} by {high} pixels, but camera '{cameras[number].name}' "
                f"was calibrated at {width} by {height}. Use footage that is not cropped or turned."
            )
    return chosen
