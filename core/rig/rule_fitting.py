"""Recover shape rules from a weight that can only be sampled, such as a driver's."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from .key_reduction import simplify_polyline
from .rules import Ramp, ShapeRule, shape_weights

FIT_TOLERANCE = 4e-3  # of shape weight
_KNOT_TOLERANCE = 4e-4
_STEPS = 2400  # divisible by 3, 4 and 100, so the usual in-betweens land on the grid
_PROBES = 1024
_CLIMBS = 40
_EQUAL = 1e-6

Weight = Callable[[Floats], Floats]  # input values (N, K) to weights (N,)


class Term(NamedTuple):
    """A rule, and the factor on its shape's delta."""

    gain: float
    rule: ShapeRule


def fit_rule(
    weight: Weight, controls: Sequence[int], lows: Floats, highs: Floats
) -> tuple[Term, ...] | None:
    """Return terms whose sum is the weight within FIT_TOLERANCE, or None if none are found.

    The weight's inputs are `controls`, within their limits `lows` and `highs` (K,).
    It may be a product, minimum, maximum or sum of any continuous functions of one input each.
    """
    grids = [
        np.union1d(np.linspace(low, high, _STEPS + 1).round(12), [0.0])
        for low, high in zip(lows, highs, strict=True)
    ]
    probes = _probes(lows, highs)
    expected = weight(probes)
    if not np.isfinite(expected).all():
        return None
    for terms, through in _candidates(weight, grids, probes, expected):
        # Halfway between grid points is where a jump, or a corner that was missed, shows.
        lines = [_line(through, axis, (g[1:] + g[:-1]) / 2) for axis, g in enumerate(grids)]
        if _agrees(terms, probes, expected) and all(_agrees(terms, x, weight(x)) for x in lines):
            return tuple(Term(gain, _renumbered(rule, controls)) for gain, rule in terms)
    return None


def _probes(lows: Floats, highs: Floats) -> Floats:
    """Return test inputs: all at their maxima first, then a mix of limits, rest and between."""
    random = np.random.default_rng(0)
    size = (_PROBES, len(lows))
    between = random.uniform(lows, highs, size)
    special = np.choose(random.integers(3, size=size), [lows, np.zeros_like(lows), highs])
    return np.vstack([highs, np.where(random.random(size) < 0.3, special, between)])


def _candidates(
    weight: Weight, grids: list[Floats], probes: Floats, values: Floats
) -> Iterator[tuple[list[Term], Floats]]:
    """Yield each form's terms, read along the axes through one point, and that point."""

    def ramps(function: Weight, through: Floats) -> list[Ramp]:
        fitted = [_ramp(axis, g, function(_line(through, axis, g))) for axis, g in enumerate(grids)]
        return [ramp for ramp in fitted if not ramp.knots or np.ptp(ramp.values)] or fitted[:1]

    def negated(inputs: Floats) -> Floats:
        return -weight(inputs)

    if len(grids) == 1:
        yield [Term(1.0, ShapeRule(tuple(ramps(weight, probes[0]))))], probes[0]
        return

    strongest = _climb(lambda x: np.abs(weight(x)), grids, probes[np.argmax(np.abs(values))])
    height = float(weight(strongest[None])[0])
    if abs(height) > _EQUAL:
        factors = ramps(lambda x: weight(x) / height, strongest)
        yield [Term(height, ShapeRule(tuple(factors)))], strongest

    # Where a minimum is highest, no other input holds it down. A maximum is its mirror image.
    for sign, function in ((1.0, weight), (-1.0, negated)):
        top = _climb(function, grids, probes[np.argmax(sign * values)])
        yield [Term(sign, ShapeRule(tuple(ramps(function, top)), "minimum"))], top

    rest = np.zeros(len(grids))
    offset = float(weight(rest[None])[0])
    terms = [Term(1.0, ShapeRule((ramp,))) for ramp in ramps(lambda x: weight(x) - offset, rest)]
    if abs(offset) > _EQUAL:
        terms.append(Term(offset, ShapeRule((Ramp(0, (0.0, 1.0), (1.0, 1.0)),))))
    yield terms, rest


def _climb(function: Weight, grids: list[Floats], start: Floats) -> Floats:
    """Raise the function one input at a time. Each goes to the middle of its highest stretch."""
    point, height = start.copy(), function(start[None])[0]
    for _ in range(_CLIMBS):
        before, trial = height, point.copy()
        for axis, grid in enumerate(grids):
            values = np.nan_to_num(function(_line(trial, axis, grid)), nan=-np.inf)
            best = np.flatnonzero(values == values.max())
            trial[axis], height = grid[best[len(best) // 2]], values.max()
        if height <= before + _EQUAL:
            break
        point = trial
    return point


def _line(through: Floats, axis: int, grid: Floats) -> Floats:
    inputs = np.tile(through, (len(grid), 1))
    inputs[:, axis] = grid
    return inputs


def _ramp(axis: int, grid: Floats, values: Floats) -> Ramp:
    values = np.nan_to_num(values, posinf=0, neginf=0)  # the check then refuses the fit
    if np.abs(values - grid).max() < _EQUAL:
        return Ramp(axis)
    knots = simplify_polyline(grid, values, _KNOT_TOLERANCE, grid == 0)
    return Ramp(axis, tuple(grid[knots].tolist()), tuple((values[knots].round(7) + 0.0).tolist()))


def _agrees(terms: list[Term], inputs: Floats, expected: Floats) -> bool:
    gains, rules = zip(*terms, strict=True)
    return bool(np.abs(shape_weights(rules, inputs) @ gains - expected).max() <= FIT_TOLERANCE)


def _renumbered(rule: ShapeRule, controls: Sequence[int]) -> ShapeRule:
    ramps = tuple(Ramp(controls[ramp.control], ramp.knots, ramp.values) for ramp in rule.ramps)
    return ShapeRule(ramps, rule.combine)
