"""Telling whether one event stands out from all the others."""

import numpy as np

from ..arrays import Floats

_APART = 0.3  # seconds; anything closer is the same clap's bounce or echo


def strongest_events(scores: Floats, rate: float, share: float) -> list[int]:
    """Return the best positive score's index, then up to three rivals with `share` of it."""
    scores, reach = scores.copy(), max(round(_APART * rate), 1)
    least, found = share * scores.max(initial=0), list[int]()
    while len(found) < 4 and scores.max(initial=0) > least:
        found.append(int(np.argmax(scores)))
        scores[max(found[-1] - reach, 0) : found[-1] + reach + 1] = 0
    return found


def listed_times(seconds: list[float]) -> str:
    return ", ".join(f"{time:.3f} s" for time in sorted(seconds))
