"""Even samples of a surface, and which of them can be seen from outside."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from ..arrays import Floats, Ints
from .mesh import Mesh, edge_ends, edge_keys
from .surface_points import SurfacePoints


def triangle_areas(positions: Floats, triangles: Ints) -> Floats:
    a, b, c = positions[triangles].transpose(1, 0, 2)
    areas: Floats = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
    return areas


def welded_vertices(mesh: Mesh) -> Ints:
    """Return one label (V,) per vertex, shared by the copies that exporters make at seams.

    Only open edges are seams: a lash that is rooted on a lid is not part of it.
    """
    positions, count = mesh.positions, len(mesh.positions)
    edges, uses = np.unique(edge_keys(mesh.triangles), return_counts=True)
    rim = np.union1d(*edge_ends(edges[uses == 1]))
    step = 1e-6 * max(float(np.ptp(positions, axis=0).max()), 1e-30)
    cells = np.round((positions[rim] - positions.min(axis=0)) / step).astype(np.int64)
    _, first, same = np.unique(
        cells @ [1, 1 << 20, 1 << 40], return_index=True, return_inverse=True
    )
    labels = np.arange(count)
    labels[rim] = rim[first[same]]
    return labels


def connected_pieces(mesh: Mesh) -> Ints:
    """Return the connected piece (V,) of each vertex, across seams."""
    welded = welded_vertices(mesh)
    corners = welded[mesh.triangles]
    edges = (corners[:, :2].ravel(), corners[:, 1:].ravel())
    graph = coo_matrix((np.ones(len(edges[0]), bool), edges), shape=(len(welded), len(welded)))
    pieces: Ints = connected_components(graph, directed=False)[1][welded]
    return pieces


def sample_evenly(positions: Floats, triangles: Ints, count: int) -> SurfacePoints:
    """Return points spread over the triangles in proportion to area, the same ones each time."""
    ends = np.cumsum(triangle_areas(positions, triangles))
    chosen = np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])
    # A low-discrepancy sequence, folded into the triangle, leaves no clumps in large faces.
    pairs = np.arange(1, count + 1)[:, None] * np.array([0.7548776662, 0.5698402910]) % 1
    pairs = np.where(pairs.sum(axis=1, keepdims=True) > 1, 1 - pairs, pairs)
    return SurfacePoints(triangles[chosen], np.column_stack([1 - pairs.sum(axis=1), pairs]))


def sphere_directions(count: int) -> Floats:
    """Return unit vectors (count, 3) spread evenly over the sphere."""
    steps = np.arange(count) + 0.5
    heights, angles = 1 - 2 * steps / count, steps * np.pi * (1 + 5**0.5)
    radii = np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])


def open_views(points: Floats, normals: Floats, spacing: float) -> Floats:
    """Return, for even samples of a surface, the share (N,) of views in which each is seen.

    A view counts as negative when it sees the sample from behind, so open skin scores
    near 1, or near -1 on a mesh whose normals point inward.
    """
    pixel = 2.2 * spacing  # wide enough that the nearest layer leaves few pixels empty
    seen, possible = np.zeros(len(points)), np.zeros(len(points))
    points, normals = np.ascontiguousarray(points.T), np.ascontiguousarray(normals.T)
    for direction in sphere_directions(36):
        across = np.linalg.svd(direction[None])[2][1:]
        cells = across @ points / pixel
        cells = (cells - cells.min(axis=1, keepdims=True)).astype(np.intp)
        pixels = cells[0] * (cells[1].max() + 1) + cells[1]
        heights = direction @ points
        top = np.full(pixels.max() + 1, -np.inf)
        np.maximum.at(top, pixels, heights)
        facing = direction @ normals
        square_on = np.abs(facing) > 0.5
        seen += np.sign(facing) * (square_on & (heights > top[pixels] - 1.5 * pixel))
        possible += square_on
    return seen / np.maximum(possible / 2, 1)
