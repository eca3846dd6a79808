"""Removing jitter without lag, and without rounding off blinks or lip closures."""

import numpy as np
from scipy.ndimage import correlate1d

from ..arrays import Floats

_SLOWEST_JITTER = 7.0  # hertz; slower motion is always the actor's
_BINOMIAL = np.array([1, 4, 6, 4, 1]) / 16
# The standard deviation that unit white noise has in each band of the transform below.
_WHITE_NOISE = (0.723, 0.285, 0.178, 0.122, 0.086, 0.061)


def noise_level(signals: Floats) -> float:
    """Return the standard deviation of the white noise that is common to signals (F, D)."""
    if len(signals) < 5:
        return 0.0
    bends = np.abs(np.diff(signals[:20_000], 2, axis=0))
    return float(np.median(np.median(bends, axis=0)) / (0.6745 * np.sqrt(6)))


def denoise(signals: Floats, rate: float, noise: Floats | float) -> Floats:
    """Return signals (F, D) without the fast detail that noise of this size (D,) could explain.

    Each octave of an undecimated wavelet transform is scaled by its local Wiener gain. The
    filters are symmetric, so nothing is delayed, and large detail passes unchanged.
    """
    if not np.any(noise):
        return signals
    bands = int(np.clip(np.round(np.log2(rate / 2 / _SLOWEST_JITTER)), 1, len(_WHITE_NOISE)))
    kept, coarse = np.zeros_like(signals), signals
    for band in range(bands):
        kernel = np.zeros(4 * 2**band + 1)
        kernel[:: 2**band] = _BINOMIAL
        coarser = correlate1d(coarse, kernel, axis=0, mode="nearest")
        detail = coarse - coarser
        gains = correlate1d(np.square(detail), kernel, axis=0, mode="nearest")
        expected = np.square(2 * _WHITE_NOISE[band] * np.asarray(noise)).astype(signals.dtype)
        # In place, 1 - expected / energy and no less than zero: these arrays can be huge.
        np.maximum(gains, expected + 1e-20, out=gains)
        np.divide(-expected, gains, out=gains)
        gains += 1
        gains *= detail
        kept += gains
        del detail, gains
        coarse = coarser
    return kept + coarse
