"""Which controls a marker set can see at all."""

import numpy as np

from ..arrays import Bools
from ..geometry.rigid import squared_lengths
from ..rig.names import is_gaze
from ..rig.rules import shape_weights
from .marker_rig import MarkerRig

_SMALLEST_SEEN = 0.3  # millimeters
_TRUSTED_MISMATCH = 0.12


def seen_controls(markers: MarkerRig, deviation: float) -> Bools:
    """Return which controls (C,) move some marker by enough to be told from the residual.

    The more a control does out of the markers' sight, the more they must see of it.
    """
    rig = markers.rig
    # Gaze shows only through the lids, whose own motion is easily mistaken for it.
    gaze = np.array([is_gaze(name) for name in rig.control_names])
    needed = deviation * np.where(gaze, max(deviation / _TRUSTED_MISMATCH, 1) ** 2, 1)
    seen = np.zeros(len(rig.controls), bool)
    for limits in filter(np.any, rig.limits):
        travel = (markers.travel(np.diag(limits)) * (markers.weights > 0)).max(axis=1)
        weights = shape_weights(rig.rules, np.diag(limits)).astype(np.float32)
        strokes = np.tensordot(weights, rig.deltas, axes=1)
        whole = markers.millimeters * np.sqrt(squared_lengths(strokes).max(axis=1))
        share = 0.2 * min(deviation / 0.4, 1)
        seen |= travel > np.maximum(
            np.maximum(needed * (1 + whole / 6), share * whole), _SMALLEST_SEEN
        )
    return seen
