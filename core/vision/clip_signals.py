"""Even timing, gaps and smoothing for the signals of a clip."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..arrays import Bools, Floats
from ..signals import runs
from ..solve.denoise import denoise

_SHORTEST_VISIT = 0.2  # seconds; a face seen for less, between gaps, is a false alarm
_LONGEST_HOLD = 1.0  # seconds between two frames of a variable rate that still make one motion


def resampled(samples: Floats, times: Floats, wanted: Floats, rate: float) -> Floats:
    """Return samples (F, ...) at other times. Beside a missing sample, the nearer one decides."""
    if len(times) == 1:
        return samples[np.zeros(len(wanted), int)]
    after = np.searchsorted(times, wanted).clip(1, len(times) - 1)
    spans = times[after] - times[after - 1]
    shares = ((wanted - times[after - 1]) / spans).clip(0, 1)
    # A stalled picture stays as it is until the next one is due.
    late = (1 - (1 - shares) * spans * rate).clip(0, 1)
    shares = np.where(spans > _LONGEST_HOLD, late, shares).astype(np.float32)
    shares = shares.reshape(-1, *[1] * (samples.ndim - 1))
    first, second = samples[after - 1], samples[after]
    mixed = first + shares * (second - first)
    return np.where(np.isnan(mixed), np.where(shares < 0.5, first, second), mixed)


class Timeline:
    """The frames that show the face, laid end to end. No filter reaches across a gap."""

    def __init__(self, seen: Bools, rate: float) -> None:
        self.rate, self.seen = rate, seen.copy()
        for run in runs(seen):
            if run.stop - run.start < min(_SHORTEST_VISIT * rate, len(seen) / 2):
                self.seen[run] = False
        ends = np.cumsum([0, *(run.stop - run.start for run in runs(self.seen))]).tolist()
        self._visits = [slice(*pair) for pair in pairwise(ends)]

    def each_visit(self, change: Callable[[Floats], Floats], signals: Floats) -> Floats:
        return np.concatenate([change(signals[visit]) for visit in self._visits])

    def blurred(self, signals: Floats, seconds: float) -> Floats:
        frames = max(seconds * self.rate, 1e-3)
        return self.each_visit(
            lambda part: gaussian_filter1d(part, frames, axis=0, mode="nearest"), signals
        )

    def steadied(self, signals: Floats, jitter: Floats | float) -> Floats:
        """Return the signals without fast detail as small as `jitter`; larger detail is kept."""
        return self.each_visit(lambda part: denoise(part, self.rate, jitter), signals)

    def spread(self, signals: Floats) -> Floats:
        """Return the signals on all the clip's frames, NaN in its gaps."""
        whole = np.full((len(self.seen), *signals.shape[1:]), np.nan, np.float32)
        whole[self.seen] = signals
        return whole
