"""Curves under another rig's names, so that one library serves takes from many sources."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..arrays import Floats
from ..rig.curves import ControlCurves
from ..rig.name_matching import match_names


def on_controls(curves: ControlCurves, names: Sequence[str]) -> ControlCurves:
    """Return curves for those of the named controls that these drive, which may be none."""
    if curves.names == tuple(names):
        return curves
    driven, weights = _weights(curves.names, tuple(names))
    return ControlCurves(driven, curves.times, curves.values @ weights, curves.start_timecode)


@lru_cache(maxsize=32)
def _weights(channels: tuple[str, ...], names: tuple[str, ...]) -> tuple[tuple[str, ...], Floats]:
    weights = match_names(channels, names).weights
    driven = np.flatnonzero(weights.any(axis=0))
    return tuple(names[column] for column in driven), weights[:, driven].astype(np.float32)
