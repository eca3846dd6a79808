"""Offsets over time as a few shapes and their weights, without holding the take whole."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..geometry.rigid import squared_lengths

MOST_SHAPES = 500
_MOST_KEYS = 4_000_000
_MOST_BYTES = 300_000_000  # of shapes
_BLOCK = 64  # frames


@dataclass(frozen=True, eq=False)
class OffsetLayer:
    """The offsets of a frame are its weights times the shapes."""

    shapes: Floats  # (K, N, 3)
    weights: Floats  # (F, K)
    error: float  # meters: no point of any frame is farther from what was given

    def offsets(self, frames: slice = slice(None)) -> Floats:
        return np.tensordot(self.weights[frames], self.shapes, axes=1)

    def within_unit_range(self) -> "OffsetLayer":
        """Return it with weights from 0 to 1, as exported files need, and a constant shape."""
        if not len(self.shapes):
            return self
        low, spans = self.weights.min(axis=0), np.ptp(self.weights, axis=0)
        moving = spans > 0
        constant = np.tensordot(low, self.shapes, axes=1)[None]
        shapes = np.concatenate([constant, self.shapes[moving] * spans[moving, None, None]])
        weights = (self.weights - low)[:, moving] / spans[moving]
        return OffsetLayer(shapes, np.pad(weights, ((0, 0), (1, 0)), constant_values=1), self.error)


def most_shapes(frame_count: int, vertex_count: int) -> int:
    """Return how many shapes a layer may have, so that its size is bounded."""
    most = min(MOST_SHAPES, _MOST_KEYS // frame_count, _MOST_BYTES // (12 * vertex_count))
    if most < 8:
        raise FacewrightError(
            f"{frame_count:,} samples of {vertex_count:,} vertices are too many for a layer. "
            "Use a shorter take or a lighter mesh."
        )
    return most


class Compressor:
    """Takes frames of offsets (n, N, 3) in order, and keeps only the directions that they need."""

    def __init__(self, point_count: int, tolerance: float, most: int) -> None:
        self._tolerance, self._most = tolerance, most
        self._new = tolerance / 3  # what the directions so far miss by more adds to them
        self._basis: Floats = np.zeros((0, 3 * point_count), np.float32)
        self._rows: list[Floats] = []
        self._misses: list[Floats] = []

    def add(self, offsets: Floats) -> None:
        for first in range(0, len(offsets), _BLOCK):
            block = offsets[first : first + _BLOCK]
            self._add(block.reshape(len(block), -1).astype(np.float32))

    def finish(self) -> OffsetLayer:
        """Return the fewest principal shapes that are within the tolerance, or else the most."""
        self._turn()
        rows, misses = self._rows[0], self._misses[0]
        count, most = 0, min(self._most, len(self._basis))
        while True:
            # The frames with the most left over settle the count; all frames then confirm it.
            errors = misses + self._dropped(rows, count) if count or not most else None
            if errors is not None and (errors.max() <= self._tolerance or count == most):
                shapes = self._basis[:count].reshape(count, self._basis.shape[1] // 3, 3)
                return OffsetLayer(shapes, rows[:, :count], float(errors.max()))
            sizes = np.square(rows).sum(axis=1) if errors is None else errors
            worst, low, high = np.argsort(sizes)[-_BLOCK:], count + 1, most
            while low < high:
                middle = (low + high) // 2
                left = misses[worst] + self._dropped(rows[worst], middle)
                low, high = (low, middle) if left.max() <= self._tolerance else (middle + 1, high)
            count = low

    def _add(self, block: Floats) -> None:
        rows = block @ self._basis.T
        left = block - rows @ self._basis
        misses = _farthest(left)
        while misses.max() > self._new:
            sizes, mixes = np.linalg.eigh(np.matmul(left, left.T, dtype=np.float64))
            # Directions far weaker than the first are imprecise, and wait for the next round.
            kept = sizes > max(1e-4 * sizes[-1], self._new**2 / len(block))
            new = (mixes[:, kept] / np.sqrt(sizes[kept])).T.astype(np.float32) @ left
            new -= (new @ self._basis.T) @ self._basis
            shares = left @ new.T
            left -= shares @ new
            self._basis, rows = np.vstack([self._basis, new]), np.hstack([rows, shares])
            before, misses = misses.max(), _farthest(left)
            if misses.max() > 0.99 * before:  # only rounding is left
                break
        self._rows.append(rows)
        self._misses.append(misses)
        if len(self._basis) > self._most + max(self._most // 2, _BLOCK):
            self._turn()
            self._misses[0] += self._dropped(self._rows[0], self._most)
            self._basis, self._rows = self._basis[: self._most], [self._rows[0][:, : self._most]]
            self._new = max(2 * self._new, float(np.median(self._misses[0])))

    def _turn(self) -> None:
        """Make the directions the principal ones, strongest first."""
        count = len(self._basis)
        rows = np.vstack([np.pad(r, ((0, 0), (0, count - r.shape[1]))) for r in self._rows])
        turn = np.linalg.eigh(np.matmul(rows.T, rows, dtype=np.float64))[1][:, ::-1]
        turn = turn.astype(np.float32)
        self._basis, self._rows = turn.T @ self._basis, [rows @ turn]
        self._misses = [np.concatenate(self._misses)]

    def _dropped(self, rows: Floats, count: int) -> Floats:
        """Return how far each frame moves if only this many directions are kept."""
        blocks = (rows[first : first + _BLOCK, count:] for first in range(0, len(rows), _BLOCK))
        return np.concatenate([_farthest(block @ self._basis[count:]) for block in blocks])


def _farthest(rows: Floats) -> Floats:
    lengths: Floats = np.sqrt(squared_lengths(rows.reshape(len(rows), -1, 3)).max(axis=1))
    return lengths
