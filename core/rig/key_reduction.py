"""The few samples of a curve that, joined by straight lines, stay close to all of them."""

import numpy as np

from ..arrays import Bools, Floats, Ints

# Longer spans split near their middle, or a periodic curve would lose one cycle a pass.
_LONG_SPAN = 2500


def reduce_keys(times: Floats, values: Floats, tolerance: float) -> Ints:
    """Return the rising indices of the samples to key, for one curve (F,).

    No sample is further than `tolerance` from the keyed curve. Stretches at rest stay exactly
    at rest, and peaks keep their time and height. A tolerance of 0 drops only repeated values.
    """
    keep = np.ones(len(values), bool)
    if len(values) < 3:
        return np.flatnonzero(keep)
    as_before, as_after = values[1:-1] == values[:-2], values[1:-1] == values[2:]
    if tolerance <= 0:
        keep[1:-1] = ~(as_before & as_after)
        return np.flatnonzero(keep)
    keep[1:-1] = (values[1:-1] == 0) & (as_before != as_after)
    keys = simplify_polyline(times, values, tolerance, keep)
    keep[keys] = keep[_peaks(values, keys)] = keep[_peaks(-values, keys)] = True
    return simplify_polyline(times, values, tolerance, keep)


def simplify_polyline(x: Floats, y: Floats, tolerance: float, required: Bools) -> Ints:
    """Return indices that include both ends and the required points, and meet the tolerance.

    This is Douglas and Peucker's method on vertical distance, splitting all spans at once.
    """
    keep = required.copy()
    keep[[0, -1]] = True
    open_points = np.flatnonzero(~keep)
    while len(open_points):
        keys = np.flatnonzero(keep)
        errors = np.abs(np.interp(x[open_points], x[keys], y[keys]) - y[open_points])
        after = np.searchsorted(keys, open_points)
        starts = np.flatnonzero(np.diff(after, prepend=-1))
        counts = np.diff(starts, append=len(after))
        failing = np.maximum.reduceat(errors, starts) > tolerance
        first, last = keys[after - 1], keys[after]
        off_center = np.abs(2 * open_points - first - last) > (last - first) / 2
        errors[off_center & (last - first > _LONG_SPAN)] = -1
        keep[open_points[_span_argmax(errors, starts)[failing]]] = True
        open_points = open_points[np.repeat(failing, counts) & ~keep[open_points]]
    return np.flatnonzero(keep)


def _peaks(values: Floats, keys: Ints) -> Ints:
    """Return the highest sample near each key that is a peak among the keys."""
    heights = np.concatenate([[-np.inf], values[keys], [-np.inf]])
    tops = np.flatnonzero((heights[1:-1] >= heights[:-2]) & (heights[1:-1] >= heights[2:]))
    highest = _span_argmax(values, keys)
    left, right = highest[np.maximum(tops - 1, 0)], highest[tops]
    best: Ints = np.where(values[left] > values[right], left, right)
    return best


def _span_argmax(values: Floats, starts: Ints) -> Ints:
    """Return the index of the first largest value in each span. The first span starts at 0."""
    counts = np.diff(starts, append=len(values))
    largest = np.flatnonzero(values == np.repeat(np.maximum.reduceat(values, starts), counts))
    return largest[np.searchsorted(largest, starts)]
