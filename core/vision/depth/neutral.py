"""From a neutral frame and a rig to a tracker."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...arrays import Floats
from ...errors import FacewrightError
from ...progress import Progress, Steps, portion
from ...rig.face_rig import FaceRig
from ..camera import Camera
from ..face_landmarks import find_face
from ..face_networks import FaceModels
from ..frame import Image
from ..recording import Recording
from ..triangulation import triangulate
from .registration import Registration, register_steps
from .stereo import DepthMap, depth_map
from .tracker import Pictures, SkinTracker, TooLittleSkinError

_FACE_PIXELS = 520  # from brow to chin. Larger footage is reduced to this, which averages its noise
_SEARCHED_SECONDS, _SEARCHES_A_SECOND = 20, 4
_MOST_DISAGREEMENT = 0.015  # between two cameras' landmarks, as a share of the face's size


@dataclass(frozen=True, eq=False)
class Neutral:
    """The frame that all others are matched with, and what was learned from it."""

    frame: int
    pictures: Pictures
    depth: DepthMap
    registration: Registration
    tracker: SkinTracker
    cameras: Sequence[Camera]  # at the footage's size; the tracker's may be smaller

    def reduced(self, images: Sequence[Image]) -> list[Image]:
        return _reduced(self.tracker.cameras, images)


def neutral_steps(
    recording: Recording,
    cameras: Sequence[Camera],
    rig: FaceRig,
    models: FaceModels,
    frame: int | None = None,
) -> Steps[Neutral]:
    """Register the rig to a frame, by default the first in which two cameras show a face."""

    def landmarks_in(image: Image) -> Floats | None:
        face = find_face(models, image)
        return face.points[:, :2] if face else None

    if frame is None:
        last = min(recording.frame_count, round(_SEARCHED_SECONDS * recording.rate) + 1)
        frames = range(0, last, max(round(recording.rate / _SEARCHES_A_SECOND), 1))
    else:
        recording.check(frame)
        frames = range(frame, frame + 1)
    for index, images in zip(frames, recording.read(frames), strict=False):
        yield Progress(0.0, "Finding the face")
        faces = [face for image in images[:2] if (face := landmarks_in(image)) is not None]
        if len(faces) == 2:
            frame = index
            break
    else:
        where = f"its first {_SEARCHED_SECONDS} s" if frame is None else f"frame {frame}"
        raise FacewrightError(
            f"'{recording.name}' shows no face to both cameras in {where}. Name a neutral frame "
            "in which the first two cameras see the whole face."
        )
    size = float(np.ptp(faces, axis=1).max())
    landmarks, errors = triangulate(cameras[:2], np.array(faces))
    mismatch = FacewrightError(
        f"The cameras do not agree on the skin in frame {frame} of '{recording.name}'. Check that "
        "the clips are in the calibration's order and in sync, that the calibration is this "
        "shoot's, that the skin is sharp and well lit, and that the rig is a human head."
    )
    if not np.median(errors) < _MOST_DISAGREEMENT * size:
        raise mismatch
    scale = _FACE_PIXELS / size if size > 1.2 * _FACE_PIXELS else 1.0
    working = [
        each.resized((round(each.size[0] * scale), round(each.size[1] * scale))) for each in cameras
    ]
    pictures = Pictures(_reduced(working, images))
    yield Progress(0.1, "Measuring depth")
    depth = depth_map(working, pictures.details, landmarks)
    registration = yield from portion(register_steps(rig, depth, landmarks), 0.4, 0.8)
    yield Progress(0.8, "Placing the markers")
    try:
        tracker = SkinTracker(working, pictures, depth, registration, landmarks_in)
    except TooLittleSkinError:
        raise mismatch from None
    return Neutral(frame, pictures, depth, registration, tracker, cameras)


def _reduced(cameras: Sequence[Camera], images: Sequence[Image]) -> list[Image]:
    return [
        np.asarray(cv2.resize(image, camera.size, interpolation=cv2.INTER_AREA), np.uint8)
        for camera, image in zip(cameras, images, strict=True)
    ]
