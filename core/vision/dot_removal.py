"""Painting out make-up dots, so that trackers trained on bare faces can use the same take."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..arrays import Floats
from .dots.detection import DotLook, find_dots, learn_look
from .frame import Image

_LEAST_DOTS = 12  # fewer are moles and nostrils
_LEAST_CONTRAST = 0.3  # in log brightness; freckles and pores are fainter
_COVER = 1.45  # of a dot's radius, to take in its blurred edge


def painted_look(gray: Image) -> DotLook | None:
    """Return how the picture's dots look, or None for a face that has none."""
    look = learn_look(gray)
    if look is None or look.contrast < _LEAST_CONTRAST:
        return None
    return look if len(find_dots(gray, look).centers) >= _LEAST_DOTS else None


def remove_dots(image: Image, look: DotLook, spared: Sequence[Floats] = ()) -> Image:
    """Return a gray or BGR picture with its dots filled in from the skin around them.

    Nothing changes inside the `spared` outlines (N, 2): a pupil looks just like a dot.
    """
    gray = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    spots = find_dots(gray, look, strictly=False)
    outlines = [cv2.convexHull(outline.astype(np.float32)) for outline in spared]
    mask = np.zeros(gray.shape, np.uint8)
    # A spot in cluttered surroundings is part of a brow or a crease, unless it is as deep as paint.
    paint = (spots.clutter < 0.6) | (spots.contrasts > 0.7 * look.contrast)
    for (x, y), radius in zip(spots.centers[paint], spots.radii[paint], strict=True):
        if not any(cv2.pointPolygonTest(outline, (x, y), False) >= 0 for outline in outlines):
            reach = _COVER * max(radius, 0.8 * look.radius) + 0.5
            cv2.circle(mask, (round(16 * x), round(16 * y)), round(16 * reach), (1,), -1, shift=4)
    for outline in outlines:
        cv2.fillConvexPoly(mask, outline.round().astype(np.int32), (0,))
    return np.asarray(cv2.inpaint(image, mask, 2, cv2.INPAINT_NS), np.uint8)
