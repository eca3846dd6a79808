"""Holding planted feet still through a transition, by bending the legs a little."""

import numpy as np
from scipy.spatial.transform import Rotation

from ...arrays import Floats
from .poses import Body, quaternions_of, rotations_of, with_quaternions
from .skeleton import turned

_GRIP = 6.0  # how much more a planted foot's speed costs than that of its correction
_EASE, _RETURN = 0.035, 0.2  # seconds over which a correction sets in, and fades
_DAMPING = 0.06  # leg lengths; keeps a straight knee from snapping


def plant_feet(body: Body, poses: Floats, contacts: Floats, rate: float) -> Floats:
    """Return the poses (N, S, D) with less sliding during contacts (N, S, K). The ends stay."""
    if poses.shape[1] < 4:
        return poses
    skeleton = body.skeleton
    points, turns = skeleton.posed(poses[..., :3], rotations_of(poses))
    quaternions = quaternions_of(poses).copy()
    for foot, ankle in enumerate(body.feet[::2]):
        own = slice(2 * foot, 2 * foot + 2)
        move = _correction(points[:, :, body.feet[own]], contacts[..., own], rate)
        chain = skeleton.chain(ankle)[1:]
        # Damped least squares, in which a joint gives by the length of its bone.
        give = np.linalg.norm(skeleton.offsets[chain[1:]], axis=1) ** 2
        give /= give.max(initial=1e-9)
        arms = points[:, :, [ankle]] - points[:, :, chain[:-1]]
        spread = np.einsum("j,nsja,nsjb->nsab", give, arms, arms)
        stiffness = (np.einsum("nsaa", spread) + _DAMPING**2)[..., None, None] * np.eye(3) - spread
        pull = np.linalg.solve(stiffness, move[..., None])[..., 0]
        bends = give[:, None] * np.cross(arms, pull[:, :, None])
        bends = np.concatenate([bends, -bends.sum(axis=2, keepdims=True)], axis=2)  # a level sole
        local = turned(turns[:, :, chain].swapaxes(-1, -2), bends).reshape(-1, 3)
        bent = Rotation.from_quat(quaternions[:, :, chain].reshape(-1, 4))
        bent = (bent * Rotation.from_rotvec(local)).as_quat()
        quaternions[:, :, chain] = bent.reshape(*poses.shape[:2], -1, 4)
    return with_quaternions(poses, quaternions)


def _correction(tracks: Floats, contacts: Floats, rate: float) -> Floats:
    """Return the smooth level move (N, S, 3) of a foot that best stills its points (N, S, 2, 3)."""
    count = tracks.shape[1]
    sure = np.clip(2 * contacts - 0.6, 0, 1) ** 2
    weights = _GRIP * np.minimum(sure[:, 1:], sure[:, :-1])
    slips = (np.diff(tracks, axis=1) * weights[..., None]).sum(axis=2) * [1, 1, 0]
    inner = np.eye(count)[:, 1:-1]
    first = np.diff(inner, axis=0)
    second = np.diff(np.pad(inner, ((1, 1), (0, 0))), 2, axis=0) * _EASE * rate
    normal = (first.T * (1 + weights.sum(axis=2))[:, None]) @ first + second.T @ second
    normal += np.eye(count - 2) / (_RETURN * rate) ** 2
    return np.asarray(inner @ np.linalg.solve(normal, -first.T @ slips))
