import numpy as np
import pytest
from scipy.optimize import lsq_linear

from facewright.core.errors import FacewrightError
from facewright.core.solve import box_qp
from facewright.core.solve.box_qp import BoxQP


def problem(seed, size=20, rank=14, ridge=1e-3, frames=30):
    """A badly conditioned Hessian with one invisible variable, and linear terms for it."""
    random = np.random.default_rng(seed)
    basis = random.normal(size=(size, rank)) * random.lognormal(0, 0.7, (size, 1))
    basis[3] = 0
    hessian = basis @ basis.T
    hessian += ridge * np.trace(hessian) / size * np.eye(size)
    targets = random.uniform(-0.8, 1.2, (frames, size)) @ basis
    return hessian, targets @ basis.T, random


def by_scipy(hessian, linear, lower, upper):
    factor = np.linalg.cholesky(hessian)
    reduced = np.linalg.solve(factor, linear.T).T
    return np.array(
        [lsq_linear(factor.T, y, (lower, upper), "bvls", 1e-14, max_iter=999).x for y in reduced]
    )


def test_a_diagonal_problem_is_shrunk_and_clipped():
    linear = np.array([[1.0, -6.0, 0.4, 9.0]])
    solver = BoxQP(np.diag([2.0, 4.0, 1.0, 3.0]))
    solved = solver.solve(linear, np.full(4, -1.0), np.ones(4), np.array([0.5, 3, 0.5, 0]))
    assert solved.dtype == np.float32
    assert solved[0, :2] == pytest.approx([0.25, -0.75], abs=1e-3)
    assert solved[0, 2:].tolist() == [0, 1]


@pytest.mark.parametrize("tolerance", [1e-2, 1e-3, 1e-6])
@pytest.mark.parametrize("ridge", [1e-2, 1e-4, 1e-7])
def test_agrees_with_scipy_to_the_tolerance(ridge, tolerance):
    hessian, linear, random = problem(0, ridge=ridge)
    lower, upper = -random.integers(0, 2, 20) * 0.5, np.ones(20)
    solved = BoxQP(hessian).solve(linear, lower, upper, tolerance=tolerance)
    assert np.abs(solved - by_scipy(hessian, linear, lower, upper)).max() <= tolerance


@pytest.mark.parametrize("sweeps", [1, 20], ids=["exact finish", "iteration"])
@pytest.mark.parametrize("lowest", [0, -1])
@pytest.mark.parametrize("warm", [False, True])
def test_meets_the_optimality_conditions(monkeypatch, sweeps, lowest, warm):
    monkeypatch.setattr(box_qp, "_SWEEPS", sweeps)
    hessian, linear, random = problem(1, frames=1500)
    cost = random.choice([0, 0.1, 3, 1e12, np.inf], linear.shape, p=[0.2, 0.3, 0.3, 0.1, 0.1])
    lower, upper = np.full(linear.shape, lowest, float), np.ones(linear.shape)
    lower[:, 5] = upper[:, 5] = random.uniform(lowest, 1, len(linear))
    lower[:, 6] = 0.25
    start = random.uniform(-2, 2, linear.shape) if warm else None
    x = BoxQP(hessian).solve(linear, lower, upper, cost, start, 1e-6)

    assert np.array_equal(x[:, 5], lower[:, 5].astype(np.float32))
    assert not x[:, 7:][cost[:, 7:] > 1e6].any()
    gradient = x @ hessian - linear
    rising = np.where(x < upper - 1e-7, gradient + np.where(x < 0, -cost, cost), 0)
    falling = np.where(x > lower + 1e-7, -gradient + np.where(x > 0, -cost, cost), 0)
    assert min(rising.min(), falling.min()) > -1e-3


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_do_not_matter(unit):
    hessian, linear, _ = problem(2)
    bounds, cost = (np.zeros(20), np.ones(20)), np.full(20, 0.2)
    expected = BoxQP(hessian).solve(linear, *bounds, cost)
    solved = BoxQP(hessian * unit).solve(linear * unit, *bounds, cost * unit)
    assert solved == pytest.approx(expected, abs=1e-4)


def test_without_bounds_it_is_a_linear_solve():
    hessian, linear, _ = problem(3)
    solved = BoxQP(hessian).solve(linear, np.full(20, -np.inf), np.full(20, np.inf))
    assert solved == pytest.approx(np.linalg.solve(hessian, linear.T).T, abs=1e-3)


@pytest.mark.parametrize("frames", [0, 1, 17])
def test_any_number_of_frames_of_one_variable(frames):
    linear = np.arange(frames, dtype=float)[:, None]
    solved = BoxQP(np.array([[8.0]])).solve(linear, np.zeros(1), np.ones(1))
    assert solved.shape == (frames, 1)
    assert solved == pytest.approx(np.minimum(linear / 8, 1), abs=1e-3)


def test_gaps_are_refused():
    with pytest.raises(FacewrightError, match="missing samples"):
        BoxQP(np.eye(2)).solve(np.array([[0, np.nan]]), np.zeros(2), np.ones(2))
