"""How far the jaw opens for each vowel, by how loud it is beside the line's other vowels."""

import numpy as np

from ..arrays import Floats
from .visemes import VOWELS, Segments

_DOUBLING = 18.0  # decibels that would open the jaw twice as far
_LEAST, _MOST = 0.6, 1.35
_SHORTEST = 0.03  # seconds over which a level is measured
_SILENT = 1e-12


def jaw_gains(segments: Segments, samples: Floats, rate: float, amount: float) -> Floats:
    """Return a factor (N,) for each segment. The recording's own level does not matter."""
    gains = np.ones(len(segments.visemes))
    vowels = np.flatnonzero(np.isin(segments.visemes, VOWELS))
    halves = np.maximum(segments.ends - segments.starts, _SHORTEST)[vowels, None] / 2
    spans = (segments.middles[vowels, None] + halves * [-1, 1]) * rate
    spans = np.clip(spans, 0, len(samples)).astype(int)
    powers = np.array([np.var(samples[a:b], dtype=float) if b > a else 0.0 for a, b in spans])
    heard = powers > _SILENT
    if heard.any():
        levels = 10 * np.log10(powers[heard])
        factors = 2 ** ((levels - np.median(levels)) / _DOUBLING)
        gains[vowels[heard]] = np.clip(factors, _LEAST, _MOST) ** amount
    return gains
