"""The slider solve on a simulated 150-control, 600-shape rig, against SciPy's L-BFGS-B."""

import sys
from dataclasses import replace

import numpy as np
from scipy.linalg.blas import dsymv
from scipy.optimize import Bounds, minimize

from ..core.arrays import Floats, Ints
from ..core.solve.control_fit import ControlFit
from .marker_problems import MarkerProblem, nonlinear_problem
from .timing import at_least, at_most, time_solvers

# The baseline is too slow for the whole take, so it solves runs spread evenly through it.
_RUNS, _RUN_FRAMES = 10, 12


class Objective:
    """One frame's objective and its analytic gradient, vectorized over the rules.

    It knows the simulated rig: plain shapes first, in-betweens at one half, and combinations of
    plain controls.
    """

    def __init__(self, problem: MarkerProblem) -> None:
        self._problem = problem
        self._gram = problem.basis @ problem.basis.T
        count = len(problem.ridge)
        rules = problem.rules
        hats = [index for index, rule in enumerate(rules) if rule.ramps[0].knots]
        self._hats = np.array(hats, int)
        self._hat_controls = np.array([rules[index].ramps[0].control for index in hats], int)
        kinds = sorted({(rule.combine, len(rule.ramps)) for rule in rules if len(rule.ramps) > 1})
        self._groups = []
        for combine, order in kinds:
            shapes = [
                i for i, r in enumerate(rules) if (r.combine, len(r.ramps)) == (combine, order)
            ]
            members = np.array([[ramp.control for ramp in rules[i].ramps] for i in shapes]).T.copy()
            others = np.array([np.delete(members, position, 0) for position in range(order)])
            self._groups.append((combine, np.array(shapes), members, others))
        self._owners = np.concatenate(
            [np.arange(count), self._hat_controls, *(group[2].ravel() for group in self._groups)]
        )

    def __call__(self, x: Floats, linear: Floats, constant: float) -> tuple[float, Floats]:
        weights = np.empty(len(self._gram))
        weights[: len(x)] = x
        from_peak = x[self._hat_controls] - 0.5
        weights[self._hats] = 1 - 2 * np.abs(from_peak)
        partials = []
        for combine, shapes, members, others in self._groups:
            factors = x[members]
            if combine == "product":
                partial = x[others].prod(axis=1)
                weights[shapes] = partial[0] * factors[0]
            else:
                partial = factors.argmin(axis=0) == np.arange(len(factors))[:, None]
                weights[shapes] = factors.min(axis=0)
            partials.append((partial, shapes))
        pull = dsymv(1.0, self._gram.T, weights) - linear
        terms = [pull[: len(x)], np.copysign(2, -from_peak) * pull[self._hats]]
        terms += [(partial * pull[shapes]).ravel() for partial, shapes in partials]
        shrinking = self._problem.ridge * x
        value = (weights @ (pull - linear) + shrinking @ x + constant) / 2
        return value, np.bincount(self._owners, np.concatenate(terms)) + shrinking


def solve_with_lbfgsb(problem: MarkerProblem, runs: Ints, starts: Floats) -> Floats:
    """Return controls for runs of frames, each frame starting from the one before."""
    objective, bounds = Objective(problem), Bounds(*problem.bounds)
    solved = []
    for run, controls in zip(runs, starts, strict=True):
        targets = problem.targets[run].astype(np.float64)
        for linear, target in zip(targets @ problem.basis.T, targets, strict=True):
            arguments = (linear, target @ target)
            controls = minimize(objective, controls, arguments, "L-BFGS-B", True, bounds=bounds).x
            solved.append(controls)
    return np.array(solved)


def main() -> int:
    """Print the figures; return 1 if a target is missed."""
    problem = nonlinear_problem()
    frames = len(problem.targets)
    print(
        f"Simulated rig: {len(problem.ridge)} controls, {len(problem.rules)} shapes, "
        f"{problem.basis.shape[1] // 3} markers, {frames} frames"
    )
    firsts = np.linspace(1, frames - _RUN_FRAMES, _RUNS).astype(int)
    runs = firsts[:, None] + np.arange(_RUN_FRAMES)
    # Untimed, so that every timed frame of the baseline is warm-started.
    starts = solve_with_lbfgsb(problem, firsts[:, None] - 1, np.zeros((_RUNS, len(problem.ridge))))

    def ours() -> Floats:
        fit = ControlFit(problem.basis, problem.rules, problem.ridge)
        return fit.solve(problem.targets, *problem.bounds)

    solvers = {"ControlFit": ours, "L-BFGS-B": lambda: solve_with_lbfgsb(problem, runs, starts)}
    fit, baseline = time_solvers(solvers, repeats=3).values()
    compared = replace(problem, targets=problem.targets[runs.ravel()])
    reached = compared.objective(fit.answer[runs.ravel()])
    reference = compared.objective(baseline.answer)
    print(
        f"  mean objective {reached.mean():.4f} against {reference.mean():.4f}; single frames "
        f"differ by {min(reached / reference) - 1:+.1%} to {max(reached / reference) - 1:+.1%}"
    )
    excess = 100 * (reached.sum() / reference.sum() - 1)
    met = [
        at_least("times as fast as L-BFGS-B", fit.rate / baseline.rate, 100),
        at_most("percent above its objective", excess, 1),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
