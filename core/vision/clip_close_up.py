"""One eye that fills the picture, with no face around it to find it by."""

from dataclasses import replace

import cv2
import numpy as np

from .face_landmarks import (
    INNER_CORNER,
    LOWER_LID,
    OUTER_CORNER,
    UPPER_LID,
    EyeLandmarks,
    eye_crop,
    eye_in,
)
from .face_networks import Crop, FaceModels
from .frame import Image

_WORKING_WIDTH = 320
_LEAST_OPENING = 0.22  # of the eye's width
_MOST_DRIFT = 0.12  # of the eye's width, under nudges of a quarter of it
_DARKEST_WHITE = 1.3  # over the iris
_NUDGES = 0.08 * np.array([[1, 1], [-1, 1], [1, -1], [-1, -1]])


def find_lone_eye(models: FaceModels, image: Image) -> tuple[float, Crop] | None:
    """Return how doubtful an open eye is that spans a fifth of the picture, and its crop.

    The iris model draws an eye on anything. But only a real one stays put when the crop moves.
    """
    height, width = image.shape[:2]
    shrink = max(max(width, height) // _WORKING_WIDTH, 1)
    small = np.asarray(
        cv2.resize(image, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA),
        np.uint8,
    )
    height, width = small.shape[:2]
    best, least = None, _MOST_DRIFT
    for share in (1.5, 0.8):
        for left in (False, True):
            crop = Crop(width / 2, height / 2, share * width, 0.0, left)
            for _ in range(4):
                eye = eye_in(models, small, crop)
                crop = framing(eye, left)
            if _looks_open(small, eye) and (drift := _drift(models, small, crop)) < least:
                best, least = crop, drift
    if best is None:
        return None
    x, y = (shrink * (np.array([best.x, best.y]) + 0.5) - 0.5).tolist()
    return least, replace(best, x=x, y=y, size=shrink * best.size)


def framing(eye: EyeLandmarks, left: bool) -> Crop:
    return eye_crop(eye.contour[OUTER_CORNER], eye.contour[INNER_CORNER], left)


def opening(eye: EyeLandmarks) -> float:
    """Return the gap between the lids' middles, over the eye's width."""
    gap = eye.contour[UPPER_LID][2:5].mean(axis=0) - eye.contour[LOWER_LID][2:5].mean(axis=0)
    return float(np.linalg.norm(gap)) / _width(eye)


def is_open(eye: EyeLandmarks) -> bool:
    return opening(eye) > _LEAST_OPENING


def _width(eye: EyeLandmarks) -> float:
    return max(float(np.linalg.norm(eye.contour[OUTER_CORNER] - eye.contour[INNER_CORNER])), 1e-6)


def _looks_open(image: Image, eye: EyeLandmarks) -> bool:
    """Whether there is a dark iris with lighter white beside it."""
    if not is_open(eye) or _width(eye) < 0.2 * min(image.shape[:2]):
        return False
    between, iris = np.zeros((2, *image.shape[:2]), np.uint8)
    outline = np.vstack([eye.contour[: INNER_CORNER + 1], eye.contour[UPPER_LID][::-1]])
    cv2.fillPoly(between, [np.rint(outline).astype(np.int32)], (1,))
    cv2.circle(iris, np.rint(eye.iris[0]).astype(int).tolist(), round(eye.iris_radius), (1,), -1)
    dark, white = image[(between & iris) > 0], image[between > iris]
    if not (dark.size and white.size):
        return False
    return bool(np.quantile(white, 0.75) > _DARKEST_WHITE * np.median(dark) + 5)


def _drift(models: FaceModels, image: Image, crop: Crop) -> float:
    """Return how far, in eye widths, the lids and the iris follow a crop that is nudged."""
    eye = eye_in(models, image, crop)
    ways = []
    for x, y in crop.size * _NUDGES:
        nudged = eye_in(models, image, replace(crop, x=crop.x + x, y=crop.y + y))
        moved = np.vstack([nudged.contour - eye.contour, nudged.iris[0] - eye.iris[0]])
        ways.append(np.linalg.norm(moved, axis=1) / _width(eye))
    mean = np.mean(ways, axis=0)
    return float(mean[:-1].mean() + mean[-1]) / 2
