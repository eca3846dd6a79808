"""What timecode and claps leave open, found from the prop's motion.

That is a fraction of a frame at the start, and the drift of cameras that are not genlocked.
"""

import numpy as np

from ...arrays import Floats, Ints
from .sightings import Seen, View, pair_distances

_MOMENTS, _DRIFT_MOMENTS = 400, 20_000  # that are compared
_ENOUGH = 12
_MOVING = 1.0  # pixels a frame
_FAR = 0.015  # of the picture's width: a worse match is no match
_EXACT = 0.25  # pixels of mismatch that need no explaining
_CLEARLY = 0.8  # of the mismatch before, for a correction to be believed
_PRECISE = 0.1  # frames of standard error, for the finest correction to be believed
_WINDOW = 1.5  # seconds; long enough that a change of timing cannot hide an error of calibration
_DRIFTS = np.linspace(-1.5, 1.5, 31)  # frames
_STEADINESS = 12.0  # what a drift by one frame must gain, in summed roots of pixels


class _Comparison:
    """The moving patches of the first camera, against the second at any offset."""

    def __init__(self, first: View, second: View, most: int) -> None:
        times = first.sightings.times
        moments = np.unique(_moving(first, times).moments)
        self.times = times[moments[:: len(moments) // most + 1]]
        self.far = _FAR * max(second.camera.size)
        self._seen, self._first, self._second = _moving(first, self.times), first, second

    def mismatches(self, offset: float) -> Floats:
        """Return each moment's pixels between the rays that come nearest to meeting."""
        least = np.full(len(self.times), self.far)
        np.fmin.at(least, self._seen.moments, np.abs(self._matches(offset)[:, 0]))
        return least

    def correction(self, offset: float, step: float) -> tuple[float, float]:
        """Return the small change of offset that the mismatches call for, and its standard error.

        An error of calibration also parts the rays, but by place and not by speed, so whatever
        varies evenly over the pictures is set aside.
        """
        before, now, after = (self._matches(offset + by * step) for by in (-0.1, 0, 0.1))
        slopes = (before[:, 0] - after[:, 0]) / (0.2 * step)
        table = np.column_stack([now, np.ones(len(now)), slopes])
        table = table[np.isfinite(table).all(axis=1)]
        if len(table) < _ENOUGH:
            return 0.0, np.inf
        misses, terms = table[:, 0], table[:, 1:]
        left = misses - np.median(misses)
        for _ in range(10):  # reweighted, since merged and half-hidden patches are among them
            noise = 1.5 * np.median(np.abs(left)) + 1e-9
            weights = 1 / (1 + (left / (3 * noise)) ** 2)
            inverse = np.linalg.pinv(terms * weights[:, None])
            fit = inverse @ (misses * weights)
            left = misses - terms @ fit
        return float(fit[-1]), float(noise * np.linalg.norm(inverse[-1]))

    def _matches(self, offset: float) -> Floats:
        """Return each patch's best pair as its signed mismatch and both pixels (M, 5), or NaN."""
        cameras, seen = (self._first.camera, self._second.camera), self._seen
        other = self._second.at(self.times - offset)
        rows, others, distances = pair_distances(cameras, seen, other)
        near = np.flatnonzero(np.abs(distances) < self.far)
        near = near[np.argsort(np.abs(distances[near]))]
        matched, first = np.unique(rows[near], return_index=True)
        best, table = near[first], np.full((len(seen.moments), 5), np.nan)
        pixels = seen.pixels[rows[best]], other.pixels[others[best]]
        table[matched] = np.column_stack([distances[best], *pixels])
        return table

    def improves(self, before: Floats, after: Floats) -> bool:
        if (matched := after < self.far).sum() < _ENOUGH:
            return False
        old, new = before[matched].mean(), after[matched].mean()
        return bool(old > _EXACT and new < _CLEARLY * old)


def refine_offset(first: View, second: View, offset: float, doubt: float) -> float:
    """Return the seconds by which the second camera starts after the first.

    It is sought within `doubt` of `offset`, which stands unless the rays meet clearly better.
    """
    both = _Comparison(first, second, _MOMENTS)
    if len(both.times) < _ENOUGH:
        return offset
    best, step = offset, min(first.sightings.step, second.sightings.step)
    for reach, spacing in ((doubt, step / 2), (step / 2, step / 10)):
        count = int(np.ceil(reach / spacing - 1e-6))
        trials = best + spacing * np.arange(-count, count + 1)
        best = min(trials, key=lambda each: np.sqrt(both.mismatches(each)).sum())
    if not both.improves(both.mismatches(offset), both.mismatches(best)):
        best = offset
    change, error = both.correction(best, step)
    if error > _PRECISE * step or abs(change) > step:
        return float(best)
    return float(best + change) if abs(best + change - offset) > 2 * error else offset


def find_drift(first: View, second: View, offset: float, times: Floats) -> Floats:
    """Return the seconds to add to the offset at these times of the first camera; usually 0."""
    both = _Comparison(first, second, _DRIFT_MOMENTS)
    stretches, windows = np.unique(both.times // _WINDOW, return_inverse=True)
    if len(stretches) < 4:
        return np.zeros(len(times))
    drifts = _DRIFTS * max(first.sightings.step, second.sightings.step)
    mismatches = np.array([both.mismatches(offset + drift) for drift in drifts])
    costs = np.array([np.bincount(windows, np.sqrt(each)) for each in mismatches], np.float64)
    chosen = _steadiest(costs.T)
    middle = len(drifts) // 2
    if not both.improves(mismatches[middle], mismatches[chosen[windows], np.arange(len(windows))]):
        return np.zeros(len(times))
    centers = np.bincount(windows, both.times) / np.bincount(windows)
    return np.interp(times, centers, drifts[chosen])


def _steadiest(costs: Floats) -> Ints:
    """Return each window's drift, for the least sum of costs (windows, drifts) and changes."""
    changes = _STEADINESS * np.abs(_DRIFTS[:, None] - _DRIFTS)
    totals, origins = costs[0], []
    for row in costs[1:]:
        origins.append((totals + changes).argmin(axis=1))
        totals = (totals + changes).min(axis=1) + row
    chosen = [totals.argmin()]
    for origin in reversed(origins):
        chosen.append(origin[chosen[-1]])
    return np.array(chosen[::-1])


def _moving(view: View, times: Floats) -> Seen:
    """Return the candidates that move, since still ones match at any offset."""
    now, soon = view.at(times), view.at(times + view.sightings.step)
    keys = [each.paths.astype(np.int64) * len(times) + each.moments for each in (now, soon)]
    _, rows, later = np.intersect1d(keys[0], keys[1], return_indices=True)
    rows = np.sort(rows[np.linalg.norm(soon.pixels[later] - now.pixels[rows], axis=1) > _MOVING])
    return Seen._make(each[rows] for each in now)
