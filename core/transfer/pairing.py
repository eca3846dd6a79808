"""The target's skin laid on the source: what every method works from.

Lengths are millimeters in the source's face frame. Deltas are (vertices, poses, 3), so that one
sparse product serves all poses.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix, diags, triu
from scipy.sparse.csgraph import dijkstra

from ..arrays import Bools, Floats, Ints
from ..geometry.laplacian import surface_graph
from ..geometry.mesh import Mesh
from ..geometry.surface_points import SurfacePoints
from ..geometry.vectors import length
from ..signals import smoothstep

_MOST_CHANGE = 2.0  # times a vertex's own motion on the source


@dataclass(frozen=True, eq=False)
class Edges:
    ends: Ints  # (E, 2)
    difference: csr_matrix  # (E, V): the second end less the first
    gather: csr_matrix  # (V, E): the transpose, with cotangent weights
    areas: Floats  # (V,)


@dataclass(frozen=True, eq=False)
class Pairing:
    source: Mesh
    skin: Mesh  # of the target, with seams closed
    sampling: csr_matrix  # (V, Vs)
    trusted: Bools  # (V,)

    @property
    def positions(self) -> Floats:
        return self.skin.positions

    @cached_property
    def on_source(self) -> Floats:
        """Where each vertex (V, 3) lies on the source."""
        return across(self.sampling, self.source.positions)

    @cached_property
    def edges(self) -> Edges:
        graph = surface_graph(self.skin, np.arange(len(self.positions)))
        upper = triu(graph.stiffness, 1).tocoo()
        ends, count = np.column_stack([upper.row, upper.col]), upper.nnz
        entries = np.tile([-1.0, 1.0], count), ends.ravel(), 2 * np.arange(count + 1)
        difference = csr_matrix(entries, (count, len(self.positions)))
        return Edges(ends, difference, (difference.T @ diags(upper.data)).tocsr(), graph.areas)

    @cached_property
    def trusted_edges(self) -> Bools:
        return np.asarray(self.trusted[self.edges.ends].all(axis=1))

    @cached_property
    def averaging(self) -> csr_matrix:
        """The matrix that takes each vertex halfway to the mean of its neighbors."""
        totals = abs(self.edges.gather) @ abs(self.edges.difference)
        return (diags(1 / np.maximum(totals @ np.ones(totals.shape[0]), 1e-30)) @ totals).tocsr()

    def screened(self, reach: float) -> csr_matrix:
        """Return the Laplacian whose answers fade over `reach` millimeters."""
        edges = self.edges
        return (edges.gather @ edges.difference + diags(edges.areas / reach**2)).tocsr()


def sampling_matrix(points: SurfacePoints, vertex_count: int) -> csr_matrix:
    """Return the matrix (N, V) that samples values on the vertices at the points."""
    rows = np.repeat(np.arange(len(points)), 3)
    entries = points.weights.ravel().astype(float), (rows, points.triangles.ravel())
    matrix = csr_matrix(entries, (len(points), vertex_count))
    matrix.eliminate_zeros()
    return matrix


def distances_along(mesh: Mesh, seeds: Ints, limit: float) -> tuple[Floats, Ints]:
    """Return each vertex's distance along edges to the nearest seed, to a limit, and that seed."""
    count, starts = len(mesh.positions), mesh.triangles.ravel()
    ends = np.roll(mesh.triangles, 1, axis=1).ravel()
    graph = csr_matrix((np.ones(len(starts)), (starts, ends)), (count, count))
    rows = np.repeat(np.arange(count), np.diff(graph.indptr))
    graph.data = length(mesh.positions[rows] - mesh.positions[graph.indices]) + 1e-9
    distances, _, nearest = dijkstra(
        graph, False, np.unique(seeds), return_predecessors=True, limit=limit, min_only=True
    )
    return np.minimum(distances, limit), np.maximum(nearest, 0)


def across(matrix: csr_matrix, values: Floats) -> Floats:
    """Multiply along the first axis of `values`, whatever follows it."""
    product: Floats = matrix @ values.reshape(len(values), int(np.prod(values.shape[1:])))
    return product.reshape(matrix.shape[0], *values.shape[1:])


def fade(values: Floats, full: float, none: float) -> Floats:
    """Return a smooth step from 1 at `full` to 0 at `none`."""
    return smoothstep(none, full, values)


def restrained(change: Floats, travel: Floats, most: float = _MOST_CHANGE) -> Floats:
    """Limit a change (..., 3) softly to a multiple of the travel, so what is still stays still."""
    room = np.square(np.square(most * travel))
    wanted = np.square(np.einsum("...d,...d->...", change, change))
    return np.asarray(change * np.sqrt(np.sqrt(room / (room + wanted + 1e-300)))[..., None])
