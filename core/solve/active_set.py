"""An exact method for the few frames on which the fast iteration is slow."""

import numpy as np

from ..arrays import Bools, Floats

_ROUNDING = 1e-12
_MATRIX_VALUES = 500_000  # in the systems that are solved at once


def solve_exactly(
    hessian: Floats, linear: Floats, lower: Floats, upper: Floats, cost: Floats, start: Floats
) -> Floats:
    """Return the minimizers of `x'Hx / 2 - linear'x + cost'|x|` within bounds, all (F, C).

    This is a primal active-set method, so each step lowers the objective, and a good start needs
    few.
    """
    frames, size = linear.shape
    cost = np.minimum(cost, 1e100, dtype=np.float64)  # infinity would not cancel
    solution = np.clip(start, lower, upper).astype(np.float64)
    held = (solution == lower) | (solution == upper) | ((solution == 0) & (cost > 0))
    side = np.sign(solution)
    live = np.arange(frames)
    for _ in range(20 * size):
        if not len(live):
            break
        rows = np.arange(len(live))
        x, free = solution[live], ~held[live]
        low, high, price, sign = lower[live], upper[live], cost[live], side[live]

        gradient = x @ hessian - linear[live]
        slope = np.where(free, gradient + np.copysign(price, sign), 0)
        step = -_solve_free(hessian, free, slope)

        # A variable with a cost stops at zero, where its slope changes.
        stop = np.where(step > 0, high, low)
        stop = np.where((price > 0) & (sign * stop < 0), 0, stop)
        reach = np.divide(stop - x, step, out=np.full_like(x, np.inf), where=step != 0)
        length = np.minimum(reach.min(axis=1, keepdims=True), 1)
        stopped = reach <= length
        x = np.where(stopped, stop, np.clip(x + length * step, low, high))
        solution[live] = x
        held[live] |= stopped

        gradient = x @ hessian - linear[live]
        rising = np.where(x < high, -gradient - np.where(x < 0, -price, price), 0)
        falling = np.where(x > low, gradient - np.where(x > 0, -price, price), 0)
        noise = _ROUNDING * (abs(x) @ abs(hessian) + abs(linear[live]))
        gain = np.where(free, 0, np.maximum(rising, falling) - noise)
        best = (gain / np.sqrt(np.diag(hessian))).argmax(axis=1)
        blocked = stopped.any(axis=1)
        release = ~blocked & (gain[rows, best] > 0)
        heading = np.where(x != 0, np.sign(x), np.sign(rising - falling))[rows, best]
        held[live[release], best[release]] = False
        side[live[release], best[release]] = heading[release]
        live = live[blocked | release]
    return solution


def _solve_free(hessian: Floats, free: Bools, sides: Floats) -> Floats:
    """Solve each frame's system (F, C) for its free variables, which on a large rig are few."""
    counts, solved = free.sum(axis=1), np.zeros_like(sides)
    waiting = np.argsort(-counts)[: np.count_nonzero(counts)]
    while len(waiting):
        width = counts[waiting[0]]
        frames, waiting = np.split(waiting, [_MATRIX_VALUES // width**2 + 1])
        rows, picked = frames[:, None], np.argsort(~free[frames], axis=1, kind="stable")[:, :width]
        real = free[rows, picked]  # the others pad the narrower systems
        reduced = hessian[picked[:, :, None], picked[:, None, :]]
        reduced = np.where(real[:, :, None] & real[:, None, :], reduced, np.eye(width))
        solved[rows, picked] = np.linalg.solve(reduced, sides[rows, picked, None])[..., 0]
    return solved
