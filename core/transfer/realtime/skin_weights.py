"""The few skin weights of each vertex that best explain its motion under fixed bones.

With weights that sum to one, a vertex's squared error over all frames is `w @ E @ w`, where
`E[a, b]` is the product of the errors that bones a and b would each leave alone.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from .skin_bones import skin_matrix

_NEWCOMERS = 3  # bones that each vertex tries in a round, besides its own
_BLOCK = 2048  # vertices at a time, to stay in the processor's cache
_ROWS, _COLUMNS = np.triu_indices(4)


@dataclass(frozen=True, eq=False)
class Paths:
    """The offsets of vertices in every frame, factored as `modes @ mix`."""

    points: Floats  # (V, 4): homogeneous rest positions, in units of the face's size
    modes: Floats  # (V, 3, K)
    mix: Floats  # (K, F), with orthonormal rows

    def __getitem__(self, vertices: Ints | slice) -> "Paths":
        return Paths(self.points[vertices], self.modes[vertices], self.mix)


class Influences(NamedTuple):
    """Each vertex's bones (V, N), all different, and their weights (V, N), which sum to one."""

    bones: Ints
    weights: Floats


class WeightSolver:
    """Sums the bones' motions (3, 4, B, F) over the frames once, for any number of vertices."""

    def __init__(self, motions: Floats, mix: Floats) -> None:
        self._count = count = motions.shape[2]
        flat = motions.reshape(3, 4 * count, -1)
        self._gram = np.sum([axis @ axis.T for axis in flat], axis=0)
        self._modes = (flat @ mix.T).transpose(0, 2, 1).reshape(-1, 4 * count)
        blocks = self._gram.reshape(4, count, 4, count).transpose(1, 3, 0, 2)
        both = blocks[..., _ROWS, _COLUMNS] + (_ROWS != _COLUMNS) * blocks[..., _COLUMNS, _ROWS]
        self._pairs = both.reshape(count * count, -1)

    def gains(self, paths: Paths, now: Influences) -> tuple[Floats, Floats]:
        """Return the squared errors (V,), and what blending in each bone would save (V, B)."""
        return self._gains(paths, now, self._agreements(paths))

    def improve(self, paths: Paths, now: Influences, limit: int) -> Influences:
        """Return influences that are no worse, with at most `limit` bones to a vertex."""
        blocks = [slice(at, at + _BLOCK) for at in range(0, len(now.bones), _BLOCK)]
        found = [
            self._improve(paths[each], Influences(now.bones[each], now.weights[each]), limit)
            for each in blocks
        ]
        return Influences(*map(np.concatenate, zip(*found, strict=True)))

    def rounded(self, paths: Paths, now: Influences, total: int) -> Influences:
        """Return weights that are whole multiples of 1 / total and still sum to one."""
        sums = np.rint(np.cumsum(now.weights.T, axis=0) * total)
        steps = np.diff(sums, axis=0, prepend=0)
        products = self._products(paths, now.bones, self._agreements(paths))
        for a, b in 2 * list(combinations(range(len(steps)), 2)):  # trade steps where that helps
            slope = ((products[a] - products[b]) * steps).sum(axis=0)
            curvature = products[a, a] - 2 * products[a, b] + products[b, b]
            trade = np.clip(np.rint(-slope / np.maximum(curvature, 1e-14)), -steps[a], steps[b])
            steps[a] += trade
            steps[b] -= trade
        return Influences(now.bones, steps.T / total)

    def _improve(self, paths: Paths, now: Influences, limit: int) -> Influences:
        agreements = self._agreements(paths)
        errors, gains = self._gains(paths, now, agreements)
        rows = np.arange(len(errors))[:, None]
        gains[rows, now.bones] = np.where(now.weights > 0, np.inf, gains[rows, now.bones])
        tried = min(limit + _NEWCOMERS, self._count)
        bones = np.argpartition(-gains, tried - 1, axis=1)[:, :tried]
        products = self._products(paths, bones, agreements)
        weights = _sparse_blend(products, limit)
        worse = np.einsum("av,abv,bv->v", weights, products, weights) > errors
        order = np.argsort(-weights.T, axis=1, kind="stable")[:, :limit]
        found = Influences(bones[rows, order], weights.T[rows, order])
        if found.bones.shape == now.bones.shape:
            found.bones[worse], found.weights[worse] = now.bones[worse], now.weights[worse]
        return found

    def _agreements(self, paths: Paths) -> Floats:
        """Return (V, B) the product of each bone's offsets with the vertex's, less half its own."""
        modes = paths.modes.reshape(len(paths.points), -1)
        own: Floats = np.einsum("vk,vk->v", modes, modes)[:, None] / 2
        return _at_points(modes @ self._modes, paths.points) - own

    def _gains(self, paths: Paths, now: Influences, agreements: Floats) -> tuple[Floats, Floats]:
        points, rows = paths.points, np.arange(len(paths.points))[:, None]
        shared = _at_points(skin_matrix(points, *now, self._count) @ self._gram, points)
        shared -= agreements + (agreements[rows, now.bones] * now.weights).sum(1, keepdims=True)
        errors = (shared[rows, now.bones] * now.weights).sum(axis=1, keepdims=True)
        alone = _squares(points) @ self._pairs[:: self._count + 1].T - 2 * agreements
        slope = errors - shared
        curvature = np.maximum(alone - shared + slope, 1e-14)
        share = np.minimum(np.abs(slope) / curvature, 1)
        # A bone that would do harm gets a negative gain, so that the least harmful is tried first.
        return np.maximum(errors[:, 0], 0), share * (2 * slope - np.sign(slope) * share * curvature)

    def _products(self, paths: Paths, bones: Ints, agreements: Floats) -> Floats:
        """Return E (N, N, V) for each vertex's bones (V, N)."""
        own, squares = np.take_along_axis(agreements, bones, 1).T, _squares(paths.points)
        products = np.empty((len(own), *own.shape))
        for a, b in zip(*np.triu_indices(len(own)), strict=True):
            pairs = self._pairs.take(bones[:, a] * self._count + bones[:, b], axis=0)
            products[a, b] = products[b, a] = (
                np.einsum("vq,vq->v", pairs, squares) - own[a] - own[b]
            )
        return products


def _at_points(rows: Floats, points: Floats) -> Floats:
    values: Floats = np.einsum("vjb,vj->vb", rows.reshape(len(points), 4, -1), points)
    return values


def _squares(points: Floats) -> Floats:
    return np.ascontiguousarray(points[:, _ROWS] * points[:, _COLUMNS])


def _sparse_blend(products: Floats, limit: int) -> Floats:
    """Return convex weights (N, V) with at most `limit` above zero, by backward elimination."""
    size, vertices = len(products), np.arange(products.shape[2])
    diagonal = np.arange(size)
    inverse = products.copy()
    inverse[diagonal, diagonal] = np.abs(inverse[diagonal, diagonal]) * (1 + 1e-7) + 1e-12
    for pivot in range(size):  # Gauss-Jordan, across all vertices at once
        column, scale = inverse[:, pivot].copy(), 1 / inverse[pivot, pivot]
        inverse[:, pivot], inverse[pivot, pivot], column[pivot] = 0, 1, 0
        inverse[pivot] *= scale
        inverse -= column[:, None] * inverse[pivot]
    kept = np.ones(products.shape[1:], bool)
    blend = np.zeros(kept.shape)
    for left in range(size, 0, -1):
        shares = inverse.sum(axis=1) * kept
        # Drop the most negative weight, or else the one that would be missed least.
        worth = shares / np.sqrt(np.maximum(inverse[diagonal, diagonal], 1e-100))
        dropped = np.where(kept, worth, np.inf).argmin(axis=0)
        if left <= limit:
            done = (shares >= 0).all(axis=0) | (left == 1)
            blend[:, vertices[done]] = (np.abs(shares) + 1e-200 * kept)[:, done]
            vertices, dropped = vertices[~done], dropped[~done]
            inverse, kept = inverse[:, :, ~done], kept[:, ~done]
        each = np.arange(len(vertices))
        column = inverse[:, dropped, each]
        inverse -= column[:, None] * (column / np.maximum(column[dropped, each], 1e-100))
        kept[dropped, each] = False
    weights: Floats = blend / blend.sum(axis=0)
    return weights
