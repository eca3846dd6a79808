"""Exact closest points of a large surface, for many queries at once."""

from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from .surface_points import SurfacePoints

_QUERIES = 8192  # searched together
_PAIRS = 1 << 17  # of a query and a box, tested together; bounds the memory
_FAN = 4  # boxes or triangles in a box
_SEEDS = 200_000


class NearestSurface:
    """A tree of boxes around triangles (T, 3), built once and searched a level at a time.

    A triangle may be degenerate, so a point cloud can be given as triples of one vertex.
    """

    def __init__(self, positions: Floats, triangles: Ints) -> None:
        if not len(triangles):
            raise FacewrightError("The mesh has no faces to find points on. Give a surface.")
        self._triangles = np.asarray(triangles)
        self._columns = np.ascontiguousarray(np.asarray(positions, np.float64).T)
        a, b, c = (self._columns.take(corner, axis=1) for corner in self._triangles.T)
        centers = (a + b + c) / 3
        if not np.isfinite(centers).all():
            raise FacewrightError("The mesh has vertices that are not numbers. Remove them.")
        self._order = _spatial_order(centers)
        low = np.minimum(np.minimum(a, b), c).take(self._order, axis=1)
        high = np.maximum(np.maximum(a, b), c).take(self._order, axis=1)
        self._levels = []
        while True:
            spare = ((0, 0), (0, -low.shape[1] % _FAN))
            low = np.pad(low, spare, constant_values=np.inf).reshape(3, -1, _FAN)
            high = np.pad(high, spare, constant_values=-np.inf).reshape(3, -1, _FAN)
            self._levels.append((low, high))
            if low.shape[1] == 1:
                break
            low, high = low.min(axis=2), high.max(axis=2)
        self._levels.reverse()
        self._seeds = self._order[:: 1 + len(self._order) // _SEEDS]
        self._seed_tree = cKDTree(centers.T[self._seeds], balanced_tree=False, compact_nodes=False)

    def query(self, points: Floats) -> tuple[SurfacePoints, Floats]:
        """Return the closest surface point to each of `points` (N, 3), and the distances (N,)."""
        found, weights, distances = self.query_triangles(points)
        return SurfacePoints(self._triangles[found], weights), distances

    def query_triangles(self, points: Floats) -> tuple[Ints, Floats, Floats]:
        """Return each closest point's triangle number (N,), weights (N, 3) and distance (N,)."""
        points = np.asarray(points, np.float64).reshape(-1, 3)
        found, weights = np.empty(len(points), np.intp), np.empty((len(points), 3))
        squares = np.empty(len(points))
        for start in range(0, len(points), _QUERIES):
            block = slice(start, start + _QUERIES)
            columns = np.ascontiguousarray(points[block].T)
            found[block] = self._search(columns)
            u, v, squares[block] = self._closest(columns, found[block])
            weights[block] = np.stack([np.maximum(1 - u - v, 0), u, v], axis=1)
        return found, weights, np.sqrt(squares)

    def _search(self, points: Floats) -> Ints:
        best: Ints = self._seeds[self._seed_tree.query(points.T, eps=0.5)[1]]
        bounds = self._closest(points, best)[2]
        pending = [(0, np.arange(len(best)), np.zeros(len(best), np.intp))]
        while pending:
            level, asked, boxes = pending.pop()
            if len(asked) * _FAN > _PAIRS:
                half = len(asked) // 2
                pending += [(level, asked[s], boxes[s]) for s in (slice(half), slice(half, None))]
            elif level < len(self._levels):
                low, high = (side.take(boxes, axis=1) for side in self._levels[level])
                at = points.take(asked, axis=1)[..., None]
                gaps = np.maximum(np.maximum(low - at, at - high), 0)
                pair, child = np.nonzero(_dot(gaps, gaps) < bounds[asked, None])
                pending.append((level + 1, asked[pair], boxes[pair] * _FAN + child))
            else:
                candidates = self._order[boxes]
                squares = self._closest(points.take(asked, axis=1), candidates)[2]
                np.minimum.at(bounds, asked, squares)
                won = squares == bounds[asked]
                best[asked[won]] = candidates[won]
        return best

    def _closest(self, points: Floats, numbers: Ints) -> tuple[Floats, Floats, Floats]:
        a, b, c = (self._columns.take(corner, axis=1) for corner in self._triangles[numbers].T)
        return closest_on_triangles(points - a, b - a, c - a)


def closest_on_triangles(offset: Floats, one: Floats, two: Floats) -> tuple[Any, Any, Any]:
    """Minimize |offset - u one - v two|², all (3, N), over the triangle; return u, v and that."""
    aa, ab, bb = _dot(one, one), _dot(one, two), _dot(two, two)
    pa, pb = _dot(offset, one), _dot(offset, two)
    tiny, zero = 1e-300, np.zeros_like(aa)
    area = np.maximum(aa * bb - ab * ab, 1e-16 * aa * bb + tiny)
    inner_u = np.clip((bb * pa - ab * pb) / area, 0, 1)
    inner_v = np.clip((aa * pb - ab * pa) / area, 0, 1 - inner_u)
    far = np.clip((pb - pa + aa - ab) / np.maximum(aa + bb - 2 * ab, tiny), 0, 1)
    # All four are points of the triangle, and the closest is among them.
    u = np.stack([inner_u, np.clip(pa / np.maximum(aa, tiny), 0, 1), zero, 1 - far])
    v = np.stack([inner_v, zero, np.clip(pb / np.maximum(bb, tiny), 0, 1), far])
    choice = (u * (u * aa + 2 * (v * ab - pa)) + v * (v * bb - 2 * pb)).argmin(axis=0)
    rows = np.arange(len(choice))
    u, v = u[choice, rows], v[choice, rows]
    rest = offset - u * one - v * two
    return u, v, _dot(rest, rest)


def _dot(first: Floats, second: Floats) -> Any:
    return np.einsum("i...,i...->...", first, second)


def _spatial_order(centers: Floats) -> Ints:
    """Return the order of points (3, N) along a Z curve, on which neighbors stay together."""
    low = centers.min(axis=1, keepdims=True)
    size = max(float((centers - low).max()), 1e-300)
    cells = ((centers - low) / size * (2**21 - 1)).astype(np.int64)
    for shift, keep in (
        (32, 0x1F00000000FFFF),
        (16, 0x1F0000FF0000FF),
        (8, 0x100F00F00F00F00F),
        (4, 0x10C30C30C30C30C3),
        (2, 0x1249249249249249),
    ):
        cells = (cells | cells << shift) & keep
    return np.argsort(cells[0] | cells[1] << 1 | cells[2] << 2)
