"""Check calibrated cameras against an object of known size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from .camera import Camera
from .triangulation import triangulate

_TOLERANCE = 0.01  # of the length
_MISMATCH = 3.0  # pixels


class SizeCheck(NamedTuple):
    """Lengths in meters, and how far in pixels the cameras disagree about the ends."""

    known: float
    measured: float
    error_pixels: float

    def summary(self) -> str:
        return (
            f"The {1000 * self.known:.2f} mm object measures {1000 * self.measured:.2f} mm "
            f"({self.measured / self.known - 1:+.2%})"
        )

    @property
    def warnings(self) -> tuple[str, ...]:
        if self.error_pixels > _MISMATCH:
            return (
                f"The cameras disagree about the object's ends by {self.error_pixels:.1f} pixels. "
                "Mark the same ends in the same order, or calibrate again if a camera has moved.",
            )
        if abs(self.measured / self.known - 1) > _TOLERANCE:
            return (f"{self.summary()}. Measure the printed board's squares, and calibrate again.",)
        return ()


def check_size(cameras: Sequence[Camera], ends: Floats, length: float) -> SizeCheck:
    """Measure an object from the pixels (cameras, 2, 2) of its two ends; NaN where unseen."""
    if not 0 < length < np.inf:
        raise FacewrightError(f"The object's length must be above zero, not {length:g}.")
    points, errors = triangulate(cameras, ends)
    if np.isnan(points).any():
        raise FacewrightError(
            "The object's ends do not meet in front of two cameras. Mark the same two ends in "
            "each camera, in the same order."
        )
    return SizeCheck(length, float(np.linalg.norm(points[1] - points[0])), float(errors.max()))
