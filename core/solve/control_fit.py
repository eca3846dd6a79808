"""Bounded least squares for a rig's controls, on linear and nonlinear rigs."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..rig.rules import ShapeRule, shape_weights
from .box_qp import BoxQP


class ControlFit:
    """For each target `y`, minimizes over the controls `x`, within bounds:

        |shape_weights(rules, x) @ basis - y|^2 / 2 + ridge'(x * x) / 2 + cost'|x|

    `basis` is (S, D), `ridge` is (C,) and positive.
    """

    def __init__(self, basis: Floats, rules: Sequence[ShapeRule], ridge: Floats) -> None:
        self._basis = np.asarray(basis, np.float32)
        self._rules = rules
        self.linear_basis = shape_weights(rules, np.eye(len(ridge))) @ basis
        self._qp = BoxQP(self.linear_basis @ self.linear_basis.T + np.diag(ridge))

    def predict(self, controls: Floats) -> Floats:
        """Return the motion (F, D) that controls (F, C) give."""
        return shape_weights(self._rules, np.asarray(controls, np.float32)) @ self._basis

    def solve(
        self,
        targets: Floats,
        lower: Floats,
        upper: Floats,
        cost: Floats | None = None,
        start: Floats | None = None,
        tolerance: float = 1e-3,
    ) -> Floats:
        """Return controls (F, C) for targets (F, D). Bounds and cost are (C,) or (F, C)."""
        return self._qp.solve(targets @ self.linear_basis.T, lower, upper, cost, start, tolerance)
