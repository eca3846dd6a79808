"""Planted feet in a take that drifts, where they are neither still nor at one height."""

from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter, minimum_filter1d

from ..arrays import Floats

_BLUR, _WINDOW = 0.02, 1.0  # seconds
# In leg lengths and seconds.
_CALM, _LOW, _SLOW, _ALIKE = 4.0, 0.08, 0.15, 0.2


def find_stance(feet: Floats, root: Floats, rate: float, leg: float) -> tuple[Floats, Floats]:
    """Return the planted feet's velocity and their place from the root, between frames (F - 1, 3).

    `feet` is (F, K, 3). Both are NaN where no foot is planted. A planted point is low, does not
    accelerate, and moves as the other planted points of that second do.
    """
    frames, window = np.arange(len(root) - 1), 2 * round(_WINDOW * rate / 2) + 1
    raw = np.diff(feet, axis=0) * rate
    velocity = gaussian_filter1d(raw, _BLUR * rate, axis=0, mode="nearest") / leg
    shaking = np.linalg.norm(np.gradient(velocity, axis=0), axis=2) * rate
    restless = shaking + 10 * np.abs(velocity[..., 2])
    heights = feet[1:, :, 2] / leg
    calmest = velocity[frames, restless.argmin(axis=1)]
    calm = restless.min(axis=1) < _CALM
    if calm.sum() < 3:
        return np.full((len(frames), 3), np.nan), np.full((len(frames), 3), np.nan)
    usual = np.column_stack(
        [
            np.interp(frames, frames[calm], median_filter(axis[calm], window, mode="mirror"))
            for axis in calmest.T
        ]
    )
    heights = heights - usual[:, 2:].cumsum(axis=0) / rate
    low = heights - minimum_filter1d(heights, 2 * window, axis=0) < _LOW
    apart = velocity - usual[:, None]
    down = low & (np.abs(apart[..., 2]) < _SLOW) & (np.linalg.norm(apart, axis=2) < _ALIKE)
    weights = (down & (shaking < _CALM)) / (1 + shaking**2)
    with np.errstate(invalid="ignore"):
        weights = (weights / weights.sum(axis=1, keepdims=True))[..., None]
    return (weights * raw).sum(axis=1), (weights * (feet - root[:, None])[1:]).sum(axis=1)


def walked_path(times: Floats, root: Any, stance: Any) -> Any:
    """Return one axis or plane of the root's path as it would be if planted feet stood still."""
    down = np.isfinite(stance)
    slide = np.interp(times[1:], times[1:][down], stance[down]) if down.any() else 0.0
    return root - np.append(0, np.cumsum(slide * np.diff(times)))
