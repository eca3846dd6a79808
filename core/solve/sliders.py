"""Sparse, smooth control curves from cleaned markers.

Each frame minimizes the squared marker error plus, for every control, a penalty
`strength * variance * log(|x| + small)`. The variance is that of the local residual, so a
control stays on only if it removes more error than the rig's own mismatch could account for.
The logarithm is minimized as a sequence of L1 costs, taken from curves smoothed in time, which
makes controls fade in and out instead of flickering.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..arrays import Bools, Floats
from ..geometry.rigid import squared_lengths
from ..progress import Progress, Steps, finish
from ..rig.names import is_blink, is_gaze
from ..rig.rules import shape_weights
from .denoise import denoise, noise_level
from .exclusions import Exclusions
from .marker_rig import MarkerRig, Targets
from .range_map import OVERSHOOT, RangeMap
from .settings import RangeSettings, SliderSettings

P = dict(lam=1.5, passes=3, fade=0.06, small=1.0, gaze=8.0, seen=1.0, polish=0.5, usage=0.3)


@dataclass(frozen=True, eq=False)
class Held:
    """Controls (C,) that are not solved, and their values (F, C); other columns are ignored."""

    controls: Bools
    values: Floats

    def bounds(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        if not self.controls.any():
            return lower, upper
        lower, upper = lower.astype(np.float32), upper.astype(np.float32)
        return np.where(self.controls, self.values, lower), np.where(
            self.controls, self.values, upper
        )


class SliderSolver:
    """Learns what holds for a whole take from a sample of its frames, then solves any part."""

    def __init__(
        self,
        markers: MarkerRig,
        sample: Targets,
        held: Held,
        settings: SliderSettings,
        ranges: RangeSettings,
    ) -> None:
        self._markers, self._settings, self._ranges = markers, settings, ranges
        rig = markers.rig
        self._exclusions = Exclusions(rig)
        self._sizes = np.maximum(np.linalg.norm(markers.fit.linear_basis, axis=1), 1e-6).astype(
            "f4"
        )
        lower, upper = rig.limits
        dense = markers.fit.solve(sample.reachable, *held.bounds(lower, upper), tolerance=1e-2)
        self._typical_variance = float(np.median(self._variances(sample, dense)))

        self.unseen: Bools = ~_seen_controls(markers, self._typical_variance**0.5) & ~held.controls
        resting = self.unseen | np.isin(rig.control_names, settings.locked)
        self._lower, self._upper = np.where(resting, 0, lower), np.where(resting, 0, upper)
        # A blink is meant to pin at its limit: that is what shuts the eye.
        may_overshoot = ranges.compress & ~np.array([is_blink(name) for name in rig.control_names])
        self._room = np.where(may_overshoot, OVERSHOOT, 1.0)
        self._usage = np.abs(dense).mean(axis=0)
        values, _ = finish(self._sparse_steps(sample, held, 0.0))
        self._usage = np.abs(values).mean(axis=0)
        self.range_map = RangeMap.measure(values * ~held.controls, lower, upper)

    def solve_steps(self, targets: Targets, held: Held, rate: float) -> Steps[Floats]:
        """Return control values (F, C) for consecutive frames."""
        fit, smoothing = self._markers.fit, self._settings.smoothing
        noise = smoothing * noise_level(targets.reachable)
        reachable = denoise(targets.reachable, rate, noise) if noise else targets.reachable
        fade = P["fade"] * rate * smoothing**0.5
        values, costs = yield from self._sparse_steps(
            Targets(reachable, targets.remainder), held, fade
        )

        yield Progress(0.8, "Solving sliders")
        compressed = np.where(held.controls, values, self.range_map.compress(values))
        # Take the excess out of the targets too, or other controls would make up for it.
        bent = np.flatnonzero((compressed != values).any(axis=1))
        if len(bent):
            reachable = reachable.copy()
            reachable[bent] -= fit.predict(values[bent]) - fit.predict(compressed[bent])
        ceilings = self._exclusions.ceilings(compressed, self._upper)
        values = fit.solve(reachable, *held.bounds(self._lower, ceilings), costs, compressed)
        if smoothing:
            jitter = P["polish"] * smoothing * self._typical_variance**0.5 / self._sizes
            values = denoise(values, rate, jitter)
        values = np.clip(values, self._lower.astype(np.float32), self._upper.astype(np.float32))
        values[np.abs(values) < 1e-3] = 0
        if self._ranges.expand:
            values = self.range_map.expand(values, self._ranges.expand)
        values[:, held.controls] = held.values[:, held.controls]
        self._exclusions.enforce(values)
        values[:, held.controls] = held.values[:, held.controls]
        return values

    def _sparse_steps(
        self, targets: Targets, held: Held, fade: float
    ) -> Steps[tuple[Floats, Floats]]:
        """Return values with room to overshoot, and the L1 costs that go with them."""
        fit = self._markers.fit
        lower, upper = self._lower * self._room, self._upper * self._room
        strength = np.float32(P["lam"] * self._settings.sparsity)
        small = P["small"] * self._typical_variance**0.5 / self._sizes + P["usage"] * self._usage
        costs = strength * self._typical_variance / (small + 0.2 * self._room)
        values = fit.solve(targets.reachable, *held.bounds(lower, upper), costs, tolerance=1e-2)
        variances = _blur(self._variances(targets, values), 2 * fade)[:, None]
        for done in range(P["passes"]):
            yield Progress(0.8 * done / P["passes"], "Solving sliders")
            recent = _blur(np.abs(values), fade)
            costs = strength * variances / (recent + small.astype(np.float32))
            if done < P["passes"] - 1:
                ceilings = self._exclusions.ceilings(recent, upper) if done else upper
                bounds = held.bounds(lower, ceilings)
                values = fit.solve(targets.reachable, *bounds, costs, values, tolerance=1e-2)
        return values, costs

    def _variances(self, targets: Targets, values: Floats) -> Floats:
        """Return the residual's variance (F,) per coordinate, allowing for the controls in use."""
        misses = targets.reachable - self._markers.fit.predict(values)
        errors = np.einsum("fd,fd->f", misses, misses) + targets.remainder
        freedoms = self._markers.freedoms
        spare = np.maximum(freedoms - np.count_nonzero(values, axis=1), freedoms / 3)
        return (errors / spare + 0.01**2).astype(np.float32)


def _blur(values: Floats, frames: float) -> Floats:
    return (
        gaussian_filter1d(values, frames, axis=0, mode="nearest", truncate=2.5)
        if frames
        else values
    )


def _seen_controls(markers: MarkerRig, deviation: float) -> Bools:
    """Return which controls (C,) move some marker by enough to be told from the residual."""
    rig = markers.rig
    seen = np.zeros(len(rig.controls), bool)
    # Gaze shows only through the lids, whose own motion is easily mistaken for it.
    needed = deviation * np.array(
        [P["gaze"] if is_gaze(name) else P["seen"] for name in rig.control_names]
    )
    for limits in rig.limits:
        travel = (markers.travel(np.diag(limits)) * (markers.weights > 0)).max(axis=1)
        weights = shape_weights(rig.rules, np.diag(limits)).astype(np.float32)
        whole = np.sqrt(squared_lengths(np.tensordot(weights, rig.deltas, axes=1)).max(axis=1))
        seen |= travel > np.maximum(needed, 0.08 * whole * markers.millimetres)
    return seen
