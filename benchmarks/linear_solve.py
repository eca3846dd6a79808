"""The slider solve on the ICT head's ARKit shapes, against SciPy's BVLS and DAQP.

Every solver starts from the same simulated marker motion, and its set-up is timed with it.
"""

import sys

import daqp
import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

from ..core.arrays import Floats
from ..core.solve.control_fit import ControlFit
from .marker_problems import MarkerProblem, linear_problem
from .timing import at_least, at_most, time_solvers

_BVLS_EVERY = 10  # it takes no start, so skipping frames costs it nothing


def solve_with_bvls(problem: MarkerProblem, targets: Floats) -> Floats:
    """Return controls from one square bounded least-squares problem for each frame."""
    factor = cholesky(problem.basis @ problem.basis.T + np.diag(problem.ridge))
    reduced = targets @ solve_triangular(factor, problem.basis, trans="T").T
    bounds = problem.bounds
    return np.array([lsq_linear(factor, row, bounds, method="bvls").x for row in reduced])


def solve_with_daqp(problem: MarkerProblem) -> Floats:
    """Return controls from one workspace, which keeps its factors and its last active set."""
    hessian = problem.basis @ problem.basis.T + np.diag(problem.ridge)
    linear = problem.targets @ -problem.basis.T
    lower, upper = problem.bounds
    model = daqp.Model()
    model.setup(hessian, linear[0], np.empty((0, len(hessian))), upper, lower)
    controls = np.empty_like(linear)
    for frame, row in enumerate(linear):
        model.update(f=row)
        controls[frame] = model.solve()[0]
    return controls


def main() -> int:
    """Print the figures; return 1 if a target is missed."""
    problem = linear_problem()
    print(
        f"ICT head: {len(problem.ridge)} controls, {problem.basis.shape[1] // 3} simulated "
        f"markers, {len(problem.targets)} frames"
    )

    def ours() -> Floats:
        fit = ControlFit(problem.basis, problem.rules, problem.ridge)
        return fit.solve(problem.targets, *problem.bounds)

    solvers = {
        "ControlFit": ours,
        "DAQP": lambda: solve_with_daqp(problem),
        "BVLS": lambda: solve_with_bvls(problem, problem.targets[::_BVLS_EVERY]),
    }
    fit, active_set, bvls = time_solvers(solvers, repeats=7).values()
    from_bvls = np.abs(fit.answer[::_BVLS_EVERY] - bvls.answer).max()
    from_daqp = np.abs(fit.answer - active_set.answer).max()
    met = [
        at_least("times as fast as BVLS", fit.rate / bvls.rate, 100),
        at_least("times as fast as DAQP", fit.rate / active_set.rate, 2),
        at_most("largest difference from BVLS", from_bvls, 1e-3),
        at_most("largest difference from DAQP", from_daqp, 1e-3),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
