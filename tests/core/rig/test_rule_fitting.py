import numpy as np
import pytest

from facewright.core.rig.rule_fitting import FIT_TOLERANCE, fit_rule
from facewright.core.rig.rules import Ramp, ShapeRule, shape_weights

LOWS, HIGHS = np.array([0.0, -1.0, 0.0]), np.array([1.0, 1.0, 2.0])


def tent(x, peak):
    return np.interp(x, [0, peak, 1], [0, 1, 0])


def fitted(function):
    return fit_rule(lambda x: function(*x.T), [0, 1, 2], LOWS, HIGHS)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b, c: a * b * c,
        lambda a, b, c: -0.5 * tent(a, 0.371) * np.maximum(-b, 0),
        lambda a, b, c: np.minimum(np.minimum(tent(a, 0.2), tent(b, 0.7)), tent(c, 0.5)),
        lambda a, b, c: np.maximum(a, b),
        lambda a, b, c: 0.2 + a**2 - 0.3 * c,
        lambda a, b, c: np.sin(3 * a) * (1 - b),
    ],
)
def test_fits_agree_on_new_inputs(function):
    gains, rules = zip(*fitted(function), strict=True)
    inputs = np.random.default_rng(5).uniform(LOWS, HIGHS, (5000, 3))
    assert np.abs(shape_weights(rules, inputs) @ gains - function(*inputs.T)).max() < FIT_TOLERANCE


def test_an_in_between_comes_back_with_its_own_knots_and_control():
    terms = fit_rule(lambda x: tent(x[:, 0], 0.25), [7], LOWS[:1], HIGHS[:1])
    assert terms == ((1.0, ShapeRule((Ramp(7, (0, 0.25, 1), (0, 1, 0)),))),)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b, c: np.abs(a - b),
        lambda a, b, c: np.minimum(a + c, 1),
        lambda a, b, c: 1.0 * (a > 0.5),
        lambda a, b, c: np.where(a > 0, a, np.nan),
    ],
)
def test_other_functions_are_refused(function):
    assert fitted(function) is None
