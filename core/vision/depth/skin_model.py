"""The points of skin that are tracked, and how they may move together.

Motion is the head's pose, the rig's shapes, and a smooth remainder that the rig lacks. Each point
may also stray a little alone. So the rig fills in for skin that is unseen, and overrules a wrong
match, but does not bend what the cameras do see toward its own shapes.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

from ...arrays import Floats
from ...geometry.rigid import Similarity, rigid_modes, rotation_matrices

_SHAPE_MODES, _SMOOTH_MODES = 48, 48
_USUAL_STROKE = 0.25
_SMOOTH_SIZE, _SMOOTH_REACH = 0.0016, 0.023
_STRAY = 0.0003
_MEMORY = 20.0  # how firmly unseen motion stays as it was, against the pull to rest
_POSE_MEMORY = np.repeat([0.02, 0.002], 3) ** -2.0
_KINSHIP_MODES, _KINSHIP_GAIN = 12, 0.8


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known of where each point is: a cost of `p' firmness p / 2 - pull' p`."""

    firmness: Floats  # (N, 3, 3)
    pull: Floats  # (N, 3)

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.firmness + other.firmness, self.pull + other.pull)

    def scaled(self, shares: Floats) -> "Evidence":
        return Evidence(self.firmness * shares[:, None, None], self.pull * shares[:, None])


@dataclass(frozen=True, eq=False)
class SkinState:
    pose: Similarity  # from the neutral frame's world to this frame's
    weights: Floats  # of the model's modes, each standard normal
    smooth: Floats  # (N, 3): where the modes alone put the points
    positions: Floats  # (N, 3)


def kinship_places(positions: Floats, strokes: Floats) -> Floats:
    """Return places (N, D) that are near only for skin that stays together, unlike two lips."""
    flat = strokes.reshape(len(strokes), -1)
    flat = flat - flat.mean(axis=0)
    ways = np.linalg.eigh(flat.T @ flat)[1][:, -_KINSHIP_MODES:]
    return np.hstack([positions, _KINSHIP_GAIN * flat @ ways])


class SkinModel:
    def __init__(self, rest: Floats, strokes: Floats, kinship: Floats) -> None:
        self.rest = rest
        flat = strokes.reshape(3 * len(rest), -1).astype(float)
        shapes = _USUAL_STROKE * flat @ np.linalg.eigh(flat.T @ flat)[1][:, -_SHAPE_MODES:]
        apart = cdist(kinship, kinship, "sqeuclidean")
        values, vectors = np.linalg.eigh(np.exp(-0.5 * apart / _SMOOTH_REACH**2))
        smooth = (vectors * np.sqrt(np.maximum(values, 0)))[:, -_SMOOTH_MODES:] * _SMOOTH_SIZE
        modes = np.hstack([shapes, np.kron(smooth, np.eye(3))])
        self._modes = modes.reshape(len(rest), 3, -1).astype(np.float32)
        self._slopes = np.dstack([np.zeros((len(rest), 3, 6), np.float32), self._modes])
        self._middle = rest.mean(axis=0)

    def at_rest(self) -> SkinState:
        still = Similarity(np.eye(3), np.zeros(3))
        return SkinState(still, np.zeros(self._modes.shape[2]), self.rest, self.rest)

    def fit(self, start: SkinState, evidence: Evidence, memory: float = 1.0) -> SkinState:
        """Return the likeliest state. `memory` is how much `start` is believed."""
        turn, shape = start.pose.rotation, self.rest + self._motion(start.weights)
        firmness = turn.T @ evidence.firmness @ turn
        pull = (evidence.pull - _times(evidence.firmness, start.pose.apply(shape))) @ turn
        give = np.linalg.inv(np.eye(3) + _STRAY**2 * firmness)
        firmness, pull = give @ firmness, _times(give, pull)
        slopes = self._slopes
        slopes[..., :6] = rigid_modes(shape - self._middle).transpose(1, 2, 0)
        rows = slopes.reshape(-1, slopes.shape[2])
        held = np.append(memory * _POSE_MEMORY, np.full(len(start.weights), 1 + memory * _MEMORY))
        roots = np.linalg.cholesky(firmness + np.eye(3)).transpose(0, 2, 1).astype(np.float32, "C")
        whitened = (roots @ slopes).reshape(rows.shape)
        hessian = whitened.T @ whitened + np.diag(held)
        gradient = pull.ravel().astype(np.float32) @ rows - np.append(np.zeros(6), start.weights)
        step = cho_solve(cho_factor(hessian, check_finite=False), gradient, check_finite=False)
        turned = rotation_matrices(step[:3])
        pose = start.pose.after(
            Similarity(turned, self._middle - turned @ self._middle + step[3:6])
        )
        smooth = pose.apply(shape + self._motion(step[6:]))
        strayed = _STRAY**2 * (pull - _times(firmness, slopes @ step.astype(np.float32))) @ turn.T
        return SkinState(pose, start.weights + step[6:], smooth, smooth + strayed)

    def _motion(self, weights: Floats) -> Floats:
        flat = self._modes.reshape(-1, len(weights)) @ weights.astype(np.float32)
        return np.asarray(flat.reshape(-1, 3))


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(np.einsum("nij,nj->ni", matrices, vectors))
