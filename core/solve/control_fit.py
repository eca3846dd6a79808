"""Bounded least squares for a rig's controls, on linear and nonlinear rigs."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..rig.rules import ShapeRule
from .box_qp import BoxQP
from .frame_blocks import frame_runs
from .nonlinear_fit import NonlinearFit
from .rig_model import RigModel

_PREDICTED_FRAMES = 1024
_SAMPLED_FRAMES = 64  # enough for the take's usual pose


class ControlFit:
    """For each target `y`, minimizes over the controls `x`, within bounds:

        |shape_weights(rules, x) @ basis - y|^2 / 2 + ridge'(x * x) / 2 + cost'|x|

    `basis` is (S, D), `ridge` is (C,) and positive. `linear_basis` (C, D) is each control's mean
    effect per unit over its range, without combinations; a slider with two separate sides gives
    its stronger one.
    """

    def __init__(self, basis: Floats, rules: Sequence[ShapeRule], ridge: Floats) -> None:
        self._ridge = np.asarray(ridge, np.float64)
        self._model = model = RigModel(np.asarray(basis, np.float64), rules, len(ridge))

        two_sided = model.segments.two_sided
        self.linear_basis = model.linear_effects[: len(ridge)].copy()
        negative = model.linear_effects[len(ridge) :]
        stronger = np.square(negative).sum(1) > np.square(self.linear_basis[two_sided]).sum(1)
        self.linear_basis[two_sided[stronger]] = negative[stronger]
        self._linear = None
        if model.is_linear:
            self._linear = BoxQP(np.matmul(model.effects, model.effects.T) + np.diag(self._ridge))

    def predict(self, controls: Floats) -> Floats:
        """Return the motion (F, D), float32, that controls (F, C) give."""
        model = self._model
        effects = model.effects.astype(np.float32)
        motion = np.empty((len(controls), effects.shape[1]), np.float32)
        for run in frame_runs(len(controls), _PREDICTED_FRAMES):
            variables = model.segments.to_variables(controls[run].astype(np.float32, copy=False))
            np.matmul(model.features(variables.T)[0].T, effects, out=motion[run])
        if model.at_rest.any():
            motion += model.at_rest.astype(np.float32)
        return motion

    def solve(
        self,
        targets: Floats,
        lower: Floats,
        upper: Floats,
        cost: Floats | None = None,
        start: Floats | None = None,
        tolerance: float = 1e-3,
    ) -> Floats:
        """Return controls (F, C), float32, for finite targets (F, D).

        Bounds, cost and start are (C,) or (F, C). On a linear rig each control is within
        `tolerance` of the minimizer. On others the result is the local minimum that lies downhill
        of `start`, or else of a linear fit, and the error is estimated instead of bounded: a frame
        stops when its steps are under `tolerance`, or when a slow descent gains only about that
        share of its misfit in a round.
        """
        segments, effects = self._model.segments, self._model.effects
        if self._linear is None:
            poses = None
            if self._model.has_many_correctives and len(targets) > 10 * _SAMPLED_FRAMES:
                rows = np.linspace(0, len(targets) - 1, _SAMPLED_FRAMES).astype(int)
                low, high = (bound[rows] if bound.ndim > 1 else bound for bound in (lower, upper))
                poses = self.solve(targets[rows], low, high, tolerance=0.1)
            fit = NonlinearFit(self._model, self._ridge, tolerance, poses)
            controls = fit.solve(targets, lower, upper, cost, start)
        elif np.isinf([segments.low, segments.high]).all():
            return self._linear.solve(targets, lower, upper, cost, start, tolerance, basis=effects)
        else:
            low, high = segments.to_variables(lower), segments.to_variables(upper)
            controls = self._linear.solve(targets, low, high, cost, start, tolerance, basis=effects)
        # Nothing moves past a control's last knot, so only its bounds can put it there.
        return np.clip(controls, lower, upper, out=controls)
