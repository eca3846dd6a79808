"""A rig's motion as a function of the solver's variables, with its gradient."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..rig.rules import ShapeRule
from .combinations import Combinations
from .segments import Segments


class RigModel:
    """Motion is `at_rest + features @ effects`.

    The features are the segments' fills and then the combinations' weights. Shapes with one ramp,
    in-betweens included, are folded into the effects of their control's segments.
    """

    def __init__(self, basis: Floats, rules: Sequence[ShapeRule], control_count: int) -> None:
        self.segments = Segments(rules, control_count)
        singles = [shape for shape, rule in enumerate(rules) if len(rule.ramps) == 1]
        slopes, at_rest = self.segments.slopes([rules[shape].ramps[0] for shape in singles])
        self.at_rest = at_rest @ basis[singles]
        self.effects = slopes.T @ basis[singles]
        self.linear_effects = self.segments.secants() @ self.effects  # (V, D)
        self.combinations = None
        if len(singles) < len(rules):
            self.combinations = Combinations(rules, self.segments)
            self.effects = np.concatenate([self.effects, basis[self.combinations.shapes]])
        self.has_many_correctives = len(rules) - len(singles) > 2 * control_count
        self.is_linear = len(self.effects) == control_count and not self.at_rest.any()

    def linearized(self, poses: Floats | None) -> tuple[Floats, Floats, Floats]:
        """Return a linear rig that is close to this one over poses (F, C), or at rest.

        That is its effects (V, D), its motion at rest beyond `at_rest` (D,), and the mean partial
        derivative of each factor's combination.
        """
        combinations, count = self.combinations, len(self.segments.variable)
        if combinations is None or poses is None:
            factor_count = 0 if combinations is None else len(combinations.owners)
            return self.linear_effects, np.zeros_like(self.at_rest), np.zeros(factor_count)
        variables = self.segments.to_variables(poses.astype(np.float64)).T
        features, factors = self.features(variables)
        ones = np.ones_like(features[count:])
        partials = combinations.partials(factors, ones, np.zeros_like(factors), ones).mean(axis=1)
        by_factor = partials[:, None] * self.effects[count + combinations.owners]
        effects = self.linear_effects + self.segments.secants() @ (
            combinations.slopes.T @ by_factor
        )
        origin = features.mean(axis=1) @ self.effects - variables.mean(axis=1) @ effects
        return effects, origin, partials

    def features(self, variables: Floats) -> tuple[Floats, Floats]:
        """Return the features and the combinations' factors for variables (V, F)."""
        fills = self.segments.fills(variables)
        if self.combinations is None:
            return fills, fills[:0]
        features = np.empty((len(self.effects), fills.shape[1]), fills.dtype)
        features[: len(fills)] = fills
        factors = self.combinations.factors(fills)
        self.combinations.weights(factors, features[len(fills) :])
        return features, factors
