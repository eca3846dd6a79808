"""A rig's controls cut at their knots, into segments in which every ramp is linear."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..arrays import Floats, Ints
from ..rig.rules import Ramp, ShapeRule


class Segments:
    """The solver's view of the controls.

    Each control is one variable, except that a slider whose two sides are separate shapes has a
    second for its negative side. A variable's range is cut into segments, and a segment's fill is
    the signed distance traveled along it from rest. Any ramp is then its value at rest plus a
    linear function of the fills.
    """

    def __init__(self, rules: Sequence[ShapeRule], control_count: int) -> None:
        cuts: list[set[float]] = [set() for _ in range(control_count)]
        for rule in rules:
            for ramp in rule.ramps:
                cuts[ramp.control].update((0.0, *ramp.knots) if ramp.knots else (-np.inf, np.inf))
        edges = [sorted(cut) if len(cut) > 1 else [-np.inf, np.inf] for cut in cuts]
        # A shape that runs through rest, as a plain one does, ties the two sides together.
        joined = {
            ramp.control
            for ramp, *others in (rule.ramps for rule in rules)
            if not others and (not ramp.knots or min(ramp.values) < 0 < max(ramp.values))
        }
        two_sided = [
            control
            for control, edge in enumerate(edges)
            if control not in joined and edge[0] < 0 < edge[-1] and len(edge) > 2
        ]
        for control in two_sided:
            rest = edges[control].index(0.0)
            edges.append(edges[control][: rest + 1])
            edges[control] = edges[control][rest:]

        counts = np.array([len(edge) - 1 for edge in edges])
        self.control_count = control_count
        self.two_sided = np.array(two_sided, int)  # their negative sides are the last variables
        self.control = np.concatenate([np.arange(control_count), self.two_sided])  # by variable
        self.first = np.cumsum(counts) - counts  # each variable's first segment
        self.variable = np.repeat(np.arange(len(edges)), counts)  # by segment
        self.low, self.high = np.array([pair for edge in edges for pair in pairwise(edge)]).T
        self.lowest, self.highest = self.low[self.first], self.high[self.first + counts - 1]
        self.kinked = np.flatnonzero(counts > 1)
        self._knots = np.full((counts.max() - 1, len(self.kinked), 1), np.inf)
        for row, variable in enumerate(self.kinked):
            self._knots[: counts[variable] - 1, row, 0] = edges[variable][1:-1]

    def slopes(self, ramps: Sequence[Ramp]) -> tuple[Floats, Floats]:
        """Return the ramps' slopes on each segment (R, K) and their values at rest (R,)."""
        controls = np.array([ramp.control for ramp in ramps], int)
        slopes = (controls[:, None] == self.control[self.variable]).astype(float)
        at_rest = np.zeros(len(ramps))
        for row, ramp in enumerate(ramps):
            if ramp.knots:
                own = np.flatnonzero(slopes[row])
                ends = np.array([self.low[own], self.high[own]])
                start, end = np.interp(ends, ramp.knots, ramp.values)
                slopes[row, own] = (end - start) / (ends[1] - ends[0])
                at_rest[row] = np.interp(0.0, ramp.knots, ramp.values)
        return slopes, at_rest

    def secants(self) -> Floats:
        """Return each segment's share (V, K) of its variable's range, to average slopes by."""
        low, high = np.nan_to_num(self.low, neginf=0), np.nan_to_num(self.high, posinf=1)
        lengths = np.maximum(high - low, 0)  # an unlimited control counts from 0 to 1
        shares = (self.variable == np.arange(len(self.control))[:, None]) * (lengths + 1e-12)
        return shares / shares.sum(axis=1, keepdims=True)

    def to_variables(self, controls: Floats) -> Floats:
        """Return the variables (..., V) nearest to control values or bounds (..., C)."""
        dtype = np.result_type(controls, np.float32)
        above = np.maximum(controls[..., self.control], self.lowest.astype(dtype))
        return np.minimum(above, self.highest.astype(dtype), out=above)

    def to_controls(self, variables: Floats) -> Floats:
        """Return control values (F, C) for variables (F, V)."""
        controls = variables[:, : self.control_count].copy()
        controls[:, self.two_sided] += variables[:, self.control_count :]
        return controls

    def fills(self, variables: Floats) -> Floats:
        """Return the fills (K, F) for variables (V, F) that are within their ranges."""
        if not len(self.kinked):
            return variables
        low, high = (ends.astype(variables.dtype)[:, None] for ends in (self.low, self.high))
        fills = variables[self.variable]
        np.minimum(np.maximum(fills, low, out=fills), high, out=fills)
        fills -= np.clip(0, low, high)
        return fills

    def around(self, kinked: Floats) -> tuple[Ints, Ints]:
        """Return the segments just below and above values (len(self.kinked), F)."""
        knots, first = self._knots.astype(kinked.dtype), self.first[self.kinked, None]
        return first + (kinked > knots).sum(axis=0), first + (kinked >= knots).sum(axis=0)
