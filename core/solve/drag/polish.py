"""Close the last hair of a drag, which on a giant head is more than the tolerance."""

import numpy as np

from ...arrays import Bools, Floats
from ...geometry.surface_points import SurfacePoints
from ...rig.face_rig import FaceRig
from .dual import Program

_MOST = 0.05  # of a slider; more would show as a jump
_PROBE = 1e-3
_COMPLIANCE = 1e-8


def polish(
    rig: FaceRig, pose: Floats, points: SurfacePoints, left: Floats, held: Floats, free: Bools
) -> Floats:
    """Return the pose with the least small change that moves the points by `left` (N, 3).

    Of the first point's motion, only the projection `held` (3, 3) counts.
    """
    lower, upper = rig.limits
    probes = np.where(pose + _PROBE > upper, -_PROBE, _PROBE)
    posed = rig.pose_points(points, np.vstack([pose, pose + np.diag(probes)]))
    slopes = (posed[1:] - posed[0]) / probes[:, None, None]
    slopes[:, 0] = slopes[:, 0] @ held
    unit = np.abs(slopes).max() or 1.0
    program = Program(
        slopes.reshape(len(pose), -1) / unit,
        np.zeros(len(pose)),
        np.where(free, np.clip(lower - pose, -_MOST, 0), 0.0),
        np.where(free, np.clip(upper - pose, 0, _MOST), 0.0),
        left.ravel() / unit,
        np.full(left.size, _COMPLIANCE),
    )
    return pose + program.solve(np.zeros(left.size))[0]
