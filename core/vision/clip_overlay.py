"""A frame of the footage with its landmarks, and with the take's face drawn in a corner."""

import cv2
import numpy as np

from ..arrays import Floats
from ..solve.standard_face import IRISES, MARKERS, markers
from .clip_landmarks import EYE_ROWS
from .frame import Image

_WIDTHS = (720, 1280)  # of the film's longer side
_GREEN, _YELLOW, _RED, _WHITE = (90, 230, 60), (40, 220, 255), (60, 60, 255), (255, 255, 255)
_SIXTEENTHS = 4  # OpenCV's bits of a pixel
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
            _dot(canvas, point, 1.6, _YELLOW if row >= EYE_ROWS.min() else _GREEN)
    found = bool(np.isfinite(face).all())
    if found:
        _draw_face(canvas, face)
    text, color = (caption, _WHITE) if found else (f"{caption}  no face", _RED)
    for ink, thickness in (((0, 0, 0), 3), (color, 1)):
        place = (8, len(canvas) - 10)
        cv2.putText(
            canvas, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.55, ink, thickness, cv2.LINE_AA
        )
    return canvas


def _draw_face(canvas: Image, face: Floats) -> None:
    millimeter = min(canvas.shape[:2]) / 480
    canvas[: round(175 * millimeter), : round(140 * millimeter)] //= 4
    points = millimeter * (face[:, :2] * [1, -1] + [70, 100])
    lines = [_fixed(points[line]) for line in _OUTLINES]
    cv2.polylines(canvas, lines, False, _WHITE, 1, cv2.LINE_AA, _SIXTEENTHS)
    cv2.polylines(canvas, [_fixed(points[_MOUTH])], True, _GREEN, 1, cv2.LINE_AA, _SIXTEENTHS)
    for iris in points[IRISES]:
        _dot(canvas, iris, 2 * millimeter, _YELLOW)


def _dot(canvas: Image, point: Floats, radius: float, color: tuple[int, int, int]) -> None:
    size = round(radius * 2**_SIXTEENTHS)
    cv2.circle(canvas, _fixed(point).tolist(), size, color, -1, cv2.LINE_AA, _SIXTEENTHS)


def _fixed(points: Floats) -> np.ndarray:
    return np.rint(points * 2**_SIXTEENTHS).astype(np.int32)
