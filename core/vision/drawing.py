"""Colors and marks for the overlay films. Places are in pixels, and keep their fractions."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .frame import Image

Color = tuple[int, int, int]  # blue, green, red
GREEN, YELLOW, ORANGE, RED = (80, 240, 70), (40, 230, 255), (0, 150, 255), (70, 70, 255)
BLUE, WHITE, BLACK = (255, 200, 60), (255, 255, 255), (0, 0, 0)
FILLED = cv2.FILLED
_FRACTION_BITS = 4
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def circle(canvas: Image, center: ArrayLike, radius: float, color: Color, width: int = 1) -> None:
    place, size = _fixed(center).tolist(), int(_fixed(radius))
    cv2.circle(canvas, place, size, color, width, cv2.LINE_AA, _FRACTION_BITS)


def lines(canvas: Image, paths: Iterable[ArrayLike], color: Color, closed: bool = False) -> None:
    fixed = [_fixed(path) for path in paths]
    cv2.polylines(canvas, fixed, closed, color, 1, cv2.LINE_AA, _FRACTION_BITS)


def write(
    canvas: Image, text: str, at: ArrayLike, size: float, color: Color, width: int = 1
) -> None:
    place = np.asarray(at).astype(int).tolist()
    cv2.putText(canvas, _plain(text), place, _FONT, size, color, width, cv2.LINE_AA)


def text_width(text: str) -> int:
    """Return the pixels that `write` takes at size 1."""
    return cv2.getTextSize(_plain(text), _FONT, 1, 1)[0][0]


def tiled(tiles: Sequence[Image]) -> Image:
    """Lay the pictures out in a grid."""
    columns = int(np.ceil(np.sqrt(len(tiles))))
    height, width = np.max([tile.shape[:2] for tile in tiles], axis=0)
    grid = np.zeros((height * -(-len(tiles) // columns), width * columns, 3), np.uint8)
    for at, tile in enumerate(tiles):
        top, left = height * (at // columns), width * (at % columns)
        grid[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
    return grid


def _fixed(pixels: ArrayLike) -> np.ndarray:
    return np.rint(np.multiply(pixels, 2**_FRACTION_BITS)).astype(np.int32)


def _plain(text: str) -> str:
    return text.encode("ascii", "replace").decode()  # all that OpenCV's fonts have
