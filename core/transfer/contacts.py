"""Pairs of points that must meet, found in upright slices through the lids or the lips."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Floats, Ints
from ..geometry.surface_points import SurfacePoints
from .pairing import sampling_matrix


@dataclass(frozen=True, eq=False)
class Contacts:
    """Matrices (K, V) that sample an upper and a lower point in each of K slices."""

    upper: csr_matrix
    lower: csr_matrix

    @classmethod
    def between(cls, pairs: list[SurfacePoints], vertex_count: int) -> "Contacts":
        """Join pairs, each an upper point and then a lower one."""
        points = SurfacePoints(
            np.concatenate([pair.triangles for pair in pairs]),
            np.concatenate([pair.weights for pair in pairs]),
        )
        matrix = sampling_matrix(points, vertex_count)
        return cls(matrix[::2], matrix[1::2])

    @property
    def gap(self) -> csr_matrix:
        return self.upper - self.lower


def slice_at(positions: Floats, triangles: Ints, x: float) -> tuple[Ints, Floats]:
    """Return the triangles (N, 3) that a plane cuts, and weights (N, 2, 3) for the cuts' ends."""
    # Slightly aside, since a symmetric mesh has whole rows of vertices on round numbers.
    sides = positions[:, 0] - (x + 0.0137)
    a, b, c = (sides > 0)[triangles].T
    cut = (a != b) | (b != c)
    here = sides[triangles[cut]]
    there = np.roll(here, -1, axis=1)
    rows, edges = np.nonzero((here > 0) != (there > 0))
    shares = (here[rows, edges] / (here - there)[rows, edges])[:, None]
    weights = (1 - shares) * np.eye(3)[edges] + shares * np.eye(3)[(edges + 1) % 3]
    return triangles[cut], weights.reshape(-1, 2, 3)


def hats(x: Floats, columns: Floats, margin: float) -> Floats:
    """Return weights (N, K) that interpolate between columns, and fade a margin beyond them."""
    knots = np.r_[columns[0] - margin, columns, columns[-1] + margin]
    return np.column_stack([np.interp(x, knots, row) for row in np.eye(len(knots))[1:-1]])


def interpolating(fields: Floats, measured: Floats, degree: int) -> Floats:
    """Mix fields (N, K), whose effect on the contacts is `measured` (K, K), to move each contact.

    The mix varies along the row as a polynomial, or a lid would crumple to meet every contact.
    """
    count = len(measured)
    curves = np.linalg.qr(np.vander(np.linspace(-1, 1, count), min(degree + 1, count)))[0]
    effect = measured @ curves
    normal = effect.T @ effect + 0.005 * np.eye(curves.shape[1])
    return np.asarray(fields @ curves @ np.linalg.solve(normal, effect.T))
