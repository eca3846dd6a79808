"""The few shapes that best play a rig's poses: PCA, reweighted toward the worst vertex.

With deltas D (S, 3V) and poses' shape weights w, it minimizes the weighted sum of
|w D - w matrix mix D|^2. All but the Gram matrix of D is done in the S dimensions of the shapes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, qr

from ...arrays import Floats, Ints
from ...progress import Progress, Steps

_BLOCK = 2048  # vertices at a time
_NOISE = 1e-13  # components with less than this share of the first one's variance are rounding
_FLOOR = 1e-4  # every shape counts a little, so that one that no pose uses is not lost
_WATCHED = 800  # vertices at which the worst error is followed
_ROUNDS = 4
_THINNING = 0.05  # the map drops terms until a shape's squared error has grown by this share
_MOST_TERMS = 96
_TAIL = 0.9  # the quantile of errors above which a pose or a vertex gains weight


class Factors(NamedTuple):
    """Compressed deltas are `mix @ deltas`, and their weights `shape weights @ matrix`."""

    matrix: Floats  # (S, N)
    mix: Floats  # (N, S)

    def first(self, count: int) -> "Factors":
        return Factors(self.matrix[:, :count], self.mix[:count])

    def lost(self, weights: Floats) -> Floats:
        """Return the shape weights (P, S) that make up each pose's error."""
        return (weights - weights @ self.matrix @ self.mix).astype(np.float32)


def moving_blocks(deltas: Floats) -> Iterator[tuple[Ints, Floats]]:
    """Yield vertices that some shape moves, with their deltas (S, n, 3)."""
    for start in range(0, deltas.shape[1], _BLOCK):
        block = deltas[:, start : start + _BLOCK]
        moving = np.flatnonzero(block.any(axis=0).any(axis=1))
        if len(moving):
            yield start + moving, np.take(block, moving, axis=1)


def distances(weights: Floats, deltas: Floats) -> Floats:
    """Return how far shape weights (P, S) move each vertex (P, V)."""
    motion = np.tensordot(weights, deltas, axes=1)
    lengths: Floats = np.sqrt(np.einsum("pvk,pvk->pv", motion, motion))
    return lengths


def gram_steps(deltas: Floats) -> Steps[Floats]:
    gram = np.zeros((len(deltas), len(deltas)))
    for vertices, block in moving_blocks(deltas):
        yield Progress(vertices[0] / deltas.shape[1], "Comparing shapes")
        flat = block.reshape(len(block), -1).astype(np.float64)
        gram += flat @ flat.T
    return gram


def principal_factors(gram: Floats, weights: Floats, importance: Floats) -> Factors:
    """Return every component, the largest first, for poses' shape weights (P, S)."""
    scaled = weights * np.sqrt(importance / importance.sum())[:, None]
    moments = scaled.T @ scaled
    floor = max(_FLOOR * float(np.median(moments.diagonal())), 1e-13 * moments.trace(), 1e-30)
    root = np.linalg.cholesky(moments + floor * np.eye(len(gram)))
    variances, vectors = eigh(root.T @ gram @ root, driver="evd")
    kept = np.flatnonzero(variances > _NOISE * variances[-1])[::-1]
    mix = (root @ vectors[:, kept] / np.sqrt(variances[kept])).T
    return Factors(gram @ mix.T, mix)


def watched_vertices(deltas: Floats, lost: Floats) -> Ints:
    """Return vertices at which poses' errors (P, S) peak, and others drawn by their error."""
    lost = lost[:: max(len(lost) // 100, 1)]
    errors = np.zeros((len(lost), deltas.shape[1]), np.float32)
    for vertices, block in moving_blocks(deltas):
        errors[:, vertices] = distances(lost, block)
    odds = np.square(errors.max(axis=0), dtype=float)
    draws = odds / np.random.default_rng(0).exponential(size=len(odds))
    return np.union1d(errors.argmax(axis=1), np.argsort(draws)[-_WATCHED:])


def reweighted_steps(
    deltas: Floats, gram: Floats, weights: Floats, importance: Floats, strict: Floats, count: int
) -> Steps[Factors]:
    """Return components whose first `count` trade a little mean error for a lower worst one.

    `strict` (P,) scales each pose's error before it is compared with the others'.
    """
    factors = principal_factors(gram, weights, importance)
    if count >= len(factors.mix):
        return factors
    watched = np.take(deltas, watched_vertices(deltas, factors.first(count).lost(weights)), axis=1)
    flat = watched.reshape(len(watched), -1)
    stress, metric = np.ones(watched.shape[1]), gram
    for number in range(_ROUNDS):
        yield Progress(number / _ROUNDS, "Lowering the worst error")
        errors = distances(factors.first(count).lost(weights), watched) * strict[:, None]
        importance = importance * _gain(errors.max(axis=1))
        stress *= _gain(np.sqrt(np.sqrt(np.square(np.square(errors)).mean(axis=0))), 0.5)
        stressed = (flat * np.sqrt(np.repeat(stress - 1, 3))).astype(np.float64)
        metric = gram + stressed @ stressed.T
        factors = principal_factors(metric, weights, importance)
    return factors


def localized(factors: Factors, gram: Floats) -> Factors:
    """Return the same subspace, with each new shape as near as can be to one of the rig's own.

    Principal components move the whole face and all have a weight in every pose. These stay
    local and look like poses, and their weights are of the size of a slider's. Each original
    shape then needs only some of them.
    """
    count = len(factors.mix)
    sizes = np.sqrt(np.maximum(gram.diagonal(), 0))
    # Halfway between the largest shapes and the most distinct ones keeps the entries small.
    rows = factors.matrix / np.sqrt(sizes + 1e-6 * sizes.max())[:, None]
    pivots = np.sort(qr(rows.T, mode="r", pivoting=True)[1][:count])
    chosen = factors.matrix[pivots]
    matrix, products = np.linalg.solve(chosen.T, factors.matrix.T).T, chosen @ chosen.T
    missed = np.eye(len(gram)) - factors.matrix @ factors.mix
    allowed = _THINNING * np.einsum("st,st->s", missed @ gram, missed)
    for shape in np.setdiff1d(np.arange(len(gram)), pivots):
        matrix[shape] = _thinned(matrix[shape], products, allowed[shape])
    return Factors(matrix, chosen @ factors.mix)


def _thinned(gains: Floats, products: Floats, allowed: float) -> Floats:
    """Return gains with few terms that differ from these by `allowed`, a squared distance.

    Terms are picked greedily, by a pivoted Cholesky factorization of the shapes' `products`.
    """
    pull, left = products @ gains, products.diagonal().copy()
    floor, missing = 1e-9 * left, gains @ pull
    rows = np.empty((min(len(gains), _MOST_TERMS), len(gains)))
    picked: list[int] = []
    for step, row in enumerate(rows):
        if missing <= allowed:
            thin = np.zeros_like(gains)
            among = products[picked]
            thin[picked] = np.linalg.solve(among[:, picked], among @ gains)
            return thin
        best = int(np.argmax(pull * pull / np.maximum(left, floor) * (left > floor)))
        if left[best] <= floor[best]:
            break
        size = left[best] ** 0.5
        row[:] = (products[best] - rows[:step, best] @ rows[:step]) / size
        share = pull[best] / size
        pull, left, missing = pull - share * row, left - row * row, missing - share**2
        picked.append(best)
    return gains


def _gain(errors: Floats, tail: float = _TAIL) -> Floats:
    usual = max(float(np.quantile(errors, tail)), 1e-12)
    gain: Floats = np.clip(np.square(errors.astype(float) / usual), 1, 4)
    return gain
