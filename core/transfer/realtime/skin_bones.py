"""The rigid bones that best explain some motion under fixed skin weights.

A bone's motion is `[R - I | t]`, so that zero is rest. Motions are held as (3, 4, B, F), since
numpy is much faster on long rows of frames than on stacks of small matrices.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from ...arrays import Floats, Ints
from ...geometry.rigid import nearest_rotations

_IDENTITY = np.eye(3)[:, :, None, None]
_STEADYING = 2e-4  # the cost of turning a bone, as a share of what the turn moves
_TINY = 1e-10


def skin_matrix(points: Floats, bones: Ints, weights: Floats, count: int) -> Any:
    """Return the sparse (V, 4B) that takes motions to offsets, for homogeneous points (V, 4)."""
    values = weights[:, :, None] * points[:, None, :]
    columns = np.arange(4) * count + bones[:, :, None]
    starts = 4 * bones.shape[1] * np.arange(len(points) + 1)
    return csr_matrix((values.ravel(), columns.ravel(), starts), (len(points), 4 * count))


def moments_of(skin: Any, offsets: Floats) -> Floats:
    """Return all that the bones need to know (3, 4, B, K) of offsets (V, 3, K)."""
    sums: Floats = skin.T @ offsets.reshape(len(offsets), 3 * offsets.shape[2])
    return sums.reshape(4, skin.shape[1] // 4, 3, -1).transpose(2, 0, 1, 3)


def separate_fits(points: Floats, skin: Any, moments: Floats) -> Floats:
    """Return the motion of each bone fitted to its own weighted vertices, ignoring the others."""
    spread = (skin.T @ points).reshape(4, -1, 4).transpose(2, 0, 1)[..., None]  # (4, 4, B, 1)
    mass = np.maximum(spread[3, 3], _TINY)
    center, shift = spread[:3, 3] / mass, moments[:, 3] / mass
    rest = spread[:3, :3] - mass * center[:, None] * center
    cross = rest + moments[:, :3] - mass * shift[:, None] * center
    cross += (_STEADYING * np.trace(rest) + _TINY) * _IDENTITY
    turns = nearest_rotations(cross.transpose(2, 3, 0, 1)).transpose(2, 3, 0, 1) - _IDENTITY
    return np.concatenate([turns, (shift - (turns * center).sum(axis=1))[:, None]], axis=1)


class BoneSolver:
    """Minimizes the squared distance from the skinned vertices to their targets, in each frame.

    Translations are linear, so they are eliminated. Rotations take conjugate-gradient steps,
    preconditioned by the Hessian at rest, which is inverted once for all frames.
    """

    def __init__(self, skin: Any, held: bool) -> None:
        """If `held`, the first bone stays at rest."""
        self._first = int(held)
        total = skin.shape[1] // 4
        count = total - self._first
        gram = (skin.T @ skin).toarray().reshape(4, total, 4, total)
        gram = gram[:, self._first :, :, self._first :].reshape(4 * count, 4 * count)
        split = 3 * count
        masses = gram[split:, split:]
        self._shifts = np.linalg.inv(masses + np.diag(_TINY * (1 + np.diag(masses))))
        self._levers = self._shifts @ gram[split:, :split]
        reduced = gram[:split, :split] - gram[:split, split:] @ self._levers
        own = np.maximum(np.diag(reduced).reshape(3, count).sum(axis=0), 0)
        self._gram = reduced + np.diag(np.tile(_STEADYING * own + 1e-7, 3))
        blocks = self._gram.reshape(3, count, 3, count)
        hessian = np.kron(np.eye(3), np.einsum("iaib->ab", blocks))
        self._inverse = np.linalg.inv(hessian - blocks.transpose(2, 1, 0, 3).reshape(split, split))

    def refine(self, motions: Floats, moments: Floats, steps: int) -> Floats:
        """Return better motions. No frame gets worse, and none depends on another."""
        moments = moments[:, :, self._first :]
        turns = np.ascontiguousarray(motions[:, :3, self._first :])
        shape, frames = turns.shape, turns.shape[-1]
        pull = moments[:, :3] - (self._levers.T @ moments[:, 3]).reshape(shape)
        pushed = self._times_gram(turns)
        cost = _per_frame(turns, pushed - 2 * pull)
        trust, last_size = np.ones(frames), np.full(frames, np.inf)
        direction = last_torque = np.zeros(shape[1:])
        for _ in range(steps):
            rotations = turns + _IDENTITY
            torque = _cross(pull - pushed, rotations).sum(axis=0)  # in each bone's own axes
            newton = (self._inverse @ torque.reshape(-1, frames)).reshape(torque.shape)
            memory = np.maximum(_per_frame(newton, torque - last_torque) / last_size, 0)
            direction = newton + memory * direction
            tangent = _cross(rotations, direction[None])
            curvature = _per_frame(tangent, self._times_gram(tangent)) + 1e-300
            length = trust * _per_frame(direction, torque) / curvature
            # Cayley's formula keeps the step an exact rotation.
            scale = length / (1 + length**2 * (direction**2).sum(axis=0) / 4)
            tried = turns + scale * (tangent + length / 2 * _cross(tangent, direction[None]))
            tried_pushed = self._times_gram(tried)
            tried_cost = _per_frame(tried, tried_pushed - 2 * pull)
            better = tried_cost <= cost
            turns, pushed = np.where(better, tried, turns), np.where(better, tried_pushed, pushed)
            cost = np.minimum(cost, tried_cost)
            trust = np.where(better, np.minimum(2 * trust, 1), trust / 4)
            last_size = np.where(better, _per_frame(newton, torque) + 1e-300, np.inf)
            last_torque = torque
        solved = np.zeros(motions.shape)
        solved[:, :3, self._first :] = turns
        swing = self._levers @ turns.reshape(3, -1, frames)
        solved[:, 3, self._first :] = self._shifts @ moments[:, 3] - swing
        return solved

    def _times_gram(self, turns: Floats) -> Floats:
        product: Floats = self._gram @ turns.reshape(3, -1, turns.shape[-1])
        return product.reshape(turns.shape)


def _cross(first: Floats, second: Floats) -> Floats:
    """Return the cross product along the second axis."""
    a, b = first.swapaxes(0, 1), second.swapaxes(0, 1)
    return np.stack([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)], axis=1)


def _per_frame(first: Floats, second: Floats) -> Floats:
    frames = first.shape[-1]
    sums: Floats = np.einsum("nf,nf->f", first.reshape(-1, frames), second.reshape(-1, frames))
    return sums
