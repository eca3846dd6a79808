"""Find the table that gives a rig's rules."""

from collections.abc import Mapping, Sequence

import numpy as np

from .face_rig import Control
from .rules import Ramp, ShapeRule
from .table import MAX_INPUTS, Combination, InBetween, Input, RigTable, table_rules

_TOLERANCE = 5e-3  # of shape weight; a little above that of rules read from drivers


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
    corners = np.array(ramp.values)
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
