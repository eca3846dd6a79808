"""Many small bounded quadratic problems that share one Hessian."""

import numpy as np

from ..arrays import Floats


class BoxQP:
    """Minimizes `x'Hx / 2 - linear'x + cost'|x|` within bounds, for each row of `linear`."""

    def __init__(self, hessian: Floats) -> None:
        self._scale = np.sqrt(np.diag(np.linalg.inv(hessian)))
        scaled = hessian * np.outer(self._scale, self._scale)
        self._penalty = 2.0
        self._inverse = np.linalg.inv(scaled + self._penalty * np.eye(len(scaled)))

    def solve(
        self,
        linear: Floats,
        lower: Floats,
        upper: Floats,
        cost: Floats | None = None,
        start: Floats | None = None,
        tolerance: float = 1e-3,
    ) -> Floats:
        """Return the minimizers (F, C). Bounds and cost are (C,) or (F, C)."""
        scale, penalty = self._scale, self._penalty
        shrink = 0.0 if cost is None else cost * scale / penalty
        free = (linear * scale) @ self._inverse
        lower, upper = lower / scale, upper / scale
        z = np.zeros_like(free) if start is None else start / scale
        dual = np.zeros_like(free)
        for _ in range(int(-25 * np.log10(tolerance))):
            v = 1.7 * (free + penalty * (z - dual) @ self._inverse) - 0.7 * z + dual
            z = np.clip(v - np.clip(v, -shrink, shrink), lower, upper)
            dual = v - z
        return z * scale
