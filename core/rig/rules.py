"""The rules that turn control values into shape weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import numpy as np

from ..arrays import Floats


@dataclass(frozen=True)
class Ramp:
    """A piecewise linear function of one control, constant beyond its first and last knots.

    With no knots it is the control's own value. An in-between at one half has knots
    (0, 0.5, 1) and values (0, 1, 0); a slider's negative side has (-1, 0) and (1, 0).
    """

    control: int
    knots: tuple[float, ...] = ()
    values: tuple[float, ...] = ()

    def evaluate(self, controls: Floats) -> Floats:
        """Return the ramp's value (...) for control values (..., C)."""
        value = controls[..., self.control]
        return np.interp(value, self.knots, self.values) if self.knots else value


@dataclass(frozen=True)
class ShapeRule:
    """One shape's weight: the product or the minimum of one or more ramps."""

    ramps: tuple[Ramp, ...]
    combine: Literal["product", "minimum"] = "product"

    @property
    def is_plain(self) -> bool:
        """Whether the weight is simply one control's value."""
        return len(self.ramps) == 1 and not self.ramps[0].knots


def shape_weights(rules: Sequence[ShapeRule], controls: Floats) -> Floats:
    """Return shape weights (..., S) for control values (..., C)."""
    weights = np.empty((*controls.shape[:-1], len(rules)), np.result_type(controls, np.float32))
    for shape, rule in enumerate(rules):
        factors = (ramp.evaluate(controls) for ramp in rule.ramps)
        combine = np.multiply if rule.combine == "product" else np.minimum
        weights[..., shape] = reduce(combine, factors)
    return weights
