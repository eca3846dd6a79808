"""A frame of the footage with its landmarks, and with the take's face drawn in a corner."""

import cv2
import numpy as np

from ..arrays import Floats
from ..solve.standard_face import IRISES, MARKERS, markers
from .clip_landmarks import EYE_ROWS
from .drawing import BLACK, FILLED, GREEN, RED, WHITE, YELLOW, circle, lines, write
from .frame import Image

_WIDTHS = (720, 1280)  # of the film's longer side
_HALF_OUTLINES = (
    "*BrowInner *BrowMid *BrowOuter",
    "*EyeInner *UpperLid *EyeOuter *LowerLid *EyeInner",
    "*Nostril NoseBase",
    "UpperLip *UpperLip *MouthCorner *LowerLip LowerLip",
    "*Temple *CheekOuter *CheekLower *ChinSide Chin",
)
_OUTLINES = [
    [MARKERS.index(name) for name in line.replace("*", side).split()]
    for line in _HALF_OUTLINES
    for side in ("Left", "Right")
]
_MOUTH = [
    *markers("UpperLipInner")[[1, 0, 2]],
    markers("MouthCorner")[1],
    *markers("LowerLipInner")[[2, 0, 1]],
    markers("MouthCorner")[0],
]


def overlay(image: Image, sample: Floats, face: Floats, caption: str) -> Image:
    """Return the picture with the tracker's sample, and the take's frame in the face's frame."""
    longer = max(image.shape[:2])
    zoom = float(np.clip(longer, *_WIDTHS)) / longer
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    canvas = np.asarray(cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=method), np.uint8)
    for row, point in enumerate(zoom * (sample[:, :2] + 0.5) - 0.5):
        if np.isfinite(point).all():
            circle(canvas, point, 1.6, YELLOW if row >= EYE_ROWS.min() else GREEN, FILLED)
    found = bool(np.isfinite(face).all())
    if found:
        _draw_face(canvas, face)
    text, color = (caption, WHITE) if found else (f"{caption}  no face", RED)
    for ink, width in ((BLACK, 3), (color, 1)):
        write(canvas, text, (8, len(canvas) - 10), 0.55, ink, width)
    return canvas


def _draw_face(canvas: Image, face: Floats) -> None:
    millimeter = min(canvas.shape[:2]) / 480
    canvas[: round(175 * millimeter), : round(140 * millimeter)] //= 4
    points = millimeter * (face[:, :2] * [1, -1] + [70, 100])
    lines(canvas, [points[line] for line in _OUTLINES], WHITE)
    lines(canvas, [points[_MOUTH]], GREEN, closed=True)
    for iris in points[IRISES]:
        circle(canvas, iris, 2 * millimeter, YELLOW, FILLED)
