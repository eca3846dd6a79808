"""The deformer's sums, laid out as matrix products."""

import numpy as np

from ..arrays import Floats, Ints

_NEGLIGIBLE = 3e-8  # meters: what rounding leaves on a part that is rigid or still
_TILE = 1024  # vertices whose frames stay in the cache while they are transposed


class Evaluator:
    """Holds one matrix for each patch of vertices that share their regions."""

    def __init__(self, base: Floats, regions: Ints, masks: Floats, corrections: Floats) -> None:
        corrected = (np.abs(corrections).max(axis=0) > _NEGLIGIBLE).any(axis=1)
        masks = masks * corrected[:, None]
        live = np.flatnonzero(masks.any(axis=1) | base.any(axis=1))
        sets = np.sort(np.where(masks[live] > 0, regions[live] + 1, 0), axis=1)
        keys = sets.astype(np.int64) @ (1 << 16 * np.arange(sets.shape[1], dtype=np.int64))
        order = np.argsort(keys, kind="stable")
        live, sets = live[order], sets[order]
        starts = np.unique(keys[order], return_index=True)[1]
        self._base = np.ascontiguousarray(base[live], np.float32)
        self._rows = np.full(len(base), len(live))  # the extra row stays zero
        self._rows[live] = np.arange(len(live))
        self._patches: list[tuple[slice, Ints, Floats]] = []
        for start, end in zip(starts, [*starts[1:], len(live)], strict=False):
            vertices, used = live[start:end], np.unique(sets[start][sets[start] > 0]) - 1
            shares = ((regions[vertices, :, None] == used) * masks[vertices, :, None]).sum(axis=1)
            matrix = corrections[:, vertices].transpose(1, 2, 0)[:, :, None]
            matrix = matrix * shares[:, None, :, None].astype(np.float32)
            shape = 3 * len(vertices), len(used) * len(corrections)
            self._patches.append((slice(start, end), used, matrix.reshape(shape)))

    def evaluate(self, neutral: Floats, moves: Floats, weights: Floats | None, out: Floats) -> None:
        """Write positions (F, V, 3) for marker moves (F, M, 3) and weights (F, R, E)."""
        frames = len(moves)
        sums = np.empty((len(self._base) + 1, 3 * frames), np.float32)
        sums[-1] = 0
        columns = np.ascontiguousarray(moves.transpose(1, 2, 0), np.float32)
        np.matmul(self._base, columns.reshape(len(columns), -1), out=sums[:-1])
        if weights is not None:
            by_region = np.ascontiguousarray(weights.transpose(1, 2, 0), np.float32)
            for rows, used, matrix in self._patches:
                sums[rows] += (matrix @ by_region[used].reshape(-1, frames)).reshape(-1, 3 * frames)
        flat, rest = out.reshape(frames, -1), neutral.astype(np.float32).ravel()
        for start in range(0, len(self._rows), _TILE):
            tile = sums[self._rows[start : start + _TILE]].reshape(-1, frames)
            span = slice(3 * start, 3 * (start + _TILE))
            np.add(tile.T, rest[span], out=flat[:, span])
