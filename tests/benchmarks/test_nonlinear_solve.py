import numpy as np
import pytest
from scipy.optimize import approx_fprime

from facewright.benchmarks.marker_problems import nonlinear_problem


@pytest.mark.usefixtures("data")
def test_the_baseline_has_the_rigs_objective_and_its_true_gradient():
    pytest.importorskip("threadpoolctl")
    from facewright.benchmarks.nonlinear_solve import Objective

    problem = nonlinear_problem(60, in_betweens=5, minimums=10, products=30, markers=40)
    target = problem.targets[0].astype(float)
    controls = np.random.default_rng(0).uniform(0, 1, 60)
    value, gradient = Objective(problem)(controls, problem.basis @ target, target @ target)
    assert value == pytest.approx(problem.objective(controls[None])[0])
    differences = approx_fprime(controls, lambda x: problem.objective(x[None])[0])
    assert gradient == pytest.approx(differences, abs=1e-2)
