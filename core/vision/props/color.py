"""Patches of one color in a picture, and the eyedropper that chooses the color."""

import cv2
import numpy as np

from ...arrays import Floats
from ...errors import FacewrightError
from ..frame import Image
from .settings import ColorRange

MAX_BLOBS = 48  # in one frame; the largest are kept
_MIN_AREA = 4  # pixels
_FULL_TURN = 256  # in OpenCV's full-range hues
_DROPPER = 1  # pixels to each side of the click


def color_mask(image: Image, color: ColorRange) -> Image:
    """Return 255 where a BGR picture has the color, and 0 elsewhere."""
    hsv = cv2.cvtColor(image, cv2.COLOR_BGR2HSV_FULL)
    low = np.floor(255 * np.array([color.saturation_min, color.value_min])).tolist()
    high = np.ceil(255 * np.array([color.saturation_max, color.value_max])).tolist()
    first = round((color.hue - color.hue_range) / 360 * _FULL_TURN) % _FULL_TURN
    last = first + round(2 * color.hue_range / 360 * _FULL_TURN)
    mask = cv2.inRange(hsv, np.array([first, *low]), np.array([min(last, 255), *high]))
    if last >= _FULL_TURN:
        wrapped = cv2.inRange(hsv, np.array([0, *low]), np.array([last - _FULL_TURN, *high]))
        mask = cv2.bitwise_or(mask, wrapped)
    return np.asarray(mask, np.uint8)


def find_blobs(image: Image, color: ColorRange) -> Floats:
    """Return the x, y and radius (N, 3) of the color's patches, with highlights filled in.

    The radius is that of a disk of the same area. A patch that the picture's edge cuts is left
    out, since its middle is not the object's.
    """
    mask = color_mask(image, color)
    outlines = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if outlines[1] is None:
        return np.empty((0, 3))
    outer = [outlines[0][at] for at in np.flatnonzero(outlines[1][0, :, 3] < 0)]
    blobs = []
    for outline in sorted(outer, key=cv2.contourArea, reverse=True)[:MAX_BLOBS]:
        x, y, width, height = cv2.boundingRect(outline)
        if min(x, y) == 0 or x + width == mask.shape[1] or y + height == mask.shape[0]:
            continue
        filled = np.zeros((height, width), np.uint8)
        cv2.drawContours(filled, [outline], 0, [1], cv2.FILLED, offset=(-x, -y))
        sums = cv2.moments(filled, binaryImage=True)
        if (area := sums["m00"]) >= _MIN_AREA:
            blobs.append([x + sums["m10"] / area, y + sums["m01"] / area, np.sqrt(area / np.pi)])
    return np.reshape(blobs, (-1, 3))


def pick_color(image: Image, pixel: tuple[float, float]) -> ColorRange:
    """Return the color range of the object at a pixel of a BGR picture."""
    height, width = image.shape[:2]
    if not (-0.5 <= pixel[0] < width - 0.5 and -0.5 <= pixel[1] < height - 0.5):
        raise FacewrightError(
            f"The pixel {pixel[0]:g}, {pixel[1]:g} is outside the picture of {width} by {height}."
        )
    x, y = (round(each) for each in pixel)
    near = image[max(y - _DROPPER, 0) : y + _DROPPER + 1, max(x - _DROPPER, 0) : x + _DROPPER + 1]
    first = _around(near.reshape(-1, 3))
    # The click may be on a highlight or in the shade, so look again at all of its patch.
    patches = cv2.connectedComponents(color_mask(image, first))[1]
    return _around(image[patches == patches[y, x]]) if patches[y, x] else first


def _around(colors: Image) -> ColorRange:
    return ColorRange.around(*(np.median(colors, axis=0)[::-1] / 255).tolist())
