"""A body's motion with left and right swapped. Sides are paired by place, not by name."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...arrays import Floats, Ints
from .poses import Body, quaternions_of, with_quaternions

_MOST_LOPSIDED = 0.15  # leg lengths


def opposite_joints(body: Body) -> Ints | None:
    """Return each joint's opposite, or None if the rest pose is not symmetric."""
    skeleton = body.skeleton
    rest = skeleton.rest_points()
    # Joints can share a place, as hip joints do with the root; what hangs from them cannot.
    reach, counts = np.zeros((len(skeleton.names), 3)), np.zeros(len(skeleton.names))
    for point, joint in enumerate(skeleton.point_joints):
        reach[skeleton.chain(joint)] += rest[point]
        counts[skeleton.chain(joint)] += 1
    reach /= counts[:, None]
    opposite = np.zeros(len(reach), int)
    for parent in np.unique(skeleton.parents[1:]):
        own, others = (np.flatnonzero(skeleton.parents == p) for p in (parent, opposite[parent]))
        if len(own) != len(others):
            return None
        misses = np.linalg.norm((reach[own] @ _reflection(body))[:, None] - reach[others], axis=2)
        pairs = linear_sum_assignment(misses**2 + (counts[own, None] != counts[others]))
        if misses[pairs].max() > _MOST_LOPSIDED:
            return None
        opposite[own] = others[pairs[1]]
    return opposite if (opposite[opposite] == np.arange(len(reach))).all() else None


def mirrored(body: Body, opposite: Ints, poses: Floats) -> Floats:
    """Return the poses (F, D) as seen in a mirror."""
    quaternions = quaternions_of(poses)[:, opposite]
    quaternions[..., :3] = -quaternions[..., :3] @ _reflection(body)
    # The root is also carried from the skeleton's mirror plane to the world's, x = 0.
    x, y, z, w = *np.cross(_normal(body), [1, 0, 0]), _normal(body)[0]
    carry = np.array([[w, -z, y, x], [z, w, -x, y], [-y, x, w, z], [-x, -y, -z, w]])
    quaternions[:, 0] = quaternions[:, 0] @ carry.T
    result = with_quaternions(poses, quaternions)
    result[:, [0, 3]] *= -1
    return result


def _normal(body: Body) -> Floats:
    """Return the mirror plane's normal. Skeletons are nearly always built along an axis."""
    across = body.across
    return np.round(across) if np.abs(across).max() > 0.97 else across


def _reflection(body: Body) -> Floats:
    return np.eye(3) - 2 * np.outer(_normal(body), _normal(body))
