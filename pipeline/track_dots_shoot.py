"""Dotted footage with its cameras: what training, tracking and fixing all open first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps
from ..core.rig.face_rig import FaceRig
from ..core.vision.camera import Camera
from ..core.vision.dots.model import DotModel
from ..core.vision.dots.overlay import overlay
from ..core.vision.dots.recording import Recording
from ..core.vision.dots.settings import DotSettings
from ..core.vision.dots.tracks import DotTracks
from ..core.vision.dots.training import TrainedDots, train_dots_steps
from ..core.vision.face_landmarks import find_face
from ..core.vision.frame import Image
from ..formats.camera_file import read_cameras
from ..formats.face_models import load_face_models
from ..formats.film import film_writer
from ..formats.footage import Footage, open_footage
from ..sample_scenes.head import sample_rig

_GUESSED_FOCAL = 1.2  # of the picture's longer side, for one camera with no calibration


@dataclass(frozen=True, eq=False)
class DottedShoot:
    """The stretch that all the clips share."""

    clips: tuple[Footage, ...]
    recording: Recording
    start_timecode: float | None
    warnings: tuple[str, ...]


def open_shoot(sources: Sequence[Path | str], rate: float | None = None) -> DottedShoot:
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
                f"{clip.rate:g}. Dots need synchronized cameras."
            )
    codes = [clip.start_timecode for clip in clips if clip.start_timecode is not None]
    timecode = max(codes) if len(codes) == len(clips) else first.start_timecode
    starts = [0] * len(clips)
    if len(codes) == len(clips):
        starts = [round((max(codes) - code) * first.rate) for code in codes]
    counts = [clip.frame_count - start for clip, start in zip(clips, starts, strict=True)]
    if min(counts) <= 0:
        raise FacewrightError(
            "By their timecodes, the clips do not overlap. Give one take's clips."
        )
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
    return DottedShoot(clips, recording, timecode, tuple(warnings))


def model_for(shoot: DottedShoot, model: DotModel) -> DotModel:
    """Return the model for the cameras that filmed the shoot, at the footage's size."""
    return model.seen_by(_filmed_by(shoot, model.cameras), [clip.size for clip in shoot.clips])


def train_steps(
    shoot: DottedShoot,
    calibration: Path | str | None,
    rig: FaceRig | None = None,
    settings: DotSettings = DotSettings(),
    earlier: DotModel | None = None,
    face_models: Path | str | None = None,
) -> Steps[TrainedDots]:
    """Learn the shoot's dots. Without the actor's rig, the sample head stands in."""
    cameras, landmarks = cameras_of(shoot, calibration), None
    if len(cameras) == 1:
        yield Progress(0, "Finding the face")
        image = shoot.recording.frame(settings.rest_frame)[0]
        face = find_face(load_face_models(face_models), image)
        landmarks = face.points if face else None
    return (
        yield from train_dots_steps(
            shoot.recording, cameras, rig or sample_rig(), settings, earlier, landmarks
        )
    )


def film_steps(shoot: DottedShoot, model: DotModel, tracks: DotTracks, path: Path) -> Steps[None]:
    frames = range(tracks.first_frame, tracks.first_frame + len(tracks.states))
    with film_writer(path, tracks.rate) as add:
        for row, images in enumerate(shoot.recording.read(frames)):
            add(overlay(model, tracks, row, images))
            yield Progress(row / len(frames), "Writing the overlay film")


def cameras_of(shoot: DottedShoot, calibration: Path | str | None) -> list[Camera]:
    if calibration:
        cameras = read_cameras(calibration)
        pairs = zip(_filmed_by(shoot, cameras), shoot.clips, strict=True)
        return [cameras[number].resized(clip.size) for number, clip in pairs]
    if len(shoot.clips) > 1:
        raise FacewrightError("Several cameras need their calibration. Give the camera file.")
    width, height = shoot.clips[0].size
    focal = _GUESSED_FOCAL * max(width, height)
    matrix = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
    return [Camera("camera", (width, height), matrix)]


def _filmed_by(shoot: DottedShoot, cameras: Sequence[Camera]) -> list[int]:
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
