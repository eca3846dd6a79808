"""Choosing, for each frame, a piece of the controls' ranges on which the rig has no kink."""

import numpy as np

from ..arrays import Floats
from .segments import Segments


def smooth_piece(
    segments: Segments, at: Floats, gradient: Floats, lower: Floats, upper: Floats, bias: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the gradient by the variables, and bounds within which it holds. Each is (V, F).

    `gradient` is by the fills (K, F). A variable on a knot, or a two-sided slider at rest, takes
    the side that falls more steeply; `bias` is what the ridge and the cost add to both slopes
    of the kinked variables.
    """
    kinked, sided = segments.kinked, segments.two_sided
    slope = gradient[segments.first]
    if len(kinked) or len(sided):
        lower, upper = lower.copy(), upper.copy()
    if len(kinked):
        value, low, high = at[kinked], lower[kinked], upper[kinked]
        below, above = segments.around(value)
        frames = np.arange(at.shape[1])
        left, right = (gradient.take(side * len(frames) + frames) for side in (below, above))
        steeper = left + bias > np.maximum(-right - bias, 0)
        chosen = above - ((value > low) & (steeper | (value >= high))) * (above - below)
        slope[kinked] = gradient.take(chosen * len(frames) + frames)
        lower[kinked] = np.maximum(low, segments.low.astype(at.dtype).take(chosen))
        upper[kinked] = np.minimum(high, segments.high.astype(at.dtype).take(chosen))
    if len(sided):
        twins = slice(segments.control_count, None)
        falling = slope[twins] * (lower[twins] < 0)
        rising = -slope[sided] * (upper[sided] > 0)
        negative = (at[twins] < 0) | ((at[sided] == 0) & (falling > np.maximum(rising, 0)))
        upper[sided] = np.where(negative, 0, upper[sided])
        lower[twins] = np.where(negative, lower[twins], 0)
    return slope, lower, upper
