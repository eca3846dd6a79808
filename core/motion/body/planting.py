"""Holding planted feet still, and above the floor, through a transition."""

import numpy as np
from scipy.spatial.transform import Rotation

from ...arrays import Floats
from .poses import Body, quaternions_of, rotations_of, with_quaternions
from .skeleton import turned

_GRIP = 6.0  # how much more a planted foot's speed costs than that of its correction
_EASE, _RETURN = 0.035, 0.2  # seconds over which a correction sets in, and fades
_YIELD = 0.01  # seconds; the shorter, the harder the floor
_DAMPING = 0.06  # leg lengths; keeps a straight knee from snapping


def plant_feet(
    body: Body, poses: Floats, contacts: Floats, rate: float, floor: float = -np.inf
) -> Floats:
    """Return the poses (N, S, D) with feet that slide less, and keep out of the floor.

    The contacts are (N, S, K). The first and the last pose stay.
    """
    if poses.shape[1] < 4:
        return poses
    skeleton = body.skeleton
    points, turns = skeleton.posed(poses[..., :3], rotations_of(poses))
    quaternions = quaternions_of(poses).copy()
    for foot, ankle in enumerate(body.feet[::2]):
        own = slice(2 * foot, 2 * foot + 2)
        move = _correction(points[:, :, body.feet[own]], contacts[..., own], rate, floor)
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


def raise_root(body: Body, poses: Floats, rate: float, floor: float) -> Floats:
    """Return the poses lifted out of the floor, for what a straight leg could not give."""
    if poses.shape[1] < 4 or not len(body.feet):
        return poses
    raised = poses.copy()
    raised[..., 2] += _lift(body.points(poses)[:, :, body.feet], rate, floor)
    return raised


def _correction(tracks: Floats, contacts: Floats, rate: float, floor: float) -> Floats:
    """Return the smooth move (N, S, 3) that stills and lifts a foot's points (N, S, 2, 3)."""
    sure = np.clip(2 * contacts - 0.6, 0, 1) ** 2
    weights = _GRIP * np.minimum(sure[:, 1:], sure[:, :-1])
    slips = (np.diff(tracks, axis=1) * weights[..., None]).sum(axis=2)
    inner, roughness = _smooth_moves(tracks.shape[1], rate)
    steps = np.diff(inner, axis=0)
    gripping = roughness + (steps.T * weights.sum(axis=2)[:, None]) @ steps
    move: Floats = inner @ np.linalg.solve(gripping, -steps.T @ slips)
    move[..., 2] = _lift(tracks, rate, floor)
    return move


def _lift(tracks: Floats, rate: float, floor: float) -> Floats:
    """Return the smooth rise (N, S) that takes points (N, S, K, 3) out of the floor."""
    inner, roughness = _smooth_moves(tracks.shape[1], rate)
    depths = np.maximum(floor - tracks[:, 1:-1, :, 2].min(axis=2, keepdims=True), 0)
    pushes = (depths > 0) / (_YIELD * rate) ** 2
    rise = np.linalg.solve(roughness + pushes * np.eye(len(roughness)), pushes * depths)
    return np.asarray(rise[..., 0] @ inner.T)


def _smooth_moves(count: int, rate: float) -> tuple[Floats, Floats]:
    """Return the moves (S, S - 2) that leave both ends alone, and their quadratic cost."""
    inner = np.eye(count)[:, 1:-1]
    first = np.diff(inner, axis=0)
    second = np.diff(np.pad(inner, ((1, 1), (0, 0))), 2, axis=0) * _EASE * rate
    return inner, first.T @ first + second.T @ second + np.eye(count - 2) / (_RETURN * rate) ** 2
