"""What training, tracking and fixing all do with a dotted shoot."""

from pathlib import Path

from ..core.progress import Progress, Steps
from ..core.rig.face_rig import FaceRig
from ..core.vision.dots.model import DotModel
from ..core.vision.dots.overlay import overlay
from ..core.vision.dots.settings import DotSettings
from ..core.vision.dots.tracks import DotTracks
from ..core.vision.dots.training import TrainedDots, train_dots_steps
from ..core.vision.face_landmarks import find_face
from ..formats.face_models import load_face_models
from ..formats.film import film_writer
from ..sample_scenes.head import sample_rig
from .shoot import SyncedShoot, cameras_of, filmed_by


def model_for(shoot: SyncedShoot, model: DotModel) -> DotModel:
    """Return the model for the cameras that filmed the shoot, at the footage's size."""
    return model.seen_by(filmed_by(shoot, model.cameras), [clip.size for clip in shoot.clips])


def train_steps(
    shoot: SyncedShoot,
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


def film_steps(shoot: SyncedShoot, model: DotModel, tracks: DotTracks, path: Path) -> Steps[None]:
    frames = range(tracks.first_frame, tracks.first_frame + len(tracks.states))
    with film_writer(path, tracks.rate) as add:
        for row, images in enumerate(shoot.recording.read(frames)):
            add(overlay(model, tracks, row, images))
            yield Progress(row / len(frames), "Writing the overlay film")
