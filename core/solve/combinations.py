"""Weights and gradients of combination shapes, for a block of frames at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy import sparse

from ..arrays import Floats
from ..rig.rules import Ramp, ShapeRule
from .segments import Segments

_SHARPEST = 1e6  # ramps of a minimum that differ by its inverse count as tied


@dataclass(frozen=True)
class _Group:
    """Combinations of one kind and order, whose factors are stored one position after another."""

    is_minimum: bool
    order: int
    shapes: slice
    factors: slice

    def of(self, factors: Floats) -> Floats:
        """Return a view (order, shapes, F) of this group's rows."""
        return factors[self.factors].reshape(self.order, self.shapes.stop - self.shapes.start, -1)


class Combinations:
    """The rules with two or more ramps. `shapes` gives their indices in the order used here."""

    def __init__(self, rules: Sequence[ShapeRule], segments: Segments) -> None:
        def kind(shape: int) -> tuple[bool, int]:
            return rules[shape].combine != "minimum", len(rules[shape].ramps)

        self.shapes = sorted((i for i, rule in enumerate(rules) if len(rule.ramps) > 1), key=kind)
        self._groups: list[_Group] = []
        ramps: list[Ramp] = []
        owners: list[int] = []
        first = 0
        self.minimum_factors = 0  # these come first
        for (is_product, order), group in groupby(self.shapes, kind):
            members = [rules[shape] for shape in group]
            shapes = slice(first, first + len(members))
            factors = slice(len(ramps), len(ramps) + order * len(members))
            self._groups.append(_Group(not is_product, order, shapes, factors))
            ramps += [rule.ramps[position] for position in range(order) for rule in members]
            owners += [*range(shapes.start, shapes.stop)] * order
            first = shapes.stop
            if not is_product:
                self.minimum_factors = factors.stop
        self.owners = np.array(owners, int)  # each factor's combination
        slopes, at_rest = segments.slopes(ramps)
        self._at_rest = at_rest.astype(np.float32)[:, None] if at_rest.any() else None
        self.slopes = sparse.csr_array(slopes.astype(np.float32))  # (factors, K)
        self._to_fills = self.slopes.T.tocsr()

    def factors(self, fills: Floats) -> Floats:
        """Return the value of every combination's every ramp, for fills (K, F)."""
        factors = self.slopes @ fills
        if self._at_rest is not None:
            factors += self._at_rest
        return factors

    def weights(self, factors: Floats, out: Floats) -> None:
        """Write the combinations' weights to `out` (shapes, F)."""
        for group in self._groups:
            combine = np.minimum if group.is_minimum else np.multiply
            first, *others = group.of(factors)
            for other in others:
                first = combine(first, other, out=out[group.shapes])

    def partials(self, factors: Floats, pull: Floats, shares: Floats, stiffness: Floats) -> Floats:
        """Return the derivative of each factor's combination by that factor.

        A minimum has no derivative where its ramps tie, and the best fit often lies exactly
        there. So its partials are multipliers: from `shares`, the minimums' previous partials,
        they move to the least ramp, and at a tie they settle in balance. How fast they can safely
        move depends on `pull`, the gradient by the weights, and on the `stiffness` (shapes, 1)
        with which the fit resists parting the ramps.
        """
        partials = np.empty_like(factors)
        for group in self._groups:
            own, result = group.of(factors), group.of(partials)
            if group.is_minimum:
                own_shares, own_pull = group.of(shares), pull[group.shapes]
                least = own.min(axis=0)
                excess = own - least
                rate = stiffness[group.shapes]
                rate = rate / np.maximum(-own_pull, rate / _SHARPEST)
                own_shares = _onto_simplex(own_shares - rate * excess)
                # Where the fit wants less of the shape, one ramp can still leave zero for free
                # while another stays there.
                free = (
                    (own_pull > 0) & (least == 0) & ((excess == 0).sum(axis=0, dtype=np.int8) > 1)
                )
                np.multiply(own_shares, ~free, out=result)
            elif group.order == 2:
                result[:] = own[::-1]
            else:
                for position in range(group.order):
                    product, *others = (own[k] for k in range(group.order) if k != position)
                    for other in others:
                        product = np.multiply(product, other, out=result[position])
        return partials

    def gradient(self, partials: Floats, pull: Floats) -> Floats:
        """Return the gradient (K, F) by the fills. This overwrites `partials`."""
        for group in self._groups:
            own = group.of(partials)
            own *= pull[group.shapes]
        return self._to_fills @ partials


def _onto_simplex(values: Floats) -> Floats:
    """Return the nearest columns that are not negative and sum to one (Michelot's method)."""
    if len(values) == 2:
        return np.minimum(np.maximum((values - values[::-1] + 1) / 2, 0), 1)
    level = values.max(axis=0) - 1
    for _ in range(len(values) - 1):
        above = values > level
        level = ((values * above).sum(axis=0) - 1) / above.sum(axis=0, dtype=values.dtype)
    return np.maximum(values - level, 0)
