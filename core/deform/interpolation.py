"""Bi-harmonic interpolation of the markers' motion over the skin."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_matrix, csr_matrix, diags
from scipy.sparse.csgraph import dijkstra

from ..arrays import Bools, Floats, Ints
from ..geometry.laplacian import SurfaceGraph, factor
from ..geometry.surface_points import SurfacePoints
from .marker_graph import marker_spacing

# For each step of smoothing, measured against the bending of one marker spacing:
_SLACK = 1 / 500  # how far a marker gives way, which filters its noise
_TENSION = 0.4  # stops the skin from swinging out past the last markers
_SOLVED_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class MarkedSkin:
    """The pieces of a mesh that carry markers, and how the markers share them."""

    surface: SurfaceGraph
    sampling: csr_matrix  # (M, V)
    seeds: Ints  # (M,): the node at each marker
    distances: Floats  # (V,) along the surface to the nearest marker; infinite off the skin
    neighbors: Ints  # (N, 2): markers whose shares of the skin touch
    spacing: float  # the usual distance between neighbors

    @property
    def on_skin(self) -> Bools:
        return np.isfinite(self.distances)


def mark_skin(surface: SurfaceGraph, markers: SurfacePoints, rest: Floats) -> MarkedSkin:
    seeds = surface.nearest_nodes(markers)
    distances, _, sources = dijkstra(
        surface.lengths, indices=np.unique(seeds), min_only=True, return_predecessors=True
    )
    marker_at = np.zeros(len(distances), int)
    marker_at[seeds] = np.arange(len(seeds))
    spacing = marker_spacing(rest)
    starts, ends = surface.lengths.nonzero()
    # Shares that only meet behind the head or deep in the mouth do not make neighbors.
    border = (sources[starts] < sources[ends]) & (distances[starts] < 2.5 * spacing)
    pairs = marker_at[np.column_stack([sources[starts[border]], sources[ends[border]]])]
    return MarkedSkin(
        surface, surface.sampling(markers), seeds, distances[surface.nodes], pairs, spacing
    )


def free_nodes(skin: MarkedSkin, travel: Floats) -> Ints:
    """Return the nodes that markers may move, given how far (V,) the scans move each vertex.

    Skin is held where it is away from the markers and the scans leave it about still.
    """
    away = skin.distances / skin.spacing
    allowed = np.interp(away, [1.5, 5], [0.02, 0.1]) * travel[skin.seeds].max()
    free = skin.on_skin & ((away < 1.5) | (travel > allowed))
    free[skin.sampling.indices] = True
    return np.flatnonzero(free & (skin.surface.nodes == np.arange(len(free))))


def bending_system(skin: MarkedSkin, free: Ints, smoothing: float) -> tuple[csc_matrix, csc_matrix]:
    """Return A and B such that `A x = B d` gives the free nodes' motion for the markers' d.

    With no smoothing this is bi-harmonic interpolation. Smoothing makes it a smoothing spline,
    whose effect does not depend on how fine the mesh is.
    """
    pull, tension = 1 / (1e-4 + _SLACK * smoothing), _TENSION * smoothing
    laplacian = skin.surface.laplacian[:, free]
    bending = laplacian.T @ diags(skin.spacing**2 / skin.surface.areas) @ laplacian
    sampling = skin.sampling[:, free]
    matrix = bending + tension * laplacian[free] + pull * sampling.T @ sampling
    # The last term settles a stray vertex of a marker's triangle that no edge holds.
    return (matrix + diags(np.full(len(free), 1e-10))).tocsc(), (pull * sampling.T).tocsc()


def skin_weights(skin: MarkedSkin, free: Ints, smoothing: float) -> Floats:
    """Return how much each marker moves each vertex (V, M); zero off the skin."""
    matrix, pulls = bending_system(skin, free, smoothing)
    solver = factor(matrix)
    solved = np.empty(pulls.shape, np.float32)
    for start in range(0, pulls.shape[1], _SOLVED_AT_ONCE):
        chosen = slice(start, start + _SOLVED_AT_ONCE)
        solved[:, chosen] = solver.solve(pulls[:, chosen].toarray())
    solved[np.abs(solved) < 1e-7] = 0  # denormal numbers would slow every product
    weights = np.zeros((len(skin.distances), pulls.shape[1]), np.float32)
    weights[free] = solved
    return weights[skin.surface.nodes]
