"""The closest point of a surface among those that face the same way and are on the same lip."""

import numpy as np
from scipy.spatial import cKDTree

from ...arrays import Floats
from ...geometry.nearest import closest_on_triangles
from ...geometry.sampling import sample_evenly
from ...geometry.surface_points import SurfacePoints
from ...geometry.vectors import dot, unit
from .shell import Shell

_CANDIDATES = 12
_TURNING = 2.0  # the distance that is as bad as normals that differ by a radian
_PARTING = 7.0
_CROSSING = 30.0  # the distance that is as bad as the wrong lip
_FAR = 40.0
_BLOCK = 10_000


def project(
    shell: Shell, sides: Floats, points: Floats, normals: Floats, own_sides: Floats
) -> tuple[SurfacePoints, Floats]:
    """Return the place on the shell for each point (N, 3), and how badly it fits, as a distance."""
    triangles = np.concatenate(
        [
            shell.triangles,
            (even := sample_evenly(shell.positions, shell.triangles, 40_000)).triangles,
        ]
    )
    seeds = SurfacePoints(
        triangles, np.concatenate([np.full(shell.triangles.shape, 1 / 3), even.weights])
    )
    traits = seeds.sample(
        np.column_stack([shell.positions, _TURNING * shell.normals, _PARTING * sides])
    )
    tree = cKDTree(traits, balanced_tree=False)
    asked = np.column_stack([points, _TURNING * normals, _PARTING * own_sides])

    few = shell.vertices[:: 1 + len(shell.vertices) // 3000]
    costs, nearest = cKDTree(shell.positions[few]).query(points, eps=0.2)
    found = SurfacePoints.at_vertices(few[nearest])
    near = np.flatnonzero(costs < _FAR)
    for start in range(0, len(near), _BLOCK):
        rows = near[start : start + _BLOCK]
        corners = triangles[tree.query(asked[rows], _CANDIDATES, eps=0.3)[1].ravel()]
        each = np.repeat(rows, _CANDIDATES)
        a, b, c = (shell.positions[corner].T for corner in corners.T)
        u, v, squares = closest_on_triangles(points[each].T - a, b - a, c - a)
        options = SurfacePoints(corners, np.column_stack([np.maximum(1 - u - v, 0), u, v]))
        facing = dot(unit(options.sample(shell.normals)), normals[each])
        crossed = (-options.sample(sides[:, None])[:, 0] * own_sides[each]).clip(0)
        squares += np.square(2 * _TURNING * (0.7 - facing).clip(0)) + _CROSSING**2 * crossed**2
        best = squares.reshape(len(rows), -1).argmin(axis=1) + _CANDIDATES * np.arange(len(rows))
        found.triangles[rows], found.weights[rows] = corners[best], options.weights[best]
        costs[rows] = np.sqrt(squares[best])
    return found, costs
