"""Each example's slider values, and each shape's gain, from a sample of the surface.

Shapes that were fitted to an example explain it at any slider values, so fitting the values to
those shapes would never move them. Instead each miss is weighed by how easily the shapes could
change to absorb it, which is generalized least squares.
"""

import numpy as np
from scipy.linalg import block_diag, solve_triangular
from scipy.optimize import lsq_linear

from ..arrays import Bools, Floats
from ..rig.names import mirrored_by_name
from ..rig.rules import shape_weights
from .example_rigging_prior import ShapePrior

_SAMPLES = 1200  # of the vertices, and of the triangles
_PATCH = 1.0  # the width of skin that counts as one measurement, in face radii
# For a slider that was not guessed: its cost in log likelihood, and the least value to believe.
_UNGUESSED, _OVERLOOKED = (0.7, 0.25), (3.0, 0.45)  # in an example with no guess, and with one
_BOTH_SIDES = 0.7  # the correlation of the errors of one guess for a left and a right slider
_STEP = 1e-3


class WeightFit:
    """Fits examples' offsets (V, E, 3) with a rig's controls."""

    def __init__(self, prior: ShapePrior, offsets: Floats, reach: Floats) -> None:
        self._rig, self._gain_covariance = prior.rig, prior.gain_covariance()
        self._mirrors = np.zeros((len(self._rig.controls),) * 2, bool)
        for left, right in mirrored_by_name(self._rig.control_names):
            self._mirrors[left, right] = self._mirrors[right, left] = True
        deltas = np.ascontiguousarray(prior.rig.deltas.transpose(1, 0, 2))
        density = (prior.busy / prior.areas)[prior.triangles].mean(axis=1)
        vertices, vertex_areas = _sample(prior.areas, prior.busy)
        triangles, areas = _sample(prior.triangle_areas, prior.triangle_areas * density)
        on_vertices = prior.vertex_field(deltas, reach).at(vertices)
        on_triangles = prior.triangle_field(deltas, reach, triangles)
        patch = (_PATCH * prior.radius) ** 2
        self._parts = (
            (on_vertices, offsets[vertices], vertex_areas / patch),
            (on_triangles, prior.gradients(offsets, triangles), areas / patch),
        )

    def first_values(self, example: int, guess: Floats | None, doubt: float) -> Floats:
        """Return the guess (C,) with any slider that it plainly overlooks, or make one."""
        low, high = self._rig.limits
        controls = np.r_[np.flatnonzero(high > 0), np.flatnonzero(low < 0)]
        ends = np.r_[high[high > 0], low[low < 0]]
        units = np.eye(len(low))[controls] * ends[:, None]  # each way that a slider goes
        rest = shape_weights(self._rig.rules, np.zeros(len(low)))
        columns = shape_weights(self._rig.rules, units) - rest
        told = np.zeros(len(ends)) if guess is None else np.maximum(guess[controls] / ends, 0)
        stiffness = np.where(told > 0, doubt**-2, 1.0)
        amounts = np.full(len(ends), 0.2) if guess is None else told
        cost, least = _UNGUESSED if guess is None else _OVERLOOKED
        for _ in range(6):
            weights = (np.maximum(amounts, 0.05) @ columns)[None]
            # Reweighting drops faint sliders without shrinking strong ones.
            hessian = np.diag(stiffness)
            pull = stiffness * told - cost * (told == 0) / (amounts + 0.1)
            for field, seen, shares in self._parts:
                trust = np.sqrt(shares / field.covariances(weights)[:, 0, 0])
                shapes = field.shapes * trust[:, None, None].astype(np.float32)
                rows = shapes.transpose(1, 0, 2).reshape(len(rest), -1)
                hessian += columns @ (rows @ rows.T) @ columns.T
                pull += columns @ (rows @ (seen[:, example] * trust[:, None]).ravel())
            amounts = _minimize(hessian, pull, np.zeros(len(ends)), np.ones(len(ends)))
        believed = amounts * (amounts > least)
        values: Floats = np.where(told > 0, told, believed) @ units
        return values

    def refine(
        self, values: Floats, gains: Floats, guesses: Floats, doubts: Floats, free: Bools
    ) -> tuple[Floats, Floats]:
        """Return better values (E, C) and gains (S,): one Gauss-Newton step on both."""
        rules, (low, high) = self._rig.rules, self._rig.limits
        weights = shape_weights(rules, values)
        examples, controls = np.nonzero(free)
        steps = np.where(values + _STEP > high, -_STEP, _STEP)[free]
        nudged = values[examples] + steps[:, None] * np.eye(len(low))[controls]
        slopes = (shape_weights(rules, nudged) - weights[examples]) / steps[:, None]
        used = weights != 0
        np.logical_or.at(used, examples, slopes != 0)
        rows, shapes = np.nonzero(used)
        hessian, pull = self._normal_equations(weights * gains, used)

        # Gains are `1 + root @ z`, with z standard normal.
        spans, directions = np.linalg.eigh(self._gain_covariance)
        root = directions[:, spans > 1e-9] * np.sqrt(spans[spans > 1e-9])
        by_value = (slopes * gains)[:, shapes].T * (rows[:, None] == examples)
        jacobian = np.hstack([by_value, weights[used][:, None] * root[shapes]])
        now = np.r_[values[free], np.linalg.lstsq(root, gains - 1, rcond=None)[0]]
        alike = self._mirrors[np.ix_(controls, controls)] & (examples[:, None] == examples)
        alike &= np.abs(guesses[free][:, None] - guesses[free]) < 0.05
        likeness = np.eye(len(controls)) + _BOTH_SIDES * alike / alike.sum(0).max(initial=1)
        trust = np.linalg.inv(likeness * np.outer(doubts[free], doubts[free]))
        stiffness = block_diag(trust, np.eye(root.shape[1]))
        curvature, nothing = jacobian.T @ hessian @ jacobian, np.zeros(root.shape[1])
        solved = _minimize(
            curvature + stiffness,
            jacobian.T @ pull + curvature @ now + stiffness @ np.r_[guesses[free], nothing],
            np.r_[low[controls], nothing - np.inf],
            np.r_[high[controls], nothing + np.inf],
        )
        values = values.copy()
        values[free] = solved[: len(controls)]
        return values, np.clip(1 + root @ solved[len(controls) :], 0.2, 3)

    def _normal_equations(self, weights: Floats, used: Bools) -> tuple[Floats, Floats]:
        """Return the curvature and the pull of the misses, for a change of each used weight."""
        rows, shapes = np.nonzero(used)
        hessian, pull = np.zeros((len(rows), len(rows))), np.zeros(len(rows))
        for field, seen, shares in self._parts:
            trust = np.linalg.inv(field.covariances(weights)) * shares[:, None, None]
            misses = trust @ (seen - weights @ field.shapes)
            columns = np.ascontiguousarray(field.shapes[:, shapes].transpose(1, 0, 2))
            pull += np.einsum("ink,nik->i", columns, misses[:, rows])
            for example in np.unique(rows):
                weighed = columns * trust[:, example, rows].T[..., None].astype(np.float32)
                own = columns[rows == example]
                hessian[rows == example] += (
                    own.reshape(len(own), -1) @ weighed.reshape(len(rows), -1).T
                )
        return (hessian + hessian.T) / 2, pull


def _sample(areas: Floats, importance: Floats) -> tuple[np.ndarray, Floats]:
    """Return elements spread by importance, and the area that each stands for."""
    totals = np.cumsum(importance)
    marks = (np.arange(_SAMPLES) + 0.5) / _SAMPLES * totals[-1]
    chosen, counts = np.unique(np.searchsorted(totals, marks), return_counts=True)
    return chosen, counts * totals[-1] / _SAMPLES * areas[chosen] / importance[chosen]


def _minimize(hessian: Floats, pull: Floats, low: Floats, high: Floats) -> Floats:
    """Minimize `x @ hessian @ x / 2 - pull @ x` within bounds."""
    if not len(pull):
        return pull
    lower = np.linalg.cholesky(hessian + np.diag(1e-5 * np.diag(hessian)))
    target = solve_triangular(lower, pull, lower=True)
    solved: Floats = lsq_linear(lower.T, target, (low, high), method="bvls").x
    return np.clip(solved, low, high)
