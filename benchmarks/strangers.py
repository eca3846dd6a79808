"""How close the solve comes to the true pose of simulated strangers, with no clicks."""

import sys

import numpy as np

from ..core.solve.workflow import solve_take
from .reference_data import ict_rig
from .simulated_stranger import simulate_stranger, surface_error
from .timing import at_most

_STRANGERS = 12


def main() -> int:
    """Print the figures; return 1 if any stranger misses the target."""
    rig, met = ict_rig(), []
    for markers in (60, 150):
        errors = []
        for seed in range(_STRANGERS):
            stranger = simulate_stranger(rig, markers, seed)
            solved = solve_take(rig, stranger.take).curves.values
            errors.append(1000 * surface_error(rig, solved, stranger.controls))
        print(f"{markers} markers, surface error in mm:", *(f"{error:.2f}" for error in errors))
        met.append(at_most("median", float(np.median(errors)), 0.35))
        met.append(at_most("worst", max(errors), 0.35))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
