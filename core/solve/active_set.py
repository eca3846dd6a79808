"""An exact method for the few frames on which the fast iteration is slow."""

import numpy as np

from ..arrays import Floats

_ROUNDING = 1e-12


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
        reduced = np.where(free[:, :, None] & free[:, None, :], hessian, np.eye(size))
        step = -np.linalg.solve(reduced, slope[..., None])[..., 0]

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
