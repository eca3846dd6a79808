"""Following points from one picture to another."""

from typing import Any

import cv2
import numpy as np
from cv2.typing import MatLike

from ..arrays import Floats


def follow_points(
    before: MatLike,
    after: MatLike,
    starts: Floats,
    window: int,
    levels: int,
    stop: tuple[int, float] = (30, 0.01),
) -> tuple[Any, Any]:
    """Return where the pixels (N, 2) went, by Lucas and Kanade's flow, and which were found (N,).

    `stop` is the most iterations, and the step in pixels that is small enough.
    """
    points = starts.astype(np.float32)
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, *stop)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, points, points.copy(), None, None, (window, window), levels, criteria
    )
    return ends, found[:, 0] > 0
