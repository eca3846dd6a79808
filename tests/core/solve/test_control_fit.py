from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize

from facewright.benchmarks.marker_problems import linear_problem, nonlinear_problem
from facewright.core.errors import FacewrightError
from facewright.core.rig.rules import Ramp, ShapeRule, shape_weights
from facewright.core.solve.control_fit import ControlFit
from facewright.core.solve.rig_model import RigModel

CONTROLS = 5
PLAIN = [ShapeRule((Ramp(control),)) for control in range(CONTROLS)]
POSITIVE, NEGATIVE = Ramp(4, (0, 1), (0, 1)), Ramp(4, (-1, 0), (1, 0))
SIDES = [*PLAIN[:4], ShapeRule((POSITIVE,)), ShapeRule((NEGATIVE,))]


def hat(control, peak=0.5):
    return Ramp(control, (0, peak, 1), (0, 1, 0))


def combination(*ramps, combine="product"):
    return ShapeRule(tuple(Ramp(r) if isinstance(r, int) else r for r in ramps), combine)


# Each is (the main shapes' rules, the correctives' rules).
RIGS = {
    "plain": (PLAIN, []),
    "shuffled and shared": (PLAIN[::-1], [PLAIN[2]]),
    "clamped": ([combination(Ramp(c, (0, 1), (0, 2))) for c in range(4)] + PLAIN[4:], []),
    "on at rest": ([combination(Ramp(0, (0, 1), (1, 0))), *PLAIN[1:]], []),
    "in-betweens": (PLAIN, [combination(hat(0)), combination(hat(0, 0.2)), combination(hat(4))]),
    "two sides": (SIDES, []),
    "products": (PLAIN, [combination(0, 1), combination(1, 2, 4), combination(0, 1, 2, 3)]),
    "square": (PLAIN, [combination(0, 0)]),
    "minimums": (
        PLAIN,
        [combination(0, 4, combine="minimum"), combination(1, 2, 3, combine="minimum")],
    ),
    "combined ramps": (
        SIDES,
        [
            combination(hat(0), 1),
            combination(NEGATIVE, 2),
            combination(Ramp(3, (0, 1), (1, 0)), 1),
            combination(POSITIVE, hat(3, 0.3), combine="minimum"),
            combination(Ramp(4, (-1, -0.5, 0), (0, 1, 0))),
        ],
    ),
}
LOWER, UPPER, RIDGE = np.array([0, 0, 0, 0, -1.0]), np.ones(CONTROLS), np.full(CONTROLS, 1e-5)


@pytest.fixture(params=RIGS)
def rig(request):
    main, correctives = RIGS[request.param]
    basis = np.random.default_rng(0).normal(size=(len(main) + len(correctives), 40))
    basis[len(main) :] *= 0.25
    return basis, main + correctives


def poses(frames=200):
    """Poses that often rest on bounds, knots and ties."""
    random = np.random.default_rng(1)
    controls = random.uniform(LOWER, UPPER, (frames, CONTROLS))
    return np.where(random.random(controls.shape) < 0.5, np.round(controls * 2) / 2, controls)


def noisy_targets(basis, rules):
    clean = shape_weights(rules, poses()) @ basis
    return clean + np.random.default_rng(2).normal(0, 0.3, clean.shape)


def objective(basis, rules, targets, controls, cost):
    residual = shape_weights(rules, controls) @ basis - targets
    return ((residual**2).sum(-1) + controls**2 @ RIDGE) / 2 + (cost * abs(controls)).sum(-1)


def test_predict_follows_the_rules_inside_and_outside_the_limits(rig):
    basis, rules = rig
    controls = np.concatenate([poses(), 3 * poses(1000) - 1])
    predicted = ControlFit(basis, rules, RIDGE).predict(controls)
    assert predicted == pytest.approx(shape_weights(rules, controls) @ basis, abs=1e-4)


@pytest.mark.parametrize("start", [None, 0.5 * poses()], ids=["cold", "warm"])
def test_recovers_known_poses(rig, start):
    basis, rules = rig
    targets = shape_weights(rules, poses()) @ basis
    solved = ControlFit(basis, rules, RIDGE).solve(targets, LOWER, UPPER, start=start)
    assert solved.dtype == np.float32
    errors = np.abs(solved - poses())
    assert np.percentile(errors, 99) < 1e-3
    assert errors.max() < 1e-2  # a kink can leave a second minimum close by


def test_no_nearby_pose_is_better(rig):
    basis, rules = rig
    targets = noisy_targets(basis, rules)
    cost = np.random.default_rng(3).choice([0, 1, 5, 1e15], (len(targets), CONTROLS))
    solved = ControlFit(basis, rules, RIDGE).solve(targets, LOWER, UPPER, cost, tolerance=1e-5)
    assert not solved[cost > 1e6].any()
    reached = objective(basis, rules, targets, solved.astype(float), cost)
    for nudge in np.random.default_rng(4).choice([-2e-4, 0, 0, 0, 2e-4], (150, CONTROLS)):
        nearby = np.clip(solved + nudge, LOWER, UPPER)
        assert (objective(basis, rules, targets, nearby, cost) > reached - 3e-5).all()


def test_is_as_good_as_scipy_started_from_the_truth(rig):
    basis, rules = rig
    targets = noisy_targets(basis, rules)[:8]
    solved = ControlFit(basis, rules, RIDGE).solve(targets, LOWER, UPPER)
    limits = np.transpose([LOWER, UPPER])
    theirs = [
        minimize(lambda x, y=target: objective(basis, rules, y, x, 0), truth, bounds=limits).fun
        for target, truth in zip(targets, poses(), strict=False)
    ]
    assert objective(basis, rules, targets, solved, 0).sum() < 1.005 * sum(theirs)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_units_do_not_matter(rig, unit):
    basis, rules = rig
    targets, cost = noisy_targets(basis, rules), np.ones(CONTROLS)
    expected = ControlFit(basis, rules, RIDGE).solve(targets, LOWER, UPPER, cost)
    fit = ControlFit(basis * unit, rules, RIDGE * unit**2)
    solved = fit.solve(targets * unit, LOWER, UPPER, cost * unit**2)
    assert solved == pytest.approx(expected, abs=2e-3)


def test_supplied_controls_are_kept_exactly_even_past_their_knots(rig):
    basis, rules = rig
    truth = poses(1000)
    truth[:, [0, 4]] *= 1.3
    lower, upper = np.tile(LOWER, (1000, 1)), np.tile(UPPER, (1000, 1))
    lower[:, [0, 4]] = upper[:, [0, 4]] = truth[:, [0, 4]]
    solved = ControlFit(basis, rules, RIDGE).solve(
        shape_weights(rules, truth) @ basis, lower, upper
    )
    assert np.array_equal(solved[:, [0, 4]], truth[:, [0, 4]].astype(np.float32))
    assert solved == pytest.approx(truth, abs=2e-3)


def test_invisible_and_unused_controls_stay_at_rest(rig):
    basis, rules = rig
    basis = basis * [[all(ramp.control != 2 for ramp in rule.ramps)] for rule in rules]
    fit = ControlFit(basis, rules, np.full(CONTROLS + 1, 1e-3))
    solved = fit.solve(noisy_targets(basis, rules), np.append(LOWER, -1), np.append(UPPER, 1))
    assert not solved[:, [2, CONTROLS]].any()


def test_no_frames_and_gaps(rig):
    fit = ControlFit(*rig, RIDGE)
    assert fit.solve(np.zeros((0, 40)), LOWER, UPPER).shape == (0, CONTROLS)
    with pytest.raises(FacewrightError, match="missing samples"):
        fit.solve(np.full((1, 40), np.nan), LOWER, UPPER)


def test_a_widened_limit_does_not_take_a_control_past_its_last_knot():
    fit = ControlFit(np.eye(6), SIDES, RIDGE)
    solved = fit.solve(np.array([[1.5, 0, 0, 0, 0, 1.5]]), 2 * LOWER, 2 * UPPER)
    assert solved[0] == pytest.approx([1.5, 0, 0, 0, -1], abs=1e-3)


def test_the_best_fit_can_lie_on_a_minimums_tie():
    rules = [*PLAIN[:2], combination(0, 1, combine="minimum")]
    fit = ControlFit(np.eye(3), rules, RIDGE[:2])
    solved = fit.solve(np.array([[0.4, 0.5, 0.9]]), LOWER[:2], UPPER[:2])
    assert solved[0] == pytest.approx([0.6, 0.6], abs=2e-3)


def test_linear_basis_is_the_effect_per_unit_on_the_stronger_side():
    rules = [*SIDES, combination(hat(0)), combination(0, 1)]
    basis = np.diag([1.0, 1, 1, 1, 1, 2, 1, 1])
    expected = np.vstack([basis[:4], -basis[5]])
    assert ControlFit(basis, rules, RIDGE).linear_basis == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", ["products", "square", "minimums", "combined ramps"])
def test_the_combinations_gradient_matches_finite_differences(name):
    rules = RIGS[name][0] + RIGS[name][1]
    model = RigModel(np.eye(len(rules)), rules, CONTROLS)
    combinations, random = model.combinations, np.random.default_rng(5)
    pull = random.uniform(0.5, 1, (len(combinations.shapes), 1))

    def total(fills):
        weights = np.empty_like(pull)
        combinations.weights(combinations.factors(fills[:, None]), weights)
        return (weights * pull).sum()

    fills = random.uniform(0.1, 0.4, len(model.segments.variable))
    shares = np.zeros((combinations.minimum_factors, 1))
    partials = combinations.partials(combinations.factors(fills[:, None]), pull, shares, pull)
    gradient = combinations.gradient(partials, pull)[:, 0]
    assert gradient == pytest.approx(approx_fprime(fills, total), abs=1e-5)


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("markers", [35, 150])
def test_real_shapes_meet_the_tolerance_at_a_small_ridge(markers):
    problem = linear_problem(markers)
    fit = ControlFit(problem.basis, problem.rules, problem.ridge / 10)
    solved = fit.solve(problem.targets, *problem.bounds)
    precise = fit.solve(problem.targets, *problem.bounds, tolerance=1e-7)
    assert np.abs(solved - precise).max() < 1e-3


@pytest.mark.usefixtures("data")
def test_smooth_motion_with_a_poor_fit_gives_smooth_curves():
    problem = nonlinear_problem(53, in_betweens=0, minimums=0, products=15, markers=35)
    blend = np.linspace(0, 1, 1500)[:, None]
    targets = (1 - blend) * problem.targets[700] + blend * problem.targets[2100]
    targets += np.random.default_rng(6).normal(0, 1, targets.shape[1])
    solved = ControlFit(problem.basis, problem.rules, problem.ridge).solve(targets, *problem.bounds)
    assert np.ptp(solved, axis=0).max() > 0.3
    assert np.abs(np.diff(solved, 2, axis=0)).max() < 3e-3


@pytest.mark.usefixtures("data")
def test_hundreds_of_correctives_come_within_a_percent_of_a_long_solve():
    problem = nonlinear_problem()
    problem = replace(problem, targets=problem.targets[::130])
    fit = ControlFit(problem.basis, problem.rules, problem.ridge)
    solved = fit.solve(problem.targets, *problem.bounds)
    precise = fit.solve(problem.targets, *problem.bounds, start=solved, tolerance=1e-6)
    assert problem.objective(solved).sum() < 1.01 * problem.objective(precise).sum()
