"""Sparse, smooth control curves from cleaned markers.

Each frame minimizes the squared marker error plus, for every control, a penalty
`strength * mismatch * log(|x| + small)`. The mismatch is the variance of the local residual, so a
control stays on only if it removes more error than the rig's own shortcomings could account for.
The logarithm is minimized as a sequence of L1 costs, taken from curves smoothed in time, which
makes controls fade in and out instead of flickering. Lengths are the actor's millimeters.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, uniform_filter1d

from ..arrays import Bools, Floats
from ..progress import Progress, Steps, finish
from ..rig.names import is_blink, is_gaze, mirrored_by_name
from .denoise import denoise
from .exclusions import Exclusions
from .marker_rig import MarkerRig, Targets
from .range_map import OVERSHOOT, RangeMap
from .settings import SolveSettings
from .visibility import seen_controls

_STRENGTH = 1.3  # a control must then remove about five times the mismatch
_REWEIGHTINGS = 2
_FADE = 0.06  # seconds
_NOISE_LEFT = 0.1  # the share of the noise's variance that outlasts smoothing
_ROUGH = 2e-2  # tolerance of the passes that only find which controls are on
_USUAL_ASYMMETRY = 0.15  # of a span
_STIFFEST_TIE = 2.0  # millimeters a span, so that a wink stays a wink


@dataclass(frozen=True, eq=False)
class Held:
    """Controls (C,) that are not solved, and their values (F, C); other columns are ignored."""

    controls: Bools
    values: Floats

    def bounds(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        """Return the bounds with each held control pinned to its value."""
        if not self.controls.any():
            return lower, upper
        return self.over(lower), self.over(upper)

    def over(self, values: Floats) -> Floats:
        """Return the values (F, C) with the held controls' own in their place."""
        return np.where(self.controls, self.values, values.astype(np.float32))


class SliderSolver:
    """Learns what holds for a whole take from a sample of its frames, then solves any part.

    `noise` is the standard deviation of the markers' jitter.
    """

    def __init__(
        self, markers: MarkerRig, sample: Targets, held: Held, noise: float, settings: SolveSettings
    ) -> None:
        rig = markers.rig
        self._settings, self._noise, self._freedoms = settings, noise, markers.freedoms
        self._exclusions = Exclusions(rig)
        self._fit, self._rank = markers.fit(), sample.reachable.shape[1]
        self._sizes = np.maximum(np.linalg.norm(self._fit.linear_basis, axis=1), 1e-6).astype("f4")
        dense = self._fit.solve(sample.reachable, *held.bounds(*rig.limits), tolerance=_ROUGH)
        self._deviation = float(np.sqrt(np.median(self._mismatch(sample, dense))))

        free = seen_controls(markers, self._deviation)
        free &= ~held.controls & ~np.isin(rig.control_names, settings.sliders.locked)
        self._lower, self._upper = (np.where(free, limit, 0).astype("f4") for limit in rig.limits)
        # Where the markers leave it open, the two sides of a face most likely do the same.
        stiffness = min(float(np.hypot(self._deviation, noise)) / _USUAL_ASYMMETRY, _STIFFEST_TIE)
        self._ties = [
            (first, second, stiffness * (4 if is_gaze(rig.control_names[first]) else 1))
            for first, second in mirrored_by_name(rig.control_names)
            if free[first] and free[second]
        ]
        self._fit = markers.fit(self._ties)
        self._evidence = _with_twins(self._sizes, self._ties)
        sample = sample.padded(len(self._ties))

        # A blink is meant to pin at its limit: that is what shuts the eye.
        blinks = np.array([is_blink(name) for name in rig.control_names])
        self._room = np.where(settings.range.compress & ~blinks, OVERSHOOT, 1).astype("f4")
        self._spans, self._usage = markers.spans, np.abs(dense).mean(axis=0)
        roomy, _ = finish(self._sparse_steps(sample, held, fade=0))
        self._usage = np.abs(roomy).mean(axis=0)
        self.range_map = RangeMap.measure(roomy * free, *rig.limits)
        self._true_excess = self._share_of_true_excess(sample, held, roomy)

    def solve_steps(self, targets: Targets, held: Held, rate: float) -> Steps[Floats]:
        """Return control values (F, C) for consecutive frames."""
        values = yield from self._fit_steps(targets, held, rate)
        # Controls that nearly replace each other still trade places by less than the residual.
        jitter = 0.5 * self._settings.sliders.smoothing * self._deviation / self._sizes
        values = np.clip(denoise(values, rate, jitter), self._lower, self._upper)
        if self._noise and self._settings.sliders.sparsity:
            values *= _stands_out(values, self._noise / self._evidence, rate)
        values[np.abs(values) < 1e-3 * self._spans] = 0
        values = held.over(self.range_map.expand(values, self._settings.range.expand))
        self._exclusions.enforce(values)
        return held.over(values)

    def solve_poses(self, targets: Targets, held: Held) -> Floats:
        """Return control values (N, C) for poses that do not follow each other in time."""
        values = finish(self._fit_steps(targets, held, rate=0))
        values = held.over(self.range_map.expand(values, self._settings.range.expand))
        self._exclusions.enforce(values)
        return held.over(values)

    def _fit_steps(self, targets: Targets, held: Held, rate: float) -> Steps[Floats]:
        """Return sparse values within the limits, the actor's range and the exclusions."""
        smoothing, reachable = self._settings.sliders.smoothing, targets.reachable
        if rate:
            reachable = denoise(reachable, rate, smoothing * self._noise)
        targets = Targets(reachable, targets.remainder).padded(len(self._ties))
        del reachable  # long takes are short of memory here
        roomy, costs = yield from self._sparse_steps(targets, held, _FADE * rate * smoothing**0.5)

        yield Progress(0.75, "Solving sliders")
        compressed = self.range_map.compress(roomy)
        if self._true_excess:
            bent = np.flatnonzero((compressed != roomy).any(axis=1))
            excess = self._fit.predict(roomy[bent]) - self._fit.predict(compressed[bent])
            targets.reachable[bent] -= self._true_excess * excess
        floors, ceilings = self.range_map.bounds(compressed, self._lower, self._upper)
        ceilings = self._exclusions.ceilings(compressed, ceilings)
        del roomy
        return self._fit.solve(targets.reachable, *held.bounds(floors, ceilings), costs, compressed)

    def _sparse_steps(
        self, targets: Targets, held: Held, fade: float
    ) -> Steps[tuple[Floats, Floats]]:
        """Return values with room to overshoot, and the L1 costs that go with them."""
        lower, upper = self._lower * self._room, self._upper * self._room
        strength = _STRENGTH * self._settings.sliders.sparsity
        # A control that the take uses a lot is cheaper to switch on in any one frame.
        small = (self._deviation / self._sizes + 0.5 * self._usage).astype(np.float32)
        costs = strength * self._deviation**2 / (small + 0.5 * self._spans)
        values = self._fit.solve(
            targets.reachable, *held.bounds(lower, upper), costs, tolerance=_ROUGH
        )
        prices = strength * self._mismatch(targets, values, 2 * fade)[:, None]
        for done in range(_REWEIGHTINGS):
            yield Progress(0.75 * (done + 1) / (_REWEIGHTINGS + 1), "Solving sliders")
            recent = _blur(np.abs(values), fade)
            bounds = held.bounds(lower, self._exclusions.ceilings(recent, upper) if done else upper)
            values = self._fit.solve(
                targets.reachable, *bounds, prices / (recent + small), values, _ROUGH
            )
        return values, prices / (_blur(np.abs(values), fade) + small)

    def _share_of_true_excess(self, sample: Targets, held: Held, roomy: Floats) -> float:
        """Return how surely, from 0 to 1, overshooting controls are the actor going further.

        Then the excess is taken out of the targets, or other controls would make up for it.
        If room to overshoot hardly improves the fit, the rig just lacks the right shape, and
        other controls should do what they can.
        """
        over = ((roomy < self._lower) | (roomy > self._upper))[:, ~held.controls].any(axis=1)
        if not over.any():
            return 0.0
        bounds = Held(held.controls, held.values[over]).bounds(self._lower, self._upper)
        frames = Targets(sample.reachable[over], sample.remainder[over])
        bounded = self._fit.solve(frames.reachable, *bounds, tolerance=_ROUGH)
        left = self._mismatch(frames, roomy[over]).sum() / self._mismatch(frames, bounded).sum()
        return float(np.interp(left, [0.2, 0.5], [1, 0]))

    def _mismatch(self, targets: Targets, values: Floats, blur: float = 0.0) -> Floats:
        """Return the residual's variance (F,) per coordinate, less what smoothing removes."""
        misses = (targets.reachable - self._fit.predict(values))[:, : self._rank]
        errors = np.einsum("fd,fd->f", misses, misses) + targets.remainder
        spare = np.maximum(self._freedoms - np.count_nonzero(values, axis=1), self._freedoms / 3)
        variances = _blur((errors / spare + 0.01**2).astype(np.float32), blur)
        return np.maximum(variances - (1 - _NOISE_LEFT) * self._noise**2, _NOISE_LEFT * variances)


def _with_twins(sizes: Floats, ties: Sequence[tuple[int, int, float]]) -> Floats:
    """Return how firmly (C,) markers hold each control, itself and through its tie to a twin.

    Judged alone, an eye that they barely see would pass for noise and stop following the other.
    """
    squares = np.square(sizes)
    for first, second, stiffness in ties:
        squares[[first, second]] += 1 / (sizes[[second, first]] ** -2 + stiffness**-2)
    return np.asarray(np.sqrt(squares))


def _stands_out(values: Floats, noise: Floats, rate: float) -> Floats:
    """Return 0 where a curve does nothing for seconds that noise (C,) could not, and else 1."""
    second = round(rate) | 1
    peaks = maximum_filter1d(np.abs(values), 6 * second + 1, axis=0) / noise
    gates: Floats = uniform_filter1d(np.clip(peaks - 2.2, 0, 1), second, axis=0)
    return np.minimum(gates, 1)


def _blur(values: Floats, frames: float) -> Floats:
    if frames < 0.2:
        return values
    blurred: Floats = gaussian_filter1d(values, frames, axis=0, mode="nearest", truncate=2.5)
    return blurred
