"""Deformation gradients: the operator that measures them, and the solve that integrates them."""

import numpy as np
from scipy.sparse import csr_matrix, diags, spmatrix

from ..arrays import Floats, Ints
from ..geometry.laplacian import factor
from ..geometry.vectors import unit
from .pairing import Pairing, across, fade

_COLUMNS = 12  # solved together; more fall out of the processor's cache


def gradient_operator(positions: Floats, triangles: Ints) -> tuple[csr_matrix, Floats]:
    """Return the matrix (3T, V) of gradients along each triangle, and the areas (T,).

    For deltas (V, 3), `(matrix @ deltas).reshape(T, 3, 3)[t, i, j]` is how component j changes
    along axis i. A degenerate triangle has no gradient and no area.
    """
    corners = np.asarray(positions, np.float64)[triangles]
    opposite = np.roll(corners, -2, axis=1) - np.roll(corners, -1, axis=1)
    normals = np.cross(opposite[:, 0], opposite[:, 1])
    doubled = np.linalg.norm(normals, axis=1)
    sound = doubled > 1e-5 * np.square(opposite).sum(axis=(1, 2))
    normals *= (sound / np.where(sound, doubled, 1) ** 2)[:, None]
    slopes = np.cross(normals[:, None], opposite).transpose(0, 2, 1)
    rows = 3 * len(triangles)
    entries = slopes.ravel(), np.repeat(triangles, 3, axis=0).ravel(), 3 * np.arange(rows + 1)
    return csr_matrix(entries, (rows, len(positions))), sound * doubled / 2


class Factored:
    """A sparse, symmetric, positive definite system, factored once for any number of solves."""

    def __init__(self, matrix: spmatrix) -> None:
        self.matrix = matrix.tocsc()
        self._factors = factor(self.matrix)

    def solve(self, sides: Floats) -> Floats:
        """Return the answers (V, ...) for right-hand sides (V, ...)."""
        columns = sides.reshape(len(sides), -1)
        answers = np.empty(columns.shape)
        for start in range(0, columns.shape[1], _COLUMNS):
            block = slice(start, start + _COLUMNS)
            answers[:, block] = self._factors.solve(np.asfortranarray(columns[:, block], float))
        return answers.reshape(sides.shape)


class GradientMethod:
    """Gives each edge of the target the source's deformation gradient F (Sumner and Popović).

    The sampled deltas already apply F to the edge as it lies on the source. Only the difference
    between the two edges is left to solve for, so slivers and folds in the match do no harm.
    """

    REACH = 100.0  # millimeters over which a difference in proportions is carried

    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        source, edges = pairing.source, pairing.edges
        used = np.unique(pairing.sampling.indices)
        triangles = source.triangles[np.isin(source.triangles, used).any(axis=1)]
        operator, areas = gradient_operator(source.positions, triangles)
        entries = np.repeat(areas, 3), (triangles.ravel(), np.arange(triangles.size) // 3)
        around = csr_matrix(entries, (len(source.positions), len(triangles)))[used]
        around = diags(1 / np.maximum(around @ np.ones(len(triangles)), 1e-30)) @ around
        slopes = [around @ operator[axis::3] for axis in range(3)]

        # The mean of the triangles' planes, whichever way each is wound.
        planes = np.stack([slope @ source.positions for slope in slopes], axis=1)
        spans, directions = np.linalg.eigh(planes)
        tangents = directions[..., 1], directions[..., 2]
        self._axes = (*tangents, np.cross(*tangents))
        self._slopes = [
            sum(diags(tangent[:, axis] / np.maximum(span, 0.2)) @ slopes[axis] for axis in range(3))
            for tangent, span in zip(tangents, spans.T[1:], strict=True)
        ]
        extra = edges.difference @ (pairing.positions - pairing.on_source)
        extra *= pairing.trusted_edges[:, None]
        midway = abs(edges.difference) @ pairing.sampling[:, used] / 2
        rows = np.repeat(np.arange(midway.shape[0]), np.diff(midway.indptr))
        self._loads = []
        for axis in self._axes:
            load = midway.copy()
            load.data *= np.einsum("nd,nd->n", extra[rows], axis[midway.indices])
            self._loads.append((edges.gather @ load).tocsr())
        self.system = Factored(pairing.screened(self.REACH))

    def sides(self, source_deltas: Floats) -> Floats:
        """Return the system's right-hand sides (V, N, 3) for the source's deltas (Vs, N, 3)."""
        first, second = (across(slope, source_deltas) for slope in self._slopes)
        one, two, normal = (axis[:, None] for axis in self._axes)
        tilt = unit(np.cross(one + first, two + second)) - normal
        loads = self._loads
        return across(loads[0], first) + across(loads[1], second) + across(loads[2], tilt)

    def move(self, source_deltas: Floats, sampled: Floats) -> Floats:
        """Return the skin's deltas (V, N, 3), given those that it samples from the source."""
        change = self.system.solve(self.sides(source_deltas))
        # Over a few millimeters, the difference between two heads is mostly the match's noise.
        averaging = self._pairing.averaging
        fine = fade(np.sqrt(self._pairing.edges.areas), 3, 8)[:, None, None]
        return sampled + change + fine * (across(averaging, across(averaging, change)) - change)
