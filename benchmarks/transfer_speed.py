"""ICT's 53 shapes onto another ICT identity: one factorization against a sparse solve per shape."""

import sys
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse.linalg import spsolve

from ..core.arrays import Floats
from ..core.transfer.gradients import Factored, GradientMethod
from ..core.transfer.heads import pair_heads
from ..core.transfer.settings import METHODS
from ..core.transfer.workflow import Transfer
from .reference_data import ict_arrays, ict_rig
from .timing import at_least, at_most, time_solvers
from .transfer_measures import by_order


def main() -> int:
    rig, modes = ict_rig(arkit_only=True), ict_arrays()["identity_modes"]
    identity = np.tensordot(np.random.default_rng(0).normal(size=len(modes)), modes, axes=1)
    target = replace(rig.neutral, positions=rig.neutral.positions + 0.01 * identity)
    match = by_order(rig, target.positions)
    heads = pair_heads(rig, target, match)
    method = GradientMethod(heads.pairing)
    matrix = method.system.matrix
    sides = method.sides(heads.from_source.turn(rig.deltas.transpose(1, 0, 2)))

    def per_shape(solve: Callable[[Floats], Floats]) -> Floats:
        return np.stack([solve(side) for side in sides.transpose(1, 0, 2)])

    print(f"{len(rig.deltas)} shapes, {matrix.shape[0]:,} vertices of skin; a frame is a shape")
    once, *others = time_solvers(
        {
            "factored once": lambda: Factored(matrix).solve(sides).transpose(1, 0, 2),
            "spsolve per shape": lambda: per_shape(lambda side: spsolve(matrix, side)),
            "our factorization per shape": lambda: per_shape(
                lambda side: Factored(matrix).solve(side)
            ),
        },
        repeats=1,
    ).values()
    baseline = min(others, key=lambda timed: timed.seconds)
    met = [
        at_least("times faster than the better of those", baseline.seconds / once.seconds, 10),
        at_most("difference in the answers, mm", np.abs(once.answer - baseline.answer).max(), 1e-3),
    ]
    print("With lids, lips and loose parts")
    whole = {"preparing and all shapes": lambda: Transfer(rig, target, match).rig().deltas}
    for name in METHODS:
        prepared = Transfer(rig, target, match, name)
        whole[f"prepared, by {name}"] = lambda t=prepared: t.shapes(rig.deltas)  # type: ignore[misc]
    time_solvers(whole, repeats=1)
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
