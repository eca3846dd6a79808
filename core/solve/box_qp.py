"""Many small bounded quadratic problems that share one Hessian."""

import numpy as np

from ..arrays import Bools, Floats
from .active_set import solve_exactly
from .frame_blocks import Block, aligned, columns, frame_runs, require_finite, settle
from .splitting import FIRM_TO_SOFT, Box, Penalties, Splitting

_BLOCK_VALUES = 36_000  # enough to pay for numpy's calls, and few enough to stay in the cache
# Penalties, and iterations at each. A cost holds most variables at zero, which takes a firm one.
_WITH_COST = (FIRM_TO_SOFT, 6)
_WITHOUT_COST = (((0.4, 0.7), (0.15, 0.55)), 4)
_WARM_UP = 13  # iterations before the first sweep, since no frame settles sooner from zero
_SWEEPS = 20  # by now one exact solve is cheaper than going on


class BoxQP:
    """Minimizes `x'Hx / 2 - linear'x + cost'|x|` within bounds, for each row of `linear`.

    The Hessian is positive definite and the cost is not negative. Each result is within
    `tolerance` of the minimizer in every variable, and a variable that the cost or a bound holds
    is exactly there. Results are float32.
    """

    def __init__(self, hessian: Floats) -> None:
        self._hessian = np.asarray(hessian, np.float64)
        self._splittings: dict[tuple[float, Penalties], Splitting] = {}

    def solve(
        self,
        linear: Floats,
        lower: Floats,
        upper: Floats,
        cost: Floats | None = None,
        start: Floats | None = None,
        tolerance: float = 1e-3,
        *,
        basis: Floats | None = None,
    ) -> Floats:
        """Return the minimizers (F, C). Bounds, cost and start are (C,) or (F, C).

        With a basis (C, D) the linear term is `linear @ basis.T`. Leaving that product to the
        solver is faster, and safe in float32.
        """
        penalties, iterations = _WITHOUT_COST if cost is None else _WITH_COST
        if (tolerance, penalties) not in self._splittings:
            self._splittings[tolerance, penalties] = Splitting(self._hessian, tolerance, penalties)
        splitting = self._splittings[tolerance, penalties]
        dtype = splitting.dtype
        to_offset = splitting.to_offset
        if basis is not None:
            to_offset = (to_offset @ basis).astype(dtype)
        signed = bool((lower < 0).any())

        def box_of(block: Block) -> Box:
            return Box(block["lower"], block["upper"], block.get("shrink"), signed)

        def begin(run: slice) -> Block:
            terms = linear[run].astype(to_offset.dtype, copy=False)
            offset, state = aligned((2, len(to_offset), len(terms)), dtype)
            np.matmul(to_offset, terms.T, out=offset)
            require_finite(offset)
            block = {
                "offset": offset,
                "state": state,
                "lower": columns(lower, run, dtype),
                "upper": columns(upper, run, dtype),
            }
            if cost is not None:
                block["shrink"] = splitting.shrink(columns(cost, run, np.float64))
            if start is None and cost is None:
                splitting.warm_up(state, offset, box_of(block), _WARM_UP)
            elif start is None:
                state[:] = 0
            else:
                guess = np.maximum(columns(start, run, dtype), block["lower"])
                np.minimum(guess, block["upper"], out=guess)
                state[:] = box_of(block).state_at(guess, splitting.push(guess, offset))
            return block

        def advance(block: Block) -> Bools:
            block["solution"], change = splitting.sweep(
                block["state"], block["offset"], box_of(block), iterations
            )
            return splitting.error_bound(change) <= tolerance

        solution = np.empty((len(linear), len(self._hessian)), np.float32)
        runs = frame_runs(len(linear), max(_BLOCK_VALUES // len(self._hessian), 128))
        for slow in settle(runs, begin, advance, _SWEEPS, solution):
            rows = slow["frame"]
            terms = linear[rows].astype(np.float64)
            solution[rows] = solve_exactly(
                self._hessian,
                terms if basis is None else terms @ basis.T,
                slow["lower"].T,
                slow["upper"].T,
                np.broadcast_to(0.0 if cost is None else cost, solution.shape)[rows],
                slow["solution"].T,
            )
        return solution
