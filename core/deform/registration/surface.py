"""Measures of a triangle mesh that both the template and the scan need."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, diags

from ...arrays import Bools, Floats, Ints
from ...geometry.mesh import edge_keys
from ...geometry.sampling import sample_evenly, sphere_directions, triangle_areas
from ...geometry.surface_points import SurfacePoints
from ...geometry.vectors import dot, unit

_OCCLUDERS = 60_000


def face_normals(positions: Floats, triangles: Ints) -> Any:
    """Return normals (T, 3) as long as twice the triangles' areas."""
    a, b, c = (positions[corner] for corner in triangles.T)
    return np.cross(b - a, c - a)


def sums(indices: Ints, vectors: Floats, count: int) -> Any:
    """Add up vectors (N, D) by their indices (N,), giving (count, D)."""
    return np.stack([np.bincount(indices, column, count) for column in vectors.T], axis=1)


def vertex_normals(positions: Floats, triangles: Ints) -> Any:
    normals = face_normals(positions, triangles)
    return unit(np.sum([sums(corner, normals, len(positions)) for corner in triangles.T], axis=0))


def sampling_matrix(points: SurfacePoints, count: int) -> Any:
    """Return the sparse matrix (N, count) that interpolates vertex values at the points."""
    starts = 3 * np.arange(len(points) + 1)
    entries = points.weights.flatten(), points.triangles.flatten(), starts
    return csr_matrix(entries, (len(points), count))


@dataclass(frozen=True, eq=False)
class Rim:
    """The open edges of a mesh. Each row is an edge's two ends and its triangle's third corner."""

    corners: Ints  # (E, 3)
    consistent: bool  # whether neighboring triangles wind the same way

    @classmethod
    def of(cls, triangles: Ints) -> "Rim":
        starts = triangles.ravel().astype(np.int64)
        ends, thirds = (np.roll(triangles, -step, axis=1).ravel() for step in (1, 2))
        keys = edge_keys(triangles).ravel()
        order = np.argsort(keys)
        same = np.diff(keys[order]) == 0
        alone = order[~(np.append(same, False) | np.append(False, same))[: len(order)]]
        clashes = (same & (np.diff(starts[order]) == 0)).sum()
        corners = np.stack([starts[alone], ends[alone], thirds[alone]], axis=1)
        return cls(corners, bool(clashes <= 1e-3 * len(triangles)))

    def outward(self, positions: Floats) -> Any:
        """Return the direction (V, 3) in which the surface ends; zero away from the rim."""
        a, b, c = (positions[corner] for corner in self.corners.T)
        away = np.cross(b - a, unit(np.cross(b - a, c - a)))
        return unit(np.sum([sums(end, away, len(positions)) for end in self.corners.T[:2]], axis=0))


def laplacian(positions: Floats, triangles: Ints) -> tuple[Any, Floats]:
    """Return the cotangent matrix and the vertex areas, both kept positive on slivers."""
    count, areas = len(positions), triangle_areas(positions, triangles)
    starts, ends = np.roll(triangles, 1, axis=1), np.roll(triangles, 2, axis=1)
    products = dot(positions[starts] - positions[triangles], positions[ends] - positions[triangles])
    halves = np.clip(products / np.maximum(4 * areas, 1e-12)[:, None], -5, 5)
    links = csr_matrix((halves.ravel(), (starts.ravel(), ends.ravel())), (count, count))
    links = links + links.T
    links.data = np.maximum(links.data, 0.02)
    masses = np.bincount(triangles.ravel(), np.repeat(areas / 3, 3), count)
    return diags(links @ np.ones(count)) - links, np.maximum(masses, 0.02 * np.median(masses))


def exposed(
    points: Floats,
    normals: Floats,
    positions: Floats,
    triangles: Ints,
    others: Floats | None = None,
) -> Bools:
    """Return which points (N,) can be seen from their front, past a surface and other points."""
    occluders = sample_evenly(positions, triangles, _OCCLUDERS).sample(positions)
    occluders = occluders if others is None else np.concatenate([occluders, others])
    pixel = 1.8 * np.sqrt(triangle_areas(positions, triangles).sum() / _OCCLUDERS)
    every = (np.concatenate([points, occluders]).T / pixel).astype(np.float32, order="C")
    seen, possible = np.zeros(len(points)), np.zeros(len(points))
    for direction in sphere_directions(32):
        across = np.linalg.svd(direction[None])[2][1:].astype(np.float32) @ every
        heights = direction.astype(np.float32) @ every
        rows, columns = ((each - each.min()).astype(np.intp) for each in across)
        pixels = rows * (columns.max() + 1) + columns
        top = np.full(pixels.max() + 1, -np.inf, np.float32)
        np.maximum.at(top, pixels, heights)
        facing = normals @ direction > 0.4
        seen += facing & (heights[: len(points)] > top[pixels[: len(points)]] - 1.5)
        possible += facing
    return seen > 0.25 * possible
