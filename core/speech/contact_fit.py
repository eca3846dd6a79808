"""The least change to poses that closes their lips, or brings the lower lip to the teeth."""

from collections.abc import Callable

import numpy as np

from ..arrays import Bools, Floats, Ints
from .contact_lips import MIDDLE, Lips, Measures
from .mouth import PLACES, Mouth

SQUASH = 0.4  # millimeters by which lips may overlap, as soft ones do
_PRESSED = -0.1
_TEETH_SHOWN = 1.5
_AT_TEETH = 0.8  # near enough; chasing the rest would strain a rig whose lip barely reaches
_STIFFNESS, _RIDGE = 0.02, 0.6  # the costs of moving skin by a millimeter, and of using a control
_CORNER_STIFFNESS = 5.0  # moving the corners would change the vowel, or the mood
_SYMMETRY = 2.0
_DIFFERENCE = 0.01
_STEP_LENGTHS = np.array([0.0, 0.15, 0.5, 1.0])
_ROUNDS, _SETTLED = 8, 0.1  # the cost is in square millimeters
_MOST_CONTROLS = 24
_BLOCK = 512  # poses


class ContactFit:
    """Bounded Gauss-Newton on the lips' outlines, for many poses at once."""

    def __init__(self, mouth: Mouth, lips: Lips) -> None:
        assert mouth.strokes is not None  # lips are only found on a surveyed face
        self.mouth, self.lips = mouth, lips
        rest = lips.measure(np.zeros(len(mouth.lower))).gaps
        self._touching = np.minimum(rest, _PRESSED)
        self.least_gaps = self._touching - SQUASH
        self.free = _lip_controls(mouth, mouth.strokes)
        motion = mouth.strokes[self.free]
        motion[:, 3:5] *= _CORNER_STIFFNESS
        lopsided = motion[:, 3 : len(PLACES) : 2] - motion[:, 4 : len(PLACES) : 2] * [-1, 1, 1]
        motion = np.concatenate([motion, _SYMMETRY * lopsided], axis=1)
        motion = motion.reshape(len(motion), 3 * motion.shape[1])
        self._metric = _STIFFNESS * motion @ motion.T / len(PLACES) + _RIDGE * np.eye(len(motion))

    def close(self, poses: Floats) -> Floats:
        """Return poses (N, C) whose lips touch from corner to corner, one above the other."""
        return self._fit(poses, self._closing)

    def bite(self, poses: Floats) -> Floats:
        """Return poses (N, C) whose lower lip touches the upper teeth, which show."""
        return self._fit(poses, self._biting)

    def part(self, poses: Floats, gaps: Floats) -> Floats:
        """Return how far (N,) to open the jaw so that no cut's gap is under `gaps` (N, cuts)."""
        jaw, amounts = self.mouth.jaw, np.zeros(len(poses))
        rows = np.arange(len(poses))
        for _ in range(3):
            opened = poses[rows] + amounts[rows, None] * jaw
            lacking = (gaps[rows] - self.lips.measure(opened).gaps).max(axis=1, initial=0)
            short = lacking > 0.02
            rows, opened, lacking = rows[short], opened[short], lacking[short]
            if not len(rows):
                break
            after = (gaps[rows] - self.lips.measure(opened + 2 * _DIFFERENCE * jaw).gaps).max(
                axis=1
            )
            slopes = (lacking - after) / (2 * _DIFFERENCE)
            amounts[rows] += np.minimum(lacking / np.maximum(slopes, 3.0), 0.25)
        return amounts

    def _closing(self, measures: Measures) -> Floats:
        gaps = measures.gaps - self._touching
        weights = np.where(gaps > 0, 1.5, 1.0)
        weights[..., MIDDLE] = 4.0
        return np.concatenate([weights * gaps, 1.2 * measures.overbite[..., None]], axis=-1)

    def _biting(self, measures: Measures) -> Floats:
        overlap = np.minimum(measures.gaps - self._touching, 0)
        hidden = np.minimum(measures.gaps[..., MIDDLE, None] - _TEETH_SHOWN, 0)
        distance = np.linalg.norm(measures.to_teeth, axis=-1, keepdims=True)
        beyond = measures.to_teeth * (1 - _AT_TEETH / np.maximum(distance, _AT_TEETH))
        return np.concatenate([2 * beyond, 2 * overlap, hidden], axis=-1)

    def _fit(self, poses: Floats, misses: Callable[[Measures], Floats]) -> Floats:
        fitted = poses.copy()
        for at in range(0, len(poses) if len(self.free) else 0, _BLOCK):
            rows = np.arange(at, min(at + _BLOCK, len(poses)))
            for _ in range(_ROUNDS):
                fitted[rows], is_settled = self._step(fitted[rows], poses[rows], misses)
                if not len(rows := rows[~is_settled]):
                    break
        return fitted

    def _step(
        self, poses: Floats, start: Floats, misses: Callable[[Measures], Floats]
    ) -> tuple[Floats, Bools]:
        """Return better poses, and which of them can gain no more."""
        free, mouth, count = self.free, self.mouth, len(self.free)
        values, lower, upper = poses[:, free], mouth.lower[free], mouth.upper[free]
        # Inward at a limit, since a ramp is flat past its last knot.
        nudges = np.where(values + _DIFFERENCE > upper, -_DIFFERENCE, _DIFFERENCE)
        probes = np.repeat(poses[:, None], count + 1, axis=1)
        probes[:, np.arange(count) + 1, free] += nudges
        measured = misses(self.lips.measure(probes))
        slopes = (measured[:, 1:] - measured[:, :1]) / nudges[..., None]  # (N, K, R)
        hessians = slopes @ slopes.transpose(0, 2, 1) + self._metric
        gradients = (slopes @ measured[:, 0, :, None])[..., 0]
        gradients += (values - start[:, free]) @ self._metric
        steps = _bounded_steps(hessians, gradients, lower - values, upper - values)

        trials = np.repeat(poses[:, None], len(_STEP_LENGTHS), axis=1)
        trials[..., free] += _STEP_LENGTHS[:, None] * steps[:, None]
        trials = mouth.tidy(trials)
        moves = (trials - start[:, None])[..., free]
        left = np.square(misses(self.lips.measure(trials))).sum(axis=2)
        costs = left + (moves @ self._metric * moves).sum(axis=2)
        best = np.arange(len(poses)), costs.argmin(axis=1)
        return trials[best], np.minimum(costs[:, 0] - costs[best], left[best]) < _SETTLED


def _bounded_steps(hessians: Floats, gradients: Floats, lower: Floats, upper: Floats) -> Floats:
    """Minimize `s'Hs / 2 + g's` within bounds that include zero, each row with its own Hessian.

    Variables that leave their bounds are held there, and one that pulls inward is let go.
    """
    held = ((lower >= 0) & (gradients > 0)) | ((upper <= 0) & (gradients < 0))
    steps, rows = np.zeros_like(gradients), np.arange(len(gradients))
    for _ in range(2 * gradients.shape[1]):
        hessian, gradient, step, fixed = hessians[rows], gradients[rows], steps[rows], held[rows]
        system = np.where(fixed[..., None], np.eye(step.shape[1]), hessian)
        wanted = np.linalg.solve(system, np.where(fixed, step, -gradient)[..., None])[..., 0]
        wanted = np.where(fixed, step, wanted)
        steps[rows] = step = np.clip(wanted, lower[rows], upper[rows])
        outside = step != wanted
        slope = (hessian @ step[..., None])[..., 0] + gradient
        pulls = fixed * np.where(step <= lower[rows], -slope, slope)
        let_go = (pulls > 1e-3) & (pulls == pulls.max(axis=1, keepdims=True))
        changed = np.where(outside.any(axis=1, keepdims=True), outside, let_go)
        held[rows] ^= changed
        if not len(rows := rows[changed.any(axis=1)]):
            break
    return steps


def _lip_controls(mouth: Mouth, strokes: Floats) -> Ints:
    """Return the controls that move the middles of the lips, and little else."""
    upright = np.linalg.norm(strokes[:, 1:3, 1:], axis=2).max(axis=1)
    focus = upright / np.maximum(np.linalg.norm(strokes, axis=(1, 2)), 1e-9) + (mouth.jaw != 0)
    found = np.flatnonzero(mouth.speaking & (upright > 1))
    return np.sort(found[np.argsort(-focus[found])[:_MOST_CONTROLS]])
