"""The controls that bring a rig nearest to each of some scans."""

import numpy as np

from ..arrays import Floats
from ..rig.face_rig import FaceRig
from ..solve.control_fit import ControlFit

_FITTED = 6000  # vertices
_RIDGE = 1e-3  # square millimeters a vertex, for a control at 1
_FAINT = 0.03  # a control under this is left off, so that poses are simple


def fit_controls(rig: FaceRig, scans: Floats) -> Floats:
    """Return controls (S, C), to three decimals, for scans (S, N, 3) of the first N vertices."""
    some = slice(0, scans.shape[1], scans.shape[1] // _FITTED + 1)
    targets = (scans[:, some] - rig.neutral.positions[some]).reshape(len(scans), -1)
    basis = rig.deltas[:, some].reshape(len(rig.deltas), -1).astype(np.float64)
    unit = 1000 / np.sqrt(basis.shape[1] / 3)
    axes = np.linalg.qr(basis.T)[0]
    fit = ControlFit(unit * basis @ axes, rig.rules, np.full(len(rig.controls), _RIDGE))
    targets, (low, high) = unit * targets @ axes, rig.limits
    on = np.abs(fit.solve(targets, low, high)) >= _FAINT
    values: Floats = np.clip(
        fit.solve(targets, low * on, high * on).astype(float).round(3), low, high
    )
    return values
