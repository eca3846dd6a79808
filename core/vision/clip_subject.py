"""Whom to follow through a clip, decided from a few of its frames so that every chunk agrees."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..progress import Progress, Steps
from .clip_close_up import find_lone_eye
from .face_detection import detect_faces, search_windows
from .face_landmarks import FaceLandmarks, settled_face
from .face_networks import Crop, FaceModels
from .frame import Image

_LOOK_SIDE = 16
_SURE = 5.0  # the mesh model's logit; faces give about 25, and a pattern that fooled it less
_RIGHT_WAY_UP = 15.0  # a face seen upside down gives up to about 10


@dataclass(frozen=True, eq=False)
class Sighting:
    crop: Crop
    look: Floats  # a tiny upright picture of the face, of unit length

    @classmethod
    def of(cls, image: Image, face: FaceLandmarks) -> "Sighting":
        crop = face.crop
        patch = Crop(crop.x, crop.y, 0.7 * crop.size, crop.angle).patch(image, 4 * _LOOK_SIDE)
        small = cv2.resize(patch, (_LOOK_SIDE, _LOOK_SIDE), interpolation=cv2.INTER_AREA)
        look = small.ravel() - small.mean()
        return cls(crop, look / max(float(np.linalg.norm(look)), 1e-9))

    def distance(self, other: "Sighting") -> float:
        """How unlike the two are, mostly in looks and a little in place."""
        return float(np.linalg.norm(self.look - other.look)) + 0.05 * min(self.apart(other), 2)

    def apart(self, other: "Sighting") -> float:
        """The way between the two, in faces."""
        way = np.hypot(self.crop.x - other.crop.x, self.crop.y - other.crop.y)
        return float(1.5 * way / max(self.crop.size, other.crop.size))


@dataclass(frozen=True, eq=False)
class Subject:
    """The chosen face and those seen beside it, or else an eye that fills the picture."""

    own: tuple[Sighting, ...] = ()
    others: tuple[Sighting, ...] = ()
    face_count: int = 0  # the most in one frame
    eye: Crop | None = None

    def unlikeness(self, seen: Sighting) -> float:
        """Return 0 or more if this can be the subject, and infinity if it is someone else."""
        own = min((seen.distance(each) for each in self.own), default=0.0)
        return np.inf if any(seen.distance(each) < own for each in self.others) else own


def faces_in(
    models: FaceModels, image: Image, windows: Sequence[Crop]
) -> list[tuple[FaceLandmarks, Sighting]]:
    """Return each face that any of the windows shows, once."""
    found: list[tuple[FaceLandmarks, Sighting]] = []

    def is_new(crop: Crop) -> bool:
        return all(Sighting(crop, seen.look).apart(seen) > 0.5 for _, seen in found)

    for window in windows:
        for crop in filter(is_new, detect_faces(models, image, window)):
            face = _right_way_up(models, image, crop)
            if face and face.presence > _SURE and is_new(face.crop):
                found.append((face, Sighting.of(image, face)))
    return found


def _right_way_up(models: FaceModels, image: Image, crop: Crop) -> FaceLandmarks | None:
    """Both models can take a chin for a brow, so a doubtful face is also tried turned over."""
    face = settled_face(models, image, crop)
    if face is None or face.presence > _RIGHT_WAY_UP:
        return face
    turned = settled_face(models, image, replace(crop, angle=crop.angle + np.pi))
    return turned if turned and turned.presence > face.presence else face


def choose_subject(
    models: FaceModels, images: Iterable[Image], count: int, number: int | None, name: str
) -> Steps[Subject]:
    """Return the largest face in `count` pictures, or that `number` from the left, from 1."""
    frames: list[list[Sighting]] = []
    eyes: list[tuple[float, Crop]] = []
    for done, image in enumerate(images):
        yield Progress(done / count, "Looking for a face")
        windows = search_windows(image.shape[1], image.shape[0])
        if seen := [sighting for _, sighting in faces_in(models, image, windows)]:
            frames.append(seen)
        elif len(frames) < 2 and (eye := find_lone_eye(models, image)):
            eyes.append(eye)
    if len(eyes) > max(len(frames), count // 6):
        return Subject(eye=min(eyes, key=lambda eye: eye[0])[1])
    if not frames:
        return Subject()

    most = max(frames, key=len)
    if number is None:
        chosen = _most_prominent(frames)
    elif 1 <= number <= len(most):
        chosen = sorted(most, key=lambda seen: seen.crop.x)[number - 1]
    else:
        raise FacewrightError(
            f"There is no face {number} in '{name}', which shows {len(most)} at most. Choose "
            "a lower number."
        )
    own = [chosen]
    others: list[Sighting] = []
    for seen in sorted(frames, key=lambda seen: chosen not in seen):
        if len(seen) > 1:  # a face alone proves nothing: it may be anyone
            nearest = min(seen, key=Subject(tuple(own), tuple(others)).unlikeness)
            if Subject(tuple(own), tuple(others)).unlikeness(nearest) < np.inf:
                own.append(nearest)
                others += [each for each in seen if each is not nearest]
    return Subject(tuple(own), tuple(others), len(most))


def _most_prominent(frames: list[list[Sighting]]) -> Sighting:
    """Return, of the fullest frame's faces, the one that is largest for longest."""
    candidates = max(frames, key=len)
    shown = np.zeros(len(candidates))
    for seen in (each for frame in frames for each in frame):
        shown[np.argmin([seen.distance(each) for each in candidates])] += seen.crop.size**2
    return candidates[int(shown.argmax())]
