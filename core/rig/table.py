"""The rig table: which shapes are sliders, in-betweens and combinations, and their rules."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from ..errors import FacewrightError
from .face_rig import Control, FaceRig
from .rules import Ramp, ShapeRule

MAX_INPUTS = 12


@dataclass(frozen=True)
class InBetween:
    """A correction that is full where its slider is `at`, and gone at the next stop each way."""

    shape: str
    slider: str
    at: float = 0.5


@dataclass(frozen=True)
class Input:
    """A slider's value or an in-between's weight; with `at`, a slider's nearness to that value."""

    name: str
    at: float | None = None


@dataclass(frozen=True)
class Combination:
    """A correction whose weight is the product or the minimum of its inputs."""

    shape: str
    inputs: tuple[Input, ...]
    combine: Literal["product", "minimum"] = "product"


@dataclass(frozen=True)
class RigTable:
    """Shapes that the table does not mention stay as they are."""

    sliders: tuple[Control, ...] = ()
    in_betweens: tuple[InBetween, ...] = ()
    combinations: tuple[Combination, ...] = ()

    @property
    def driven_shapes(self) -> tuple[str, ...]:
        return (*(e.shape for e in self.in_betweens), *(e.shape for e in self.combinations))

    def with_entry(self, entry: InBetween | Combination) -> "RigTable":
        """Return the table with the entry in place of whatever it had under that name."""
        table = self.without({entry.shape})
        if isinstance(entry, InBetween):
            return replace(table, in_betweens=(*table.in_betweens, entry))
        return replace(table, combinations=(*table.combinations, entry))

    def without(self, names: set[str]) -> "RigTable":
        return RigTable(
            tuple(slider for slider in self.sliders if slider.name not in names),
            tuple(entry for entry in self.in_betweens if entry.shape not in names),
            tuple(entry for entry in self.combinations if entry.shape not in names),
        )

    def with_sliders(self, known: Iterable[Control]) -> "RigTable":
        """Return the table with those of a rig's sliders that it leaves out, in the rig's order."""
        sliders = {control.name: control for control in known}
        for shape in self.driven_shapes:
            sliders.pop(shape, None)
        _check_unique(self)
        sliders.update({slider.name: slider for slider in self.sliders})
        return replace(self, sliders=tuple(sliders.values()))

    def summary(self) -> str:
        counts = (
            (len(self.sliders), "slider"),
            (len(self.in_betweens), "in-between"),
            (len(self.combinations), "combination"),
        )
        return ", ".join(f"{count} {what}{'s' * (count != 1)}" for count, what in counts)


def apply_table(rig: FaceRig, table: RigTable) -> FaceRig:
    """Return the rig with the table's sliders and rules. Its shapes stay as they are."""
    table = table.with_sliders(rig.controls)
    check_shapes_exist(table, rig.shape_names, rig.name)
    given = table_rules(table)
    check_sliders_used(table, given.values(), (*rig.shape_names, *rig.control_names), rig.name)
    numbers = {slider.name: number for number, slider in enumerate(table.sliders)}
    # A slider that was a driven shape now moves that shape itself.
    given |= {
        name: ShapeRule((Ramp(number),))
        for name, number in numbers.items()
        if name not in rig.control_names
    }

    def kept(shape: str, rule: ShapeRule) -> ShapeRule:
        names = [rig.controls[ramp.control].name for ramp in rule.ramps]
        if gone := [name for name in names if name not in numbers]:
            raise FacewrightError(
                f"Shape '{shape}' follows '{gone[0]}', which the table makes a driven shape. "
                f"Give '{shape}' a row in the table too."
            )
        ramps = (replace(r, control=numbers[n]) for r, n in zip(rule.ramps, names, strict=True))
        return replace(rule, ramps=tuple(ramps))

    pairs = zip(rig.shape_names, rig.rules, strict=True)
    rules = tuple(given.get(shape) or kept(shape, rule) for shape, rule in pairs)
    return replace(rig, controls=table.sliders, rules=rules)


def check_shapes_exist(table: RigTable, shapes: Iterable[str], owner: str) -> None:
    present = set(shapes)
    if missing := [shape for shape in table.driven_shapes if shape not in present]:
        more = f" (and {len(missing) - 1} more)" if len(missing) > 1 else ""
        raise FacewrightError(
            f"The table drives '{missing[0]}'{more}, but '{owner}' has no such shape. "
            "Correct the name, or remove the row."
        )


def check_sliders_used(
    table: RigTable, rules: Iterable[ShapeRule], present: Iterable[str], owner: str
) -> None:
    """Refuse a new slider that would move nothing, as a misspelled one would."""
    known = {*present, *(table.sliders[r.control].name for rule in rules for r in rule.ramps)}
    if idle := [slider.name for slider in table.sliders if slider.name not in known]:
        raise FacewrightError(
            f"The table's slider '{idle[0]}' is not a shape of '{owner}' and drives none. "
            "Correct the name, or remove the row."
        )


def table_rules(table: RigTable) -> dict[str, ShapeRule]:
    """Return each driven shape's rule, with controls numbered as in `table.sliders`.

    A slider's in-betweens are each other's stops, so each is alone at its own value. The same
    goes for combinations of one set of sliders.
    """
    _check_unique(table)
    for slider in table.sliders:
        low, high = slider.minimum, slider.maximum
        if not (math.isfinite(high - low) and low <= 0 <= high and low < high):
            raise FacewrightError(
                f"Slider '{slider.name}' runs from {low:g} to {high:g}. Give it a range that "
                "includes its rest value of 0."
            )
    numbers = {slider.name: number for number, slider in enumerate(table.sliders)}

    def number_of(shape: str, name: str, at: float | None) -> int:
        if name not in numbers:
            raise FacewrightError(
                f"'{shape}' follows '{name}', which is not a slider. Choose a slider"
                f"{', or an in-between' * (at is None)}."
            )
        slider = table.sliders[numbers[name]]
        if at is not None and not (abs(at) >= 1e-4 and slider.minimum <= at <= slider.maximum):
            raise FacewrightError(
                f"'{shape}' is full where '{name}' is {at:g}. Choose a value other than 0 from "
                f"{slider.minimum:g} to {slider.maximum:g}."
            )
        return numbers[name]

    places = {e.shape: (number_of(e.shape, e.slider, e.at), e.at) for e in table.in_betweens}
    stops: dict[tuple[frozenset[int], int], set[float]] = defaultdict(set)
    for number, at in places.values():
        stops[frozenset([number]), number].add(at)

    def peak(group: frozenset[int], number: int, at: float) -> Ramp:
        return _peak(number, table.sliders[number], at, stops[group, number])

    resolved = []
    for entry in table.combinations:
        inputs = [
            places[each.name]
            if each.name in places and each.at is None
            else (number_of(entry.shape, each.name, each.at), each.at)
            for each in entry.inputs
        ]
        group = frozenset(number for number, _ in inputs)
        if not 0 < len(inputs) <= MAX_INPUTS or len(group) < len(inputs):
            raise FacewrightError(
                f"Combination '{entry.shape}' has {len(inputs)} inputs on {len(group)} sliders. "
                f"Give it 1 to {MAX_INPUTS}, each on a different slider."
            )
        for number, value in inputs:
            stops[group, number].update(() if value is None else [value])
        resolved.append((entry, group, inputs))

    between = {shape: peak(frozenset([n]), n, at) for shape, (n, at) in places.items()}
    rules = {shape: ShapeRule((ramp,)) for shape, ramp in between.items()}
    for entry, group, inputs in resolved:
        ramps = [
            between.get(each.name) or (Ramp(n) if value is None else peak(group, n, value))
            for each, (n, value) in zip(entry.inputs, inputs, strict=True)
        ]
        ramps.sort(key=lambda ramp: ramp.control)
        rules[entry.shape] = ShapeRule(tuple(ramps), entry.combine if ramps[1:] else "product")
    return rules


def _check_unique(table: RigTable) -> None:
    names = Counter([*(slider.name for slider in table.sliders), *table.driven_shapes])
    if "" in names:
        raise FacewrightError("A row of the table has no name. Name it, or remove it.")
    if repeated := [name for name, count in names.items() if count > 1]:
        raise FacewrightError(f"The table lists '{repeated[0]}' twice. Remove one of the rows.")


def _peak(number: int, slider: Control, at: float, others: set[float]) -> Ramp:
    """Return the ramp that is 1 at `at` and 0 at the stops beside it. Past the last it holds."""
    low, high = float(slider.minimum), float(slider.maximum)
    stops = {0.0, max(low, -1.0), min(high, 1.0), *others}
    below = max((stop for stop in stops if stop < at), default=None)
    above = min((stop for stop in stops if stop > at), default=None)
    points = {low: float(below is None), high: float(above is None), 0.0: 0.0, at: 1.0}
    points |= {stop: 0.0 for stop in (below, above) if stop is not None}
    knots, values = zip(*sorted(points.items()), strict=True)
    return Ramp(number) if knots == values else Ramp(number, knots, values)
