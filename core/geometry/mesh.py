"""A polygon mesh."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Mesh:
    """Positions (V, 3) in meters, with polygons stored as Blender stores them."""

    positions: Floats
    polygon_sizes: Ints  # (P,)
    corner_vertices: Ints  # (sum of sizes,)
    corner_uvs: Floats | None = None  # (sum of sizes, 2)

    @cached_property
    def triangles(self) -> Ints:
        """Vertex triples (T, 3): each polygon as a fan from its first corner."""
        counts = np.maximum(self.polygon_sizes - 2, 0)
        first = np.repeat(np.cumsum(self.polygon_sizes) - self.polygon_sizes, counts)
        step = np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts)
        return self.corner_vertices[np.stack([first, first + step + 1, first + step + 2], axis=1)]

    @cached_property
    def vertex_normals(self) -> Floats:
        """Area-weighted unit normals (V, 3); zero at a vertex that is in no polygon."""
        axes = np.ascontiguousarray(self.positions.T, np.float64)  # twice as fast as by rows
        a, b, c = (axes.take(corner, axis=1) for corner in self.triangles.T)
        (x, y, z), (u, v, w) = b - a, c - a
        crossed = y * w - z * v, z * u - x * w, x * v - y * u
        corners, count = self.triangles.ravel(), len(self.positions)
        sums = np.column_stack([np.bincount(corners, np.repeat(n, 3), count) for n in crossed])
        normals: Floats = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-300)
        return normals


def triangle_mesh(positions: Floats, triangles: Ints) -> Mesh:
    return Mesh(positions, np.full(len(triangles), 3), triangles.ravel())


def edge_keys(triangles: Ints) -> Ints:
    """Return a number (T, 3) for the edge that leaves each corner, the same from either side."""
    starts, ends = triangles.astype(np.int64), np.roll(triangles, -1, axis=1).astype(np.int64)
    keys: Ints = np.minimum(starts, ends) << 32 | np.maximum(starts, ends)
    return keys


def polygon_edges(mesh: Mesh) -> Ints:
    """Return each side of the polygons once, numbered as `edge_keys` does."""
    starts, last = mesh.corner_vertices.astype(np.int64), np.cumsum(mesh.polygon_sizes) - 1
    ends = np.roll(starts, -1)
    ends[last] = starts[last - mesh.polygon_sizes + 1]
    return np.unique(np.minimum(starts, ends) << 32 | np.maximum(starts, ends))


def edge_ends(keys: Ints) -> tuple[Ints, Ints]:
    """Return the lower and the higher vertex of numbered edges."""
    return keys >> 32, keys & 0xFFFFFFFF
