"""A box-constrained quadratic program with few rows, solved for its Lagrange multipliers."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv

from ...arrays import Floats

_MOST_ROUNDS = 400
_SETTLED = 1e-7  # in the rows' unit


@dataclass(eq=False)
class Program:
    """Minimize `|x - wish|² + sum((x @ effects - target)² / compliance)` with `x` in its box.

    Given multipliers `m`, the best `x` is `clip(wish + effects @ m)`. So Newton's method needs
    only as many unknowns as there are rows, and a compliance near zero is an exact constraint.
    """

    effects: Floats  # (N, R)
    wish: Floats  # (N,)
    lower: Floats  # (N,)
    upper: Floats  # (N,)
    target: Floats  # (R,)
    compliance: Floats  # (R,), positive

    def solve(self, multipliers: Floats) -> tuple[Floats, Floats, Floats]:
        """Return `x`, `x` before clipping, and the multipliers, starting from a guess of those."""
        effects, lower, upper, compliance = self.effects, self.lower, self.upper, self.compliance
        loose = self.wish + effects @ multipliers
        x = np.minimum(np.maximum(loose, lower), upper)
        for _ in range(_MOST_ROUNDS):
            gap = self.target - x @ effects - compliance * multipliers
            if gap @ gap < _SETTLED**2:
                break
            inside = x == loose
            active = effects[inside]
            hessian = active.T @ active
            diagonal = hessian.reshape(-1)[:: len(gap) + 1]
            diagonal *= 1 + 1e-14  # keeps it positive definite despite rounding
            diagonal += compliance
            _, direction, failed = dposv(hessian, gap)
            if failed:
                direction = np.linalg.lstsq(hessian, gap, rcond=None)[0]
            change = effects @ direction
            ahead = loose + change
            reached = np.minimum(np.maximum(ahead, lower), upper)
            # If no variable met or left a bound, the quadratic model was the truth.
            if (reached == np.where(inside, ahead, x)).all():
                return reached, ahead, multipliers + direction
            length = self._best_length(loose, change, gap @ direction, direction**2 @ compliance)
            if not length > 0:
                break
            multipliers = multipliers + length * direction
            loose = loose + length * change
            x = np.minimum(np.maximum(loose, lower), upper)
        return x, loose, multipliers

    def _best_length(self, loose: Floats, change: Floats, slope: float, bend: float) -> float:
        """Return where the dual's slope, which is piecewise linear along the step, reaches zero."""
        change = change + 1e-100
        first, second = (self.lower - loose) / change, (self.upper - loose) / change
        enter, leave = np.maximum(np.minimum(first, second), 0), np.maximum(first, second)
        met = (leave > enter) & (enter < 2)
        squares = change[met] ** 2
        times = np.concatenate([[0.0, 2.0], enter[met], np.minimum(leave[met], 2)])
        order = times.argsort(kind="stable")
        times = times[order]
        bends = np.maximum(np.concatenate([[0.0, 0.0], squares, -squares])[order].cumsum(), 0)
        spent = ((bends[:-1] + bend) * (times[1:] - times[:-1])).cumsum()
        piece = int(spent.searchsorted(slope))
        if piece == len(spent):
            return 2.0
        before = spent[piece - 1] if piece else 0.0
        return float(times[piece] + (slope - before) / (bends[piece] + bend))
