"""A mesh as a weighted graph, for interpolation and distances that follow the surface."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix, diags, spmatrix
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import SuperLU, splu

from ..arrays import Floats, Ints
from .mesh import Mesh
from .sampling import welded_vertices
from .surface_points import SurfacePoints

_COTANGENT_RANGE = 0.02, 20.0  # slivers and obtuse corners neither break nor lock the surface


@dataclass(frozen=True, eq=False)
class SurfaceGraph:
    """Any triangles will do: open, non-manifold, degenerate or in many pieces."""

    nodes: Ints  # (V,): the vertex that stands for each vertex; copies at a seam share one
    stiffness: csr_matrix  # (V, V): positive cotangent weights between nodes
    lengths: csr_matrix  # (V, V): edge lengths between nodes
    areas: Floats  # (V,), positive
    pieces: Ints  # (V,): the connected piece of each vertex

    @property
    def laplacian(self) -> csr_matrix:
        """The positive semi-definite cotangent Laplacian."""
        return (diags(self.stiffness @ np.ones(len(self.nodes))) - self.stiffness).tocsr()

    def averaging(self) -> csr_matrix:
        """Return the matrix that takes each node halfway to the mean of its neighbors."""
        totals = self.stiffness @ np.ones(len(self.nodes))
        step = diags(0.5 / np.maximum(totals, 1e-30)) @ self.stiffness
        return (step + diags(np.where(totals > 0, 0.5, 1.0))).tocsr()

    def sampling(self, points: SurfacePoints) -> csr_matrix:
        """Return the matrix (N, V) that samples values on the nodes at the points."""
        rows = np.repeat(np.arange(len(points)), 3)
        entries = points.weights.ravel(), (rows, self.nodes[points.triangles].ravel())
        return csr_matrix(entries, (len(points), len(self.nodes)))

    def nearest_nodes(self, points: SurfacePoints) -> Ints:
        """Return the corner (N,) that each point is closest to."""
        return self.nodes[points.triangles[np.arange(len(points)), points.weights.argmax(axis=1)]]


def surface_graph(mesh: Mesh, nodes: Ints | None = None) -> SurfaceGraph:
    """Return the graph of a mesh whose seams are closed, or whose vertices join as `nodes` say."""
    nodes = welded_vertices(mesh) if nodes is None else nodes
    positions, count = mesh.positions.astype(np.float64), len(mesh.positions)
    triangles = nodes[mesh.triangles]
    starts, ends = np.roll(triangles, 1, axis=1), np.roll(triangles, -1, axis=1)
    corners = positions[triangles]
    first, second = np.roll(corners, 1, axis=1) - corners, np.roll(corners, -1, axis=1) - corners
    doubled = np.linalg.norm(np.cross(first[:, 0], second[:, 0]), axis=1)
    cotangents = np.einsum("tcd,tcd->tc", first, second) / np.maximum(doubled, 1e-30)[:, None]
    real = starts != ends
    entries = np.clip(cotangents[real], -_COTANGENT_RANGE[1], _COTANGENT_RANGE[1]) / 2
    both = np.r_[starts[real], ends[real]], np.r_[ends[real], starts[real]]
    stiffness = coo_matrix((np.tile(entries, 2), both), (count, count)).tocsr()
    stiffness.data = np.clip(stiffness.data, *_COTANGENT_RANGE)

    lengths = stiffness.copy()
    rows = np.repeat(np.arange(count), np.diff(lengths.indptr))
    lengths.data = np.linalg.norm(positions[rows] - positions[lengths.indices], axis=1) + 1e-12
    areas = np.bincount(triangles.ravel(), np.repeat(doubled / 6, 3), count)
    typical = float(np.median(areas[areas > 0])) if areas.any() else 1.0
    pieces = connected_components(stiffness, directed=False)[1][nodes]
    return SurfaceGraph(nodes, stiffness, lengths, np.maximum(areas, 0.02 * typical), pieces)


def factor(matrix: spmatrix) -> SuperLU:
    """Factor a sparse, symmetric, positive definite matrix."""
    options = {"SymmetricMode": True}
    return splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options=options)
