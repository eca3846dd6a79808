"""Painting out make-up dots, so that trackers trained on bare faces can use the same take."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ..arrays import Floats
from .dots.detection import DotLook, find_dots, learn_look
from .face_landmarks import EYE_CONTOURS, FaceLandmarks
from .frame import Image

_LEAST_DOTS = 12  # fewer are moles and nostrils
_LEAST_CONTRAST = 0.3  # in log brightness; freckles and pores are fainter
_STRETCHED = 1.6  # a dot on a closing lid grows this much
_INNER_LIPS = [78, 81, 13, 311, 308, 402, 14, 178]
_LASHES = 1.5  # dot radii around an eye, in which a dark spot is no dot
_COVER = 1.45  # of a dot's radius, to take in its blurred edge


def painted_look(gray: Image) -> DotLook | None:
    """Return how the picture's dots look, or None for a face that has none."""
    look = learn_look(gray)
    if look is None or look.contrast < _LEAST_CONTRAST:
        return None
    return look if len(find_dots(gray, look).centers) >= _LEAST_DOTS else None


def openings(face: FaceLandmarks) -> list[Floats]:
    """Return the outlines of the eyes and of the mouth's opening, where nobody paints."""
    return [face.points[ring, :2] for ring in (*EYE_CONTOURS, _INNER_LIPS)]


def remove_dots(image: Image, look: DotLook, spared: Sequence[Floats] = ()) -> Image:
    """Return a gray or BGR picture with its dots filled in from the skin around them.

    Nothing changes inside the `spared` outlines (N, 2): a pupil looks just like a dot.
    """
    gray = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    spots = find_dots(gray, look, strictly=False)
    large = find_dots(gray, replace(look, radius=_STRETCHED * look.radius))
    outlines = [cv2.convexHull(outline.astype(np.float32)) for outline in spared]
    mask = np.zeros(gray.shape, np.uint8)
    # A spot in cluttered surroundings is part of a brow or a crease, unless it is as deep as paint.
    paint = (spots.clutter < 0.6) | (spots.contrasts > 0.7 * look.contrast)
    centers = np.vstack([spots.centers[paint], large.centers])
    for (x, y), radius in zip(centers, [*spots.radii[paint], *large.radii], strict=True):
        inside = (cv2.pointPolygonTest(outline, (x, y), True) for outline in outlines)
        if max(inside, default=-np.inf) < -_LASHES * look.radius:
            reach = _COVER * max(radius, 0.8 * look.radius) + 0.5
            cv2.circle(mask, (round(16 * x), round(16 * y)), round(16 * reach), (1,), -1, shift=4)
    for outline in outlines:
        cv2.fillConvexPoly(mask, outline.round().astype(np.int32), (0,))
    return np.asarray(cv2.inpaint(image, mask, 2, cv2.INPAINT_NS), np.uint8)
