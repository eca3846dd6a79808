"""Cohen and Massaro's dominance functions: each sound pulls on each part of the mouth.

A control's value is the mean of the segments' targets, weighted by their dominance

    magnitude * exp(-(distance / reach) ** 1.5)

over its articulator. The distance is from the segment's core, so that a long sound is held.
"""

import numpy as np

from ..arrays import Floats, Ints
from .visemes import NAMES, REST, Segments

JAW, LIPS, ROUNDING, TONGUE = range(4)

# For each articulator in turn: the magnitude, and the reach before and after in milliseconds.
# A sound that does not care what the lips do, such as k, lets a coming vowel round them.
_DOMINANCE = {
    "REST": ((0.8, 70, 55), (0.8, 70, 55), (0.4, 80, 45), (1, 30, 30)),
    "PP": ((1.6, 40, 30), (3.0, 35, 25), (0.15, 40, 40), (1, 30, 30)),
    "FF": ((1.6, 40, 30), (3.0, 35, 25), (0.6, 35, 35), (1, 30, 30)),
    "TH": ((0.9, 40, 40), (0.7, 40, 40), (0.1, 40, 40), (3, 35, 30)),
    "DD": ((0.7, 40, 35), (0.3, 40, 40), (0.04, 40, 40), (2, 30, 30)),
    "KK": ((0.2, 40, 40), (0.1, 40, 40), (0.02, 40, 40), (1, 30, 30)),
    "CH": ((1.6, 45, 40), (1.2, 50, 45), (1.0, 80, 50), (1, 30, 30)),
    "SS": ((2.0, 45, 40), (0.7, 40, 40), (0.06, 40, 40), (1, 30, 30)),
    "NN": ((0.4, 40, 40), (0.2, 40, 40), (0.03, 40, 40), (2, 30, 30)),
    "RR": ((0.5, 45, 45), (0.6, 50, 45), (0.8, 75, 50), (1, 30, 30)),
    "AA": ((1.4, 55, 50), (1.0, 50, 50), (0.5, 50, 50), (1, 30, 30)),
    "EH": ((1.2, 55, 50), (1.0, 50, 50), (0.7, 50, 50), (1, 30, 30)),
    "IH": ((0.9, 50, 50), (1.0, 50, 50), (1.0, 50, 50), (1, 30, 30)),
    "OH": ((1.2, 55, 50), (1.0, 55, 50), (1.4, 105, 65), (1, 30, 30)),
    "OU": ((1.0, 50, 50), (1.4, 60, 50), (2.0, 115, 65), (1, 30, 30)),
}
_TABLE = np.array([_DOMINANCE[name] for name in NAMES]) * [1, 0.001, 0.001]
_EXPONENT = 1.5  # their usual 1 leaves a corner in the curves at every core
_EDGE, _PAUSE_EDGE = 0.05, 0.12  # seconds at each end of a segment that are outside its core
_FULL_PAUSE = 0.3  # the mouth does not come to rest in a shorter one
_NEIGHBORS = 8  # on each side, at the usual reach


def coarticulate(
    segments: Segments, targets: Floats, articulators: Ints, times: Floats, spread: float = 1.0
) -> Floats:
    """Return values (F, C) for the segments' targets (N, C) and each control's articulator (C,).

    `spread` scales every reach.
    """
    lengths, is_pause = segments.ends - segments.starts, segments.visemes == REST
    edges = np.minimum(lengths / 2, np.where(is_pause, _PAUSE_EDGE, _EDGE))
    first, last = segments.starts + edges, segments.ends - edges
    magnitudes, before, after = np.moveaxis(_TABLE[segments.visemes], -1, 0)
    magnitudes = magnitudes * np.where(is_pause, np.minimum(lengths / _FULL_PAUSE, 1), 1)[:, None]

    own = np.searchsorted(segments.starts, times, "right") - 1
    sums, totals = np.zeros((len(times), targets.shape[1])), np.zeros((len(times), 4))
    neighbors = round(_NEIGHBORS * max(spread, 1))
    for offset in range(-neighbors, neighbors + 1):
        near = np.clip(own + offset, 0, len(lengths) - 1)
        early, late = (first[near] - times)[:, None], (times - last[near])[:, None]
        distances = np.maximum(np.maximum(early / before[near], late / after[near]), 0) / spread
        dominance = magnitudes[near] * np.exp(-(distances**_EXPONENT))
        dominance[near != own + offset] = 0
        sums += dominance[:, articulators] * targets[near]
        totals += dominance
    return np.asarray(sums / totals[:, articulators])
