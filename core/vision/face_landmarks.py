"""The 468 face landmarks of one picture, and the lids and iris of each eye.

Left and right are the person's own. Pixel centers are at integers.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .face_detection import detect_faces, search_windows
from .face_networks import Crop, FaceModels

# For the left and the right eye: the outer corner, along the lower lid to the inner corner,
# then the upper lid from the outside in. The iris model's contour has the same order.
EYE_CONTOURS = np.array(
    [
        [263, 249, 390, 373, 374, 380, 381, 382, 362, 466, 388, 387, 386, 385, 384, 398],
        [33, 7, 163, 144, 145, 153, 154, 155, 133, 246, 161, 160, 159, 158, 157, 173],
    ]
)
OUTER_CORNER, INNER_CORNER = 0, 8
LOWER_LID, UPPER_LID = slice(1, 8), slice(9, 16)
_FACE_MARGIN, _EYE_MARGIN = 1.5, 2.3  # what the models were trained with
_LEAST_PRESENCE = 0.0  # a logit


@dataclass(frozen=True, eq=False)
class EyeLandmarks:
    contour: Floats  # (16, 2), ordered as EYE_CONTOURS
    iris: Floats  # (5, 2): the center, then four points of the rim

    @property
    def iris_radius(self) -> float:
        return float(np.linalg.norm(self.iris[1:] - self.iris[0], axis=1).mean())


@dataclass(frozen=True, eq=False)
class FaceLandmarks:
    points: Floats  # (468, 3): pixels, and depth away from the camera on the same scale
    presence: float  # the model's logit that this is a face

    @property
    def crop(self) -> Crop:
        """Where to look for this face in the next frame."""
        flat = self.points[:, :2]
        across = flat[EYE_CONTOURS[0, OUTER_CORNER]] - flat[EYE_CONTOURS[1, OUTER_CORNER]]
        angle = float(np.arctan2(across[1], across[0]))
        axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        upright = flat @ axes.T
        x, y = (upright.min(axis=0) + upright.max(axis=0)) / 2 @ axes
        return Crop(x, y, _FACE_MARGIN * float(np.ptp(upright, axis=0).max()), angle)


def face_in(models: FaceModels, image: np.ndarray, crop: Crop) -> FaceLandmarks | None:
    """Return the landmarks of the face that the crop frames, if it frames one."""
    side = models.mesh.side
    presence, flat = models.mesh(crop.patch(image, side))
    if not presence[0] > _LEAST_PRESENCE:
        return None
    points = flat.reshape(-1, 3)
    depths = points[:, 2] * crop.size / side
    points = np.column_stack([crop.to_picture(points[:, :2], side), depths])
    return FaceLandmarks(points, float(presence[0]))


def settled_face(models: FaceModels, image: np.ndarray, crop: Crop) -> FaceLandmarks | None:
    """Do `face_in` from a rough crop, framing the face again by its own landmarks."""
    face = face_in(models, image, crop)
    for _ in range(2):
        face = face and face_in(models, image, face.crop)
    return face


def find_face(models: FaceModels, image: np.ndarray) -> FaceLandmarks | None:
    """Return the largest face of the first search window that has any, in a gray or BGR picture."""
    for window in search_windows(image.shape[1], image.shape[0]):
        for crop in sorted(detect_faces(models, image, window), key=lambda crop: -crop.size):
            if face := settled_face(models, image, crop):
                return face
    return None


def eye_crop(outer: Floats, inner: Floats, left: bool) -> Crop:
    """Return the iris model's crop for an eye's corners (2,). It knows only right eyes."""
    across = outer - inner if left else inner - outer
    x, y = (outer + inner) / 2
    return Crop(x, y, _EYE_MARGIN * np.hypot(*across), np.arctan2(across[1], across[0]), left)


def eye_in(models: FaceModels, image: np.ndarray, crop: Crop) -> EyeLandmarks:
    """Return the lids and iris of the eye that the crop frames. The model never says no."""
    side = models.iris.side
    iris, contour = (flat.reshape(-1, 3)[:16, :2] for flat in models.iris(crop.patch(image, side)))
    return EyeLandmarks(crop.to_picture(contour, side), crop.to_picture(iris, side))


def eyes_of(models: FaceModels, image: np.ndarray, face: FaceLandmarks) -> list[EyeLandmarks]:
    """Return the left and the right eye, more exactly than the face's own landmarks have them."""
    corners = face.points[EYE_CONTOURS[:, [OUTER_CORNER, INNER_CORNER]], :2]
    return [
        eye_in(models, image, eye_crop(outer, inner, left))
        for (outer, inner), left in zip(corners, (True, False), strict=True)
    ]
