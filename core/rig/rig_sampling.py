"""Learn a rig that can only be posed and looked at, such as one with bones, as shapes and rules.

The model is an adaptive sparse grid. A probe sets a few controls. What the shapes so far fail to
predict there becomes a new shape, weighted by a product of one ramp for each of those controls.
Only such a probe leads to more: halfway along one of its controls (an in-between), or with one
more control that moves the same vertices (a combination).
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..geometry.vectors import length
from .face_rig import Control, FaceRig
from .rules import Ramp, ShapeRule, shape_weights

Poser = Callable[[Floats], Floats]  # control values (C,) to positions (V, 3)

_TOLERANCE = 6e-4  # of the longest stroke: 0.03 mm if that is a jaw's
_NOISE = 2e-6  # of the largest coordinate, in single precision
_DEEPEST = 6  # halvings of a control's range
_MOST_CONTROLS = 4  # in one combination
_PROBES_PER_LEVEL = 1500  # of combinations, the likeliest first
_MOST_BYTES = 1e9  # of sampled combinations
_MOST_COMBINATIONS = 800
_CHECKED_POSES, _CONTROLS_ON = 24, 6


class Match(NamedTuple):
    """The worst vertex's distance from the truth: in the worst pose, and on average. Meters."""

    worst: float
    typical: float


class Shapes(NamedTuple):
    """Shapes with their rules, as in a `FaceRig`; there may be none."""

    names: Sequence[str]
    rules: Sequence[ShapeRule]
    deltas: Sequence[Floats]


class _Stop(NamedTuple):
    """One control's value in a probe. Depth 0 is a limit; each deeper one halves the spacing."""

    control: int
    value: float
    reach: float  # to the nearest shallower stops; 0 at a limit
    depth: int


_Probe = tuple[_Stop, ...]


def sample_shapes(
    pose: Poser,
    controls: Sequence[Control],
    known: Shapes,
    groups: Collection[Sequence[int]] = (),
    combinations: bool = True,
) -> tuple[Floats, Shapes]:
    """Return the neutral (V, 3), and the shapes that `known` lacks to reproduce `pose`.

    `groups` are controls that are thought to interact, wherever they move the mesh.
    """
    grid = _Grid(pose, controls, known)
    grid.refine(groups, combinations)
    count = len(known.rules)
    return grid.neutral, Shapes(grid.names, grid.rules[count:], grid.deltas[count:])


def measure_match(rig: FaceRig, pose: Poser, favored: Sequence[int]) -> Match:
    """Compare the rig with the truth on random poses, each with one of `favored` among those on."""
    random, count = np.random.default_rng(0), len(rig.controls)
    errors = []
    for _ in range(_CHECKED_POSES):
        on = [*random.permutation(count)[: _CONTROLS_ON - 1], random.choice(favored)]
        values = np.where(np.isin(np.arange(count), on), random.uniform(*rig.limits), 0.0)
        errors.append(length(rig.pose(values) - pose(values)).max())
    return Match(float(np.max(errors)), float(np.mean(errors)))


class _Grid:
    def __init__(self, pose: Poser, controls: Sequence[Control], known: Shapes) -> None:
        self._pose, self._controls = pose, controls
        self.names: list[str] = []
        self.rules, self.deltas = list(known.rules), list(known.deltas)
        self._at_rest = shape_weights(known.rules, np.zeros(len(controls)))
        self._rest = pose(np.zeros(len(controls)))
        self.neutral = self._rest.astype(float)
        for shape in np.flatnonzero(self._at_rest):
            self.neutral -= self._at_rest[shape] * known.deltas[shape]
        self._known_of: dict[int, set[int]] = defaultdict(set)
        self._partners: dict[int, set[int]] = defaultdict(set)
        for shape, rule in enumerate(known.rules):
            for ramp in rule.ramps:
                self._known_of[ramp.control].add(shape)
                self._partners[ramp.control].update(other.control for other in rule.ramps)
        self._sampled: dict[frozenset[int], list[int]] = defaultdict(list)
        self._surprising: set[int] = set()  # controls that do more than the known shapes say

        self._travel = np.zeros((len(controls), len(self._rest)), np.float32)
        for control, travel in enumerate(self._travel):
            for stop in self._limits(control):
                moved = length(pose(self._values((stop,))) - self._rest)
                np.maximum(travel, moved, out=travel)
        peaks = self._travel.max(axis=1)
        # One sweeping shape, such as a body's, must not loosen the fit of the face.
        self._stroke = min(peaks.max(), 6 * np.median(peaks[peaks > 0])) if peaks.any() else 0.0
        self._tolerance = max(_TOLERANCE * self._stroke, _NOISE * np.abs(self._rest).max())

    def refine(self, groups: Collection[Sequence[int]], combinations: bool) -> None:
        """Probe in order of level, so that each shape comes after all those that it corrects."""
        waiting: dict[int, dict[_Probe, float]] = defaultdict(dict)

        def plan(probe: _Probe, promise: float) -> None:
            if combinations or len(probe) == 1:
                probes, probe = waiting[self._level(probe)], tuple(sorted(probe))
                probes[probe] = max(probes.get(probe, 0.0), promise)

        for control in range(len(self._controls)):
            for stop in self._limits(control):
                for each in (stop, *self._halves(stop)):
                    plan((each,), np.inf)
        for group in groups:
            stops = [stop for control in group for stop in self._limits(control)[:1]]
            plan(tuple(stops), np.inf)
        room = min(_MOST_COMBINATIONS, _MOST_BYTES // (12 * len(self._rest)))
        while waiting:
            probes = waiting.pop(min(waiting))
            singles = [probe for probe in probes if len(probe) == 1]
            others = sorted((p for p in probes if len(p) > 1), key=probes.__getitem__, reverse=True)
            for probe in (*singles, *others[:_PROBES_PER_LEVEL]):
                if len(probe) > 1 and room <= 0:
                    break
                if (sizes := self._learn(probe)) is not None:
                    room -= len(probe) > 1
                    for following in self._following(probe, sizes):
                        plan(*following)

    def _learn(self, probe: _Probe) -> Floats | None:
        """Add a shape if the probe is mispredicted, and return how far it moves each vertex."""
        values, on = self._values(probe), {stop.control for stop in probe}
        missed = (self._pose(values) - self._rest).astype(np.float32)
        known = sorted(set().union(*(self._known_of[control] for control in on)))
        shapes = known + [s for used, found in self._sampled.items() if used <= on for s in found]
        weights = shape_weights([self.rules[shape] for shape in shapes], values)
        weights[: len(known)] -= self._at_rest[known]
        for row in np.flatnonzero(weights):
            missed -= np.float32(weights[row]) * self.deltas[shapes[row]]
        sizes = length(missed)
        if sizes.max() <= self._tolerance:
            return None
        rule = ShapeRule(tuple(self._ramp(stop) for stop in probe))
        self._sampled[frozenset(on)].append(len(self.rules))
        self.rules.append(rule)
        self.deltas.append(missed / np.float32(shape_weights([rule], values)[0]))
        self.names.append(" + ".join(self._name(stop) for stop in probe))
        if len(probe) == 1:
            self._surprising |= on
        return sizes

    def _following(self, probe: _Probe, sizes: Floats) -> Iterator[tuple[_Probe, float]]:
        """Yield the probes that a new shape calls for, each with a guess at what it will find."""
        for place, stop in enumerate(probe):
            finer = self._halves(stop)
            if self._is_main(stop):  # its ramp runs on through rest, to the other limit
                finer += self._limits(stop.control)[1:]
            for each in finer:
                yield (*probe[:place], each, *probe[place + 1 :]), float(sizes.max()) / 4
        if len(probe) == _MOST_CONTROLS or any(stop.depth for stop in probe):
            return
        on = {stop.control for stop in probe}
        candidates = set(range(len(self._controls)))
        if len(probe) > 1:  # known shapes add up, unless a known rule joins their controls
            candidates = self._surprising.union(*(self._partners[control] for control in on))
        region = np.flatnonzero(sizes > self._tolerance)
        for control in sorted(candidates - on):
            # Turning a shape through an angle changes it by about the product of the two motions.
            promise = (self._travel[control, region] * sizes[region]).max() / self._stroke
            if promise > self._tolerance:
                for stop in self._limits(control):
                    yield (*probe, stop), float(promise)

    def _limits(self, control: int) -> list[_Stop]:
        """Return the control's limits other than zero, the farther one first."""
        ends = self._controls[control].maximum, self._controls[control].minimum
        return [_Stop(control, end, 0.0, 0) for end in sorted(ends, key=abs, reverse=True) if end]

    def _is_main(self, stop: _Stop) -> bool:
        return stop == self._limits(stop.control)[0]

    def _level(self, probe: _Probe) -> int:
        def is_far_side(stop: _Stop) -> bool:
            return stop.value * self._limits(stop.control)[0].value > 0

        return sum(stop.depth + (1 if is_far_side(stop) else 2) for stop in probe)

    def _halves(self, stop: _Stop) -> list[_Stop]:
        if not stop.depth:
            return [_Stop(stop.control, stop.value / 2, abs(stop.value) / 2, 1)]
        half, sides = stop.reach / 2, (-1, 1) if stop.depth < _DEEPEST else ()
        return [_Stop(stop.control, stop.value + s * half, half, stop.depth + 1) for s in sides]

    def _ramp(self, stop: _Stop) -> Ramp:
        control, value, reach, depth = stop
        if depth:
            knots = (round(value + side * reach, 12) + 0.0 for side in (-1, 0, 1))
            return Ramp(control, tuple(knots), (0.0, 1.0, 0.0))
        if self._is_main(stop):
            return Ramp(control)
        knots_and_values = zip(*sorted([(0.0, 0.0), (value, 1.0)]), strict=True)
        return Ramp(control, *knots_and_values)

    def _name(self, stop: _Stop) -> str:
        name = self._controls[stop.control].name
        return name if self._is_main(stop) else f"{name} at {stop.value:.4g}"

    def _values(self, probe: _Probe) -> Floats:
        values = np.zeros(len(self._controls))
        for stop in probe:
            values[stop.control] = stop.value
        return values
