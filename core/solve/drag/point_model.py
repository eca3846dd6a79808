"""How a few surface points move with the controls, and the slopes of that motion."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Floats
from ...rig.rules import Ramp, ShapeRule


class PointModel:
    """The rules of the shapes that move the points, as arrays. `basis` is (S, R)."""

    def __init__(self, rules: Sequence[ShapeRule], basis: Floats, controls: int) -> None:
        self._plain = np.zeros((controls, basis.shape[1]))
        others = []
        for shape in np.flatnonzero(basis.any(axis=1)):
            if rules[shape].is_plain:
                self._plain[rules[shape].ramps[0].control] += basis[shape]
            else:
                others.append(shape)
        self.is_linear = not others
        if others:
            others.sort(key=lambda shape: rules[shape].combine != "minimum")
            self._basis = basis[others]
            self._index([rules[shape] for shape in others], controls)

    def _index(self, rules: Sequence[ShapeRule], controls: int) -> None:
        used = dict.fromkeys(ramp for rule in rules for ramp in rule.ramps)
        ramps: list[Ramp] = sorted(used, key=lambda ramp: not ramp.knots)
        self._controls = np.array([ramp.control for ramp in ramps])
        # Ramps with knots lie end to end on one axis, so that one interpolation serves them all.
        bent = [ramp for ramp in ramps if ramp.knots]
        self._first, self._last = (np.array([ramp.knots[end] for ramp in bent]) for end in (0, -1))
        self._shift = np.cumsum(self._last - self._first + 1) - self._last
        self._knots = np.array(
            [knot + shift for r, shift in zip(bent, self._shift, strict=True) for knot in r.knots]
        )
        self._values = np.array([value for ramp in bent for value in ramp.values])

        # Two more ramps, one and infinity, pad short products and minimums.
        place = {ramp: index for index, ramp in enumerate(ramps)}
        self._minimums = sum(rule.combine == "minimum" for rule in rules)
        order = max(2, *(len(rule.ramps) for rule in rules))
        self._table = np.full((order, len(rules)), len(ramps))
        self._table[:, : self._minimums] += 1
        for shape, rule in enumerate(rules):
            self._table[: len(rule.ramps), shape] = [place[ramp] for ramp in rule.ramps]

        # A factor is one ramp of one shape. They are sorted by control, as rows of a matrix.
        slots, shapes = np.nonzero(self._table < len(ramps))
        by_control = np.argsort(self._controls[self._table[slots, shapes]], kind="stable")
        slots, shapes = slots[by_control], shapes[by_control]
        self._ramps = self._table[slots, shapes]
        self._beside = np.array([self._table[(slots + k) % order, shapes] for k in range(1, order)])
        self._in_minimum = np.flatnonzero(shapes < self._minimums)
        owners = self._controls[self._ramps]
        starts = np.searchsorted(
            np.concatenate([owners, owners + controls]), range(2 * controls + 1)
        )
        entries = np.zeros(2 * len(shapes)), np.tile(shapes, 2), starts
        self._changes = csr_array(entries, shape=(2 * controls, len(rules)))

    def _ramp_values(self, controls: Floats) -> Floats:
        values = np.empty((*controls.shape[:-1], len(self._controls) + 2))
        values[..., :-2], values[..., -2:] = controls.take(self._controls, axis=-1), (1, np.inf)
        if bent := len(self._first):
            along = np.minimum(np.maximum(values[..., :bent], self._first), self._last)
            values[..., :bent] = np.interp(along + self._shift, self._knots, self._values)
        return values

    def motion(self, controls: Floats) -> Floats:
        """Return the points' offsets (R,) from the neutral."""
        motion = controls @ self._plain
        if not self.is_linear:
            factors, split = self._ramp_values(controls)[self._table], self._minimums
            weights = factors[:, :split].min(axis=0), factors[:, split:].prod(axis=0)
            motion += np.concatenate(weights) @ self._basis
        return motion

    def slopes(self, controls: Floats, low: Floats, high: Floats) -> Floats:
        """Return secants (2, C, R) as each control alone goes from `low` to `high`, both (2, C).

        Unlike derivatives, secants change continuously across the kinks of a rig.
        """
        if self.is_linear:
            return np.stack([self._plain, self._plain])
        values = self._ramp_values(np.concatenate([low, high, controls[None]]))
        beside, own = values[4][self._beside], values[:4].take(self._ramps, axis=1)
        least = self._in_minimum
        own[:, least] = np.minimum(own[:, least], beside[:, least].min(axis=0))
        beside[:, least] = 1
        self._changes.data[:] = ((own[2:] - own[:2]) * beside.prod(axis=0)).ravel()
        slopes: Floats = (self._changes @ self._basis).reshape(2, *self._plain.shape)
        slopes /= np.maximum(high - low, 1e-9)[..., None]
        slopes += self._plain
        return slopes
