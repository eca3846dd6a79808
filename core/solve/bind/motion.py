"""How well a rig's strokes explain the way that markers move."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...geometry.rigid import rigid_modes, squared_lengths
from ...products import product
from ..box_qp import BoxQP
from ..head_free import HeadFreeSpace

_OVERSHOOT = 1.5  # an actor may go further than the character
_MARKERS_AT_ONCE = 8  # each needs matrices of strokes by strokes


@dataclass(frozen=True, eq=False)
class Explanation:
    """Bounded weights (F, K) of the strokes, and what they leave (F, M, 3) of the motion."""

    weights: Floats
    residuals: Floats


class StrokeFit:
    """Fits strokes (M, 3, K), and the head's pose, to markers that rest at `neutral` (M, 3)."""

    def __init__(self, strokes: Floats, neutral: Floats) -> None:
        self._space = HeadFreeSpace(neutral, np.ones(len(neutral)))
        self.basis = self._space.project(strokes.transpose(2, 0, 1))
        self._hessian = self.basis @ self.basis.T + 0.3 * np.eye(len(self.basis))
        self._solver = BoxQP(self._hessian)

    def explain(self, offsets: Floats) -> Explanation:
        """Fit offsets (F, M, 3) from the neutral."""
        targets = self._space.project(offsets)
        bound = np.full(len(self.basis), _OVERSHOOT)
        weights = self._solver.solve(targets @ self.basis.T, 0 * bound, bound, tolerance=1e-2)
        return Explanation(weights, (targets - weights @ self.basis).reshape(offsets.shape))

    def beyond_reach(self, offsets: Floats) -> Floats:
        """Return the part of offsets (F, M, 3) that no weights, of any sign or size, explain."""
        targets = self._space.project(offsets)
        weights = np.linalg.solve(self._hessian, self.basis @ targets.T).T
        return (targets - weights @ self.basis).reshape(offsets.shape)

    def explain_around_gaps(self, offsets: Floats, measured: Bools) -> tuple[Explanation, Floats]:
        """Fit the measured samples; also return the offsets with the others set by the fit."""
        for _ in range(1 if measured.all() else 3):
            explanation = self.explain(offsets)
            offsets = offsets - explanation.residuals * ~measured[..., None]
        return explanation, offsets


def key_frames(positions: Floats, count: int) -> Ints:
    """Return frames that show the take's range: half evenly spread, half the most unusual."""
    if len(positions) <= count:
        return np.arange(len(positions))
    rows = positions.reshape(len(positions), -1).astype(np.float32)
    rows = rows - rows.mean(axis=0)
    lengths = np.square(rows).sum(axis=1)
    chosen = np.linspace(0, len(rows) - 1, count // 2).astype(int).tolist()
    gaps = (lengths[:, None] + lengths[chosen] - 2 * rows @ rows[chosen].T).min(axis=1)
    while len(chosen) < count:
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, lengths + lengths[chosen[-1]] - 2 * rows @ rows[chosen[-1]])
    return np.array(chosen)


def _systematic_variance(residuals: Floats) -> float:
    """Return the variance per coordinate that stands out of the white noise in (F, M, 3)."""
    rows = residuals.reshape(len(residuals), -1)
    energies = np.linalg.eigvalsh(rows @ rows.T)[-min(rows.shape) :]
    return float(np.maximum(energies - 4 * np.median(energies), 0).sum() / rows.size)


def motion_costs(
    offsets: Floats, neutral: Floats, strokes: Floats, explanation: Explanation, candidates: Floats
) -> Floats:
    """Return how unlikely (M, N) each marker's motion is at each of its candidate places.

    `offsets` (F, M, 3) are the motion, `strokes` (M, 3, K) the rig's at the current places and
    `candidates` (M, N, 3, K) at the others. The pose is inferred from the other markers alone,
    with its uncertainty, so that a marker in the wrong place does not vouch for itself.
    """
    frame_count, marker_count, _ = offsets.shape
    head = rigid_modes(neutral - neutral.mean(axis=0)).transpose(1, 2, 0)
    design = np.concatenate([strokes, head], axis=2)
    errors = squared_lengths(explanation.residuals).mean(axis=0) / 3
    travels = squared_lengths(offsets).mean(axis=0) / 3
    unlikeness = np.sqrt(_systematic_variance(explanation.residuals) / (travels.mean() + 1e-6))
    # Where the rig moves unlike the actor, a marker's error grows with its travel.
    noise = (errors + errors.mean()) / 2 + min(unlikeness, 0.2) ** 2 * travels + 0.05**2
    used = np.square(explanation.weights).mean(axis=0) + 0.03**2
    prior = np.diag(1 / np.concatenate([used, np.repeat([0.05**2, 5.0**2], 3)]))
    # Frames repeat the same mismatch, so together they count as only a few observations.
    observations = np.clip(0.15 / (unlikeness + 1e-6), 3, 8)

    flat = design.reshape(3 * marker_count, -1)
    weighted = flat / np.repeat(noise, 3)[:, None]
    covariance = np.linalg.inv(flat.T @ weighted + prior)
    poses = offsets.reshape(frame_count, -1) @ weighted @ covariance

    own, costs = offsets.transpose(1, 0, 2), np.empty(candidates.shape[:2])
    for first in range(0, marker_count, _MARKERS_AT_ONCE):
        some = slice(first, first + _MARKERS_AT_ONCE)
        heads = np.broadcast_to(head[some, None], (*candidates[some].shape[:3], 6))
        places = np.concatenate([candidates[some], heads], axis=3, dtype=np.float32)
        costs[some] = _blind_costs(own[some], design[some], noise[some], places, poses, covariance)
    scaled: Floats = observations / 2 * costs
    return scaled


def _blind_costs(
    own: Floats, design: Floats, noise: Floats, places: Floats, poses: Floats, covariance: Floats
) -> Floats:
    """Return twice the negative log likelihood (M, N) of some markers' motion (M, F, 3)."""
    # Take each marker back out of the estimate: a rank-three downdate.
    reach = design @ covariance
    slack = noise[:, None, None] * np.eye(3) - reach @ design.transpose(0, 2, 1)
    gains = np.linalg.solve(slack, reach)
    blind_poses = poses - (own - poses @ design.transpose(0, 2, 1)) @ gains
    blind_covariances = covariance + reach.transpose(0, 2, 1) @ gains

    frame_count, rows = len(poses), places.reshape(len(places), -1, places.shape[-1])

    def sandwiched(middle: Floats) -> Floats:
        left = np.empty_like(rows)
        for each in zip(rows, middle.astype(np.float32), left, strict=True):
            product(*each)
        return (left.reshape(places.shape) @ places.transpose(0, 1, 3, 2)).astype(np.float64)

    moments = blind_poses.transpose(0, 2, 1) / frame_count
    cross = (rows @ (moments @ own).astype(np.float32)).reshape(*places.shape[:3], 3)
    scatter = sandwiched(moments @ blind_poses) - cross - cross.transpose(0, 1, 3, 2)
    scatter += (own.transpose(0, 2, 1) @ own / frame_count)[:, None]
    spread = sandwiched(blind_covariances) + noise[:, None, None, None] * np.eye(3)
    # Cofactors invert these many small matrices far faster than LAPACK does.
    cofactors = np.cross(spread[..., [1, 2, 0], :], spread[..., [2, 0, 1], :])
    determinants = np.einsum("...d,...d", cofactors[..., 0, :], spread[..., 0, :])
    misfit = np.einsum("...ij,...ij", cofactors, scatter) / determinants
    costs: Floats = misfit + np.log(determinants)
    return costs
