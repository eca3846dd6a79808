"""Skin weights for a bone at each marker: the deformer as an engine's skinning can play it."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.rigid import squared_lengths
from .model import Deformer

INFLUENCES = 8  # bones at a vertex, the skull among them
LEVELS = 4096  # weights are multiples of 1 / LEVELS, so that they sum to exactly 1 in float32
_TRUST = 0.02  # in the interpolation's weights, against the scans
_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Skinning:
    """Bones that only move, so that `position = neutral + weights @ marker offsets`."""

    weights: Floats  # (V, M) float32, none negative; the skull has what a row lacks of 1
    mean_error: float  # meters from the scans, over the vertices that they move
    worst_error: float


def fit_skinning(deformer: Deformer) -> Skinning:
    """Return smooth weights that follow the scans as closely as a few bones can.

    Each round is a ridge regression in which a weight may change in proportion to its size. So a
    bone still fades out smoothly, and never reaches across the lips or lids.
    """
    count = len(deformer.markers)
    live = np.flatnonzero(deformer.base_weights.any(axis=1))
    bones, shares = _strongest(deformer.base_weights[live])
    bones = np.column_stack([bones, np.full(len(live), count)])
    skull = np.maximum(1 - deformer.base_weights[live].sum(axis=1), 0) + 0.01
    shares = np.column_stack([shares, skull])
    shares /= shares.sum(axis=1, keepdims=True)

    moves = (deformer.example_markers - deformer.rest_markers).swapaxes(0, 1).reshape(count, -1)
    moves = np.vstack([moves, np.zeros_like(moves[0])])
    deltas = deformer.scans.deltas.swapaxes(0, 1).reshape(len(deformer.base_weights), -1)
    targets = deltas.copy()
    for members in deformer.parts.members:  # the same weights throughout keep a part rigid
        # A part that turns is best placed by the end that moves most, such as the front teeth.
        travel = np.square(deltas[members], dtype=float).sum(axis=1)
        targets[members] = deltas[members[travel >= np.quantile(travel, 0.7)]].mean(axis=0)
    gram = moves @ moves.T
    gram /= (size := max(float(gram.trace()) / count, 1e-30))
    wanted = np.take_along_axis(targets[live] @ moves.T, bones, axis=1) / size
    local = gram[bones[:, :, None], bones[:, None]]
    for _ in range(_ROUNDS):
        system = shares[..., None] * local + _TRUST * np.eye(bones.shape[1])
        left = wanted - np.einsum("vij,vj->vi", local, shares)
        solved = np.linalg.solve(system, np.stack([shares * left, shares], axis=2))
        step, even = solved[..., 0], solved[..., 1]
        step -= even * (step.sum(axis=1) / even.sum(axis=1))[:, None]  # keeps the sum
        shares = np.maximum(shares + step, 0.1 * shares)
        shares /= shares.sum(axis=1, keepdims=True)

    levels = np.diff(np.round(LEVELS * shares.cumsum(axis=1)), axis=1, prepend=0)
    weights = np.zeros(deformer.base_weights.shape, np.float32)
    weights[live[:, None], bones[:, :-1]] = levels[:, :-1] / LEVELS
    by_scan = (len(weights), -1, 3)
    moving = squared_lengths(deltas.reshape(by_scan)).max(axis=1) > 1e-4**2
    misses = (deltas - weights @ moves[:-1].astype(np.float32)).reshape(by_scan)
    errors = np.sqrt(squared_lengths(misses))
    mean = errors[moving].mean() if moving.any() else 0.0
    return Skinning(weights, float(mean), float(errors.max()))


def pull_weights(deformer: Deformer) -> tuple[Floats, Floats]:
    """Return falloffs (V, M) and a matrix (M, M) whose product is 1 at one marker, 0 at others."""
    base = deformer.base_weights
    bones, shares = _strongest(base)
    totals = np.clip(base.sum(axis=1, keepdims=True), 0, 1)
    shares *= totals / np.maximum(shares.sum(axis=1, keepdims=True), 1e-9)
    falloffs = np.zeros_like(base)
    np.put_along_axis(falloffs, bones, shares, axis=1)
    solid = deformer.parts.of_vertex >= 0
    marked = deformer.parts.of_vertex[deformer.markers.triangles]
    falloffs[solid & ~np.isin(deformer.parts.of_vertex, marked)] = 0
    # Two markers at one place cannot both be met, and share the miss.
    return falloffs, np.linalg.pinv(deformer.markers.sample(falloffs).astype(float), rcond=1e-3)


def _strongest(base: Floats) -> tuple[Ints, Floats]:
    """Return each row's largest weights, less the next, so that none enters with a jump."""
    padded = np.column_stack([np.maximum(base, 0), np.zeros(len(base), base.dtype)])
    count = min(INFLUENCES - 1, base.shape[1])
    order = np.argsort(-padded, axis=1, kind="stable")[:, : count + 1]
    largest = np.take_along_axis(padded, order, axis=1).astype(float)
    return order[:, :-1], largest[:, :-1] - largest[:, -1:]
