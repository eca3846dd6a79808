"""Where a scan lies on a head, from any pose and size, when either may show more than the other.

Bumps such as the nose's tip are paired at several sizes and spins. The patches around the best
pairs are refined together, and the few that remain are judged by how much of both they explain.
"""

from typing import Any

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.spatial import cKDTree

from ...arrays import Floats
from ...geometry.rigid import Similarity, rotation_matrices
from ...geometry.vectors import dot, length, unit
from ...progress import Progress, Steps

_SIZES = 1.3 ** np.arange(-3, 5)  # of the scan, compared with the head
_BUMP = 28.0
_PATCH = 75.0
_CELL = 4.0
_SPINS = 16
_KEPT = 40  # at each size


class Head:
    """Even samples, in random order, of the surface to be met. Normals may point either way."""

    def __init__(self, points: Floats, normals: Floats) -> None:
        self.points, self.normals = points, normals
        self.tree = cKDTree(points)
        self._corner = points.min(axis=0) - 5 * _CELL
        cells = ((points - self._corner) / _CELL).astype(np.intp)
        owners = np.full(cells.max(axis=0) + 6, -1)
        owners[tuple(cells.T)] = np.arange(len(points))
        nearest = distance_transform_edt(owners < 0, return_distances=False, return_indices=True)
        self._grid = owners[tuple(nearest)]

    def near(self, points: Floats) -> Any:
        """Return a sample close to the nearest one for each of the points (..., 3)."""
        cells = np.moveaxis(((points - self._corner) / _CELL).astype(np.intp), -1, 0)
        return self._grid.take(np.ravel_multi_index(tuple(cells), self._grid.shape, mode="clip"))


def search_steps(head: Head, points: Floats, normals: Floats) -> Steps[Similarity]:
    """Return the similarity that takes a scan's even samples, in random order, onto the head."""
    center = np.median(points, axis=0)
    guess = _radius(head.points) / _radius(points)
    points, normals = (points[:6000] - center) * guess, normals[:6000]
    tips, frames = _bumps(head.points[:6000], head.normals[:6000], _BUMP, 10)
    spins = rotation_matrices(np.outer(np.arange(_SPINS) * 2 * np.pi / _SPINS, [1.0, 0, 0]))
    frames, tips = (frames[:, None] @ spins).reshape(-1, 3, 3), np.repeat(tips, _SPINS, axis=0)
    finalists = []
    for number, size in enumerate(_SIZES):
        yield Progress(number / (len(_SIZES) + 1), "Finding the head")
        own_tips, own_frames = _bumps(points, normals, _BUMP / size, 14)
        inside = length(points - own_tips[:, None]) < _PATCH / size
        patches = np.stack([np.resize(np.flatnonzero(row), 160) for row in inside])
        maps = size * frames @ own_frames.transpose(0, 2, 1)[:, None]
        shifts = tips - (maps @ own_tips[:, None, :, None])[..., 0]
        few = patches[:, None, :40]
        scores = _scores(head, maps, shifts, points[few], normals[few], 7.0)
        best = np.unravel_index(np.argsort(-scores, axis=None)[:_KEPT], scores.shape)
        maps, shifts, patch = maps[best], shifts[best], patches[best[0]]
        for tolerance in (10, 8, 6, 5, 4, 3, 3):
            maps, shifts = _step(head, maps, shifts, points[patch], normals[patch], tolerance)
        scores = _scores(head, maps, shifts, points[patch], normals[patch], 2.5)
        overall = _scores(head, maps, shifts, points[:400], normals[:400], 5.0)
        kept = np.union1d(np.argsort(-scores)[:2], np.argsort(-scores * overall)[:2])
        finalists.append((maps[kept], shifts[kept]))
    maps, shifts = (np.concatenate(each) for each in zip(*finalists, strict=True))
    for tolerance in (6, 6, 5, 4, 4, 3, 3, 2, 2, 2):
        maps, shifts = _step(head, maps, shifts, points[:800], normals[:800], tolerance)
    scan = cKDTree(points)
    options = [_similarity(*each) for each in zip(maps, shifts, strict=True)]
    scores = _scores(head, maps, shifts, points[:2000], normals[:2000], 2.0)
    scores *= [_covered(head, scan, normals, option) for option in options]
    found = refine(head, options[int(scores.argmax())], points, normals)
    return found.after(Similarity(np.eye(3), -guess * center, guess))


def refine(head: Head, start: Similarity, points: Floats, normals: Floats) -> Similarity:
    """Improve a placement by robust point-to-plane steps."""
    maps, shifts = start.scale * start.rotation[None], start.translation[None]
    for tolerance in (4, 3, 2, 2, 1.5, 1.5, 1, 1, 1, 1):
        maps, shifts = _step(head, maps, shifts, points[:4000], normals[:4000], tolerance)
    return _similarity(maps[0], shifts[0])


def _radius(points: Floats) -> float:
    return max(float(np.median(length(points - np.median(points, axis=0)))), 1e-30)


def _similarity(matrix: Floats, shift: Floats) -> Similarity:
    scale = float(length(matrix[0]))
    return Similarity(matrix / scale, shift, scale)


def _bumps(points: Floats, normals: Floats, radius: float, count: int) -> tuple[Floats, Floats]:
    """Return the places that stand out most, and frames whose first column is the way they do."""
    around = (points - points.mean(axis=0)).astype(np.float32) / np.float32(radius)
    probes, squares = around[:2500], dot(around, around)
    # The product of these is 1 less the squared distance.
    near = np.column_stack([2 * probes, np.ones_like(probes[:, 0]), 1 - squares[:2500]])
    far = np.vstack([around.T, -squares, np.ones_like(squares)])
    summed = np.column_stack([around, np.ones_like(squares)])
    blocks = np.array_split(near, len(near) // 32 + 1)  # small enough to stay in the cache
    sums = np.concatenate([np.maximum(block @ far, 0) @ summed for block in blocks])
    offsets = probes - sums[:, :3] / np.maximum(sums[:, 3:], 1e-6)
    heights, chosen = np.abs(dot(offsets, normals[:2500])), []
    for _ in range(count):
        chosen.append(heights.argmax())
        heights[near[chosen[-1]] @ far[:, :2500] > 0] = -1
    out = unit(offsets[chosen].astype(float) + 1e-9)
    side = unit(np.cross(out, np.eye(3)[np.abs(out).argmin(axis=1)]))
    return points[chosen], np.stack([out, side, np.cross(out, side)], axis=2)


def _match(head: Head, maps: Floats, shifts: Floats, points: Floats, normals: Floats) -> Any:
    """Return the moved points, the head's normals, the heights, squared misses and agreement."""
    turns = np.swapaxes(maps, -1, -2)
    moved = points @ turns + shifts[..., None, :]
    nearest = head.near(moved)
    offsets, facing = head.points[nearest] - moved, head.normals[nearest]
    heights = dot(offsets, facing)
    misses = heights**2 + np.maximum(length(offsets) - 1.5 * _CELL, 0) ** 2
    agreement = dot(normals @ unit(turns), facing) ** 4
    return moved, facing, heights, misses, agreement


def _scores(
    head: Head, maps: Floats, shifts: Floats, points: Floats, normals: Floats, tolerance: float
) -> Any:
    *_, misses, agreement = _match(head, maps, shifts, points, normals)
    return (agreement / (1 + misses / tolerance**2)).mean(axis=-1)


def _step(
    head: Head, maps: Floats, shifts: Floats, points: Floats, normals: Floats, tolerance: float
) -> tuple[Any, Any]:
    moved, facing, heights, misses, agreement = _match(head, maps, shifts, points, normals)
    weights = agreement / (1 + misses / tolerance**2) ** 2 + 1e-12
    centers = (weights[:, None] @ moved) / weights.sum(axis=1)[:, None, None]
    arms = (moved - centers) / _PATCH
    rows = np.concatenate([np.cross(arms, facing), facing, dot(arms, facing)[..., None]], axis=2)
    weighted = (rows * weights[..., None]).transpose(0, 2, 1)
    steps = np.linalg.solve(weighted @ rows + 0.02 * np.eye(7), weighted @ heights[..., None])
    growth = np.exp(np.clip(steps[:, 6:] / _PATCH, -0.05, 0.05))
    change = growth * rotation_matrices(steps[:, :3, 0] / _PATCH)
    shifts = (change @ (shifts - centers[:, 0])[..., None] + steps[:, 3:6])[..., 0] + centers[:, 0]
    return change @ maps, shifts


def _covered(head: Head, scan: cKDTree, normals: Floats, placement: Similarity) -> float:
    """Return the share of the head on which the scan lies."""
    points = placement.inverse().apply(head.points[:1000])
    distances, nearest = scan.query(points, distance_upper_bound=10 / placement.scale)
    near = np.isfinite(distances)
    nearest = nearest[near]
    heights = dot(scan.data[nearest] - points[near], normals[nearest]) * placement.scale
    agreement = dot(normals[nearest] @ placement.rotation.T, head.normals[:1000][near]) ** 4
    return float((agreement / (1 + (heights / 2) ** 2)).sum() / len(points))
