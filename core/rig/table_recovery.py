"""Find the table that gives a rig's rules."""

from collections.abc import Mapping, Sequence

import numpy as np

from .face_rig import Control
from .rule_fitting import Weight, fit_rule
from .rules import Ramp, ShapeRule, shape_weights
from .table import MAX_INPUTS, Combination, InBetween, Input, RigTable, table_rules

_TOLERANCE = 5e-3  # of shape weight; a little above that of rules read from drivers


def recover_rule(
    weight: Weight, inputs: Sequence[int], controls: Sequence[Control]
) -> ShapeRule | None:
    """Return the one rule that gives the weight, a function of these controls, if there is one."""
    lows, highs = np.array([(controls[i].minimum, controls[i].maximum) for i in inputs]).T
    probes = np.random.default_rng(0).uniform(lows, highs, (256, len(inputs)))
    probes[128:] = highs - (highs - probes[128:]) / 20  # where a long product is not tiny
    expected, values = weight(probes), np.zeros((len(probes), len(controls)))
    values[:, inputs] = probes

    def fits(rule: ShapeRule) -> bool:
        return bool(np.abs(shape_weights([rule], values)[:, 0] - expected).max() <= _TOLERANCE)

    plain = tuple(map(Ramp, inputs))
    if found := next(filter(fits, (ShapeRule(plain), ShapeRule(plain, "minimum"))), None):
        return found
    terms = fit_rule(weight, inputs, lows, highs)
    if not terms or terms[1:]:
        return None
    # The fit scales or clips a plain input whose range is not 0 to 1.
    gain, rule = terms[0]
    unscaled = tuple(r if _is_a_peak(r, controls) else Ramp(r.control) for r in rule.ramps)
    as_fitted = [rule] if abs(gain - 1) <= _TOLERANCE else []
    straightened = tuple(Ramp(r.control) if _is_straight(r) else r for r in unscaled)
    options = [ShapeRule(ramps, rule.combine) for ramps in (straightened, unscaled)]
    return next(filter(fits, [*options, *as_fitted]), None)


def _is_straight(ramp: Ramp) -> bool:
    knots, values = np.array(ramp.knots), np.array(ramp.values)
    return not ramp.knots or bool(np.allclose(values * knots[-1], knots * values[-1], atol=1e-5))


def recover_table(controls: Sequence[Control], rules: Mapping[str, ShapeRule]) -> RigTable:
    """Return the table for driven shapes' rules, without those that no table can express."""
    names = {control.name for control in controls}
    rules = {
        shape: rule
        for shape, rule in rules.items()
        if shape not in names
        and len({ramp.control for ramp in rule.ramps}) == len(rule.ramps) <= MAX_INPUTS
        and all(not ramp.knots or _is_a_peak(ramp, controls) for ramp in rule.ramps)
    }
    while True:  # a row that goes was a stop of its neighbors, so they are checked again
        table = _guess(controls, rules)
        made = table_rules(table)
        kept = {s: rule for s, rule in rules.items() if _same_rule(rule, made[s], controls)}
        if len(kept) == len(rules):
            return table
        rules = kept


def _guess(controls: Sequence[Control], rules: Mapping[str, ShapeRule]) -> RigTable:
    between = {
        shape: rule.ramps[0]
        for shape, rule in rules.items()
        if len(rule.ramps) == 1 and not rule.is_plain
    }

    def input_of(ramp: Ramp) -> Input:
        if not ramp.knots:
            return Input(controls[ramp.control].name)
        same = (shape for shape, other in between.items() if _same_ramp(ramp, other, controls))
        shape = next(same, None)
        return (
            Input(shape) if shape else Input(controls[ramp.control].name, _summit(ramp, controls))
        )

    return RigTable(
        tuple(controls),
        tuple(
            InBetween(shape, controls[ramp.control].name, _summit(ramp, controls))
            for shape, ramp in between.items()
        ),
        tuple(
            Combination(shape, tuple(map(input_of, rule.ramps)), rule.combine)
            for shape, rule in rules.items()
            if shape not in between
        ),
    )


def _is_a_peak(ramp: Ramp, controls: Sequence[Control]) -> bool:
    corners = np.array(ramp.values or [0.0])
    is_off_or_full = np.minimum(np.abs(corners), np.abs(corners - 1)) < 10 * _TOLERANCE
    return bool(is_off_or_full.all() and corners.max() > 0.5 and _summit(ramp, controls))


def _summit(ramp: Ramp, controls: Sequence[Control]) -> float:
    """Return the slider value nearest to rest at which the ramp is highest."""
    top, control = max(ramp.values), controls[ramp.control]
    at = min((k for k, v in zip(ramp.knots, ramp.values, strict=True) if v >= top - 1e-6), key=abs)
    return min(max(round(at, 4), control.minimum), control.maximum)


def _same_rule(first: ShapeRule, second: ShapeRule, controls: Sequence[Control]) -> bool:
    ramps = sorted(first.ramps, key=lambda ramp: ramp.control)
    return all(_same_ramp(*pair, controls) for pair in zip(ramps, second.ramps, strict=True))


def _same_ramp(first: Ramp, second: Ramp, controls: Sequence[Control]) -> bool:
    if first.control != second.control:
        return False
    low, high = controls[first.control].minimum, controls[first.control].maximum
    corners = np.clip([low, high, *first.knots, *second.knots], low, high)
    values = np.broadcast_to(corners[:, None], (len(corners), len(controls)))
    return bool(np.abs(first.evaluate(values) - second.evaluate(values)).max() <= _TOLERANCE)
