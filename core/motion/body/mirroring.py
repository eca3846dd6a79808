"""A body's motion with left and right swapped. Sides are paired by place, not by name."""

import numpy as np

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
    for joint, image in enumerate(reach[1:] @ _reflection(body), 1):
        among = np.flatnonzero(skeleton.parents == opposite[skeleton.parents[joint]])
        misses = np.linalg.norm(reach[among] - image, axis=1)
        if misses.min(initial=np.inf) > _MOST_LOPSIDED:
            return None
        opposite[joint] = among[misses.argmin()]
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
