"""Painting out make-up dots, so that trackers trained on bare faces can use the same take."""

from dataclasses import replace

import cv2
import numpy as np

from .dots.detection import DotLook, find_dots, learn_look
from .face_landmarks import EYE_CONTOURS, FaceLandmarks
from .frame import Image

_LEAST_DOTS = 12  # fewer are moles and nostrils
_LEAST_CONTRAST = 0.3  # in log brightness; freckles and pores are fainter
_STRETCHED = 1.6  # a dot on a closing lid grows this much
_INNER_LIPS = [78, 81, 13, 311, 308, 402, 14, 178]
_LASHES = 0.09  # of an eye's width
_COVER = 1.45  # of a dot's radius, to take in its blurred edge


def painted_look(gray: Image) -> DotLook | None:
    """Return how the picture's dots look, or None for a face that has none."""
    look = learn_look(gray)
    if look is None or look.contrast < _LEAST_CONTRAST:
        return None
    return look if len(find_dots(gray, look).centers) >= _LEAST_DOTS else None


def remove_dots(image: Image, look: DotLook) -> Image:
    """Return a gray or BGR picture with its dots filled in from the skin around them.

    A pupil looks just like a dot, so follow this with `spare_openings`.
    """
    gray = np.asarray(
        image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8
    )
    spots = find_dots(gray, look, strictly=False)
    large = find_dots(gray, replace(look, radius=_STRETCHED * look.radius))
    mask = np.zeros(gray.shape, np.uint8)
    # A spot in cluttered surroundings is part of a brow or a crease, unless it is as deep as paint.
    paint = (spots.clutter < 0.6) | (spots.contrasts > 0.7 * look.contrast)
    centers = np.vstack([spots.centers[paint], large.centers])
    radii = np.concatenate([spots.radii[paint], large.radii], dtype=float)
    circles = np.column_stack([centers, _COVER * np.maximum(radii, 0.8 * look.radius) + 0.5])
    for x, y, reach in np.rint(16 * circles).astype(int).tolist():
        cv2.circle(mask, (x, y), reach, (1,), -1, shift=4)
    return np.asarray(cv2.inpaint(image, mask, 2, cv2.INPAINT_NS), np.uint8)


def spare_openings(cleaned: Image, original: Image, face: FaceLandmarks) -> Image:
    """Return the cleaned picture with the original's eyes, lashes and inner mouth."""
    mask = np.zeros(original.shape[:2], np.uint8)
    eye_width = np.linalg.norm(np.ptp(face.points[EYE_CONTOURS, :2], axis=1), axis=1).mean()
    for ring, margin in zip((*EYE_CONTOURS, _INNER_LIPS), (_LASHES, _LASHES, 0), strict=True):
        hull = cv2.convexHull(face.points[ring, :2].round().astype(np.int32))
        cv2.fillConvexPoly(mask, hull, (1,))
        cv2.polylines(mask, [hull], True, (1,), max(round(2 * margin * eye_width), 1))
    return np.asarray(cv2.copyTo(original, mask, cleaned.copy()), np.uint8)
