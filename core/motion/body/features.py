"""What the network sees of a request, and how its answer becomes poses and contacts.

It sees poses as a few principal components, and answers with waves to add to a plain blend. The
waves have neither height nor slope at the ends, so the arrival and both velocities are kept.
"""

import numpy as np

from ...arrays import Floats
from ...signals import eased
from ..transitions.blends import Ends
from .poses import ROOT, Body, quaternions_of

WAVES, CONTACT_WAVES = 7, 9
KNOTS = np.linspace(0, 1, 9)  # shares of the time left at which the root path is read
ROOT_SCALES = np.array([12.0, 12.0, 20.0, 4.0])  # bring the answers near 1
COAST = 0.07  # seconds for which a joint keeps going the way it was
CONTACT_SCALE, REACH_SECONDS = 1.5, 0.4
_COMPONENTS, _POSE_SCALE = 28, 25.0
_ANY_TURN = 0.02  # leg lengths that a quaternion's unit counts for where it moves no joint
_SURVEYED, _NUDGE = 24, 1e-4

# Makes the waves orthogonal, so that the squared error of their heights is that along the path.
_OVERLAPS = 2 * np.eye(WAVES) - np.eye(WAVES, k=2) - np.eye(WAVES, k=-2) + np.diag(np.eye(WAVES)[0])
WAVE_MIXING = 2 * np.linalg.inv(np.linalg.cholesky(_OVERLAPS)).T


def pose_components(body: Body, poses: Floats, mean: Floats) -> tuple[Floats, Floats]:
    """Return matrices from quaternions to components (4J, C) and back (C, 4J).

    Distance between components is about the RMS distance between the joints, so the network's
    squared error is that of their positions: a hip counts for more than a finger.
    """
    size = poses.shape[1] - ROOT
    metric = _ANY_TURN**2 * np.eye(size)
    for pose in poses[np.linspace(0, len(poses) - 1, _SURVEYED).astype(int)].astype(float):
        pose[:ROOT] = 0
        moves = body.points(pose + _NUDGE * np.eye(len(pose))[ROOT:]) - body.points(pose)
        slopes = moves.reshape(size, -1) / _NUDGE
        metric += slopes @ slopes.T / (_SURVEYED * moves.shape[1])
    root = np.linalg.cholesky(metric) * _POSE_SCALE
    spread = (quaternions_of(poses) - mean).reshape(len(poses), -1) @ root
    axes = np.linalg.eigh(spread.T @ spread)[1][:, ::-1][:, :_COMPONENTS]
    return root @ axes, np.linalg.solve(root.T, axes).T


def plain_blend(ends: Ends, shares: Floats) -> Floats:
    """Return an eased blend (N, S, D) that has both ends' velocities, but soon lets them go.

    Unlike a face's it is linear in the ends, so it is the same for quaternions and components.
    """
    u, duration = shares[:, None], ends.duration[:, None, None]
    late = np.broadcast_to(eased(u), (len(duration), *u.shape))
    leaving, landing = (-COAST * np.expm1(-share * duration / COAST) for share in (u, 1 - u))
    weights = np.concatenate([1 - late, (1 - late) * leaving, late, -late * landing], axis=-1)
    terms = ends.start, ends.start_velocity, ends.target, ends.target_velocity
    return np.asarray(weights @ np.stack(terms, axis=1))


def describe(ends: Ends, path: Floats, exact: Floats) -> Floats:
    """Return the features (N, I) of ends given as root and components, seen from the start.

    `path` (N, KNOTS, 4) is the root's. `exact` (N,) is 1 where it has the hips' own sway and
    bounce, and 0 where it is only a smooth guide.
    """
    duration = ends.duration[:, None]
    bends = path[:, 1:-1] - KNOTS[1:-1, None] * path[:, -1:]
    columns = [
        *(ends.start[:, ROOT:], ends.target[:, ROOT:], ends.start_velocity, ends.target_velocity),
        *(path[:, -1], path[:, -1] / duration, bends.reshape(len(path), -1)),
        *(duration, np.log(duration), exact[:, None]),
    ]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def feature_count(components: int) -> int:
    return 4 * components + ROOT * (len(KNOTS) + 2) + 3


def waves(shares: Floats) -> Floats:
    """Return what each of a value's outputs adds (S, WAVES) at these shares of the way."""
    angles = np.pi * shares[:, None]
    return np.sin(angles) * np.sin(angles * np.arange(1, WAVES + 1)) @ WAVE_MIXING


def contact_waves(shares: Floats) -> Floats:
    return np.cos(np.pi * shares[:, None] * np.arange(CONTACT_WAVES)) / CONTACT_SCALE


def reach(duration: Floats) -> Floats:
    """Return the unit of the waves: a body cannot stray far from the blend in a short time."""
    return np.asarray(np.tanh((duration / REACH_SECONDS) ** 2))
