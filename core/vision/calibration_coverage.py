"""How much of a camera's picture the board has covered."""

import cv2
import numpy as np

from ..arrays import Floats, Ints

_CELLS = 160  # along the long side


def coverage_counts(size: tuple[int, int], pixels: Floats, cells: int = _CELLS) -> Ints:
    """Return, on a grid over the picture, how many views (V, N, 2) cover each cell."""
    scale = cells / max(size)
    counts = np.zeros((max(round(size[1] * scale), 1), max(round(size[0] * scale), 1)), int)
    for view in pixels:
        if len(seen := view[np.isfinite(view[:, 0])]):
            inside = np.zeros(counts.shape, np.uint8)
            outline = cv2.convexHull(np.round((seen + 0.5) * scale - 0.5).astype(np.int32))
            counts += cv2.fillConvexPoly(inside, outline, (1,))
    return counts


def covered_share(size: tuple[int, int], pixels: Floats) -> float:
    return float((coverage_counts(size, pixels) > 0).mean())
