"""The least change to poses that closes their lips, or brings the lower lip to the teeth."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Ints
from .contact_lips import MIDDLE, Lips, Measures
from .mouth import PLACES, Mouth

SQUASH = 0.4  # millimeters by which lips may overlap, as soft ones do
_PRESSED = -0.1
_TEETH_SHOWN = 1.5
_STIFFNESS, _RIDGE = 0.02, 0.6  # the costs of moving skin by a millimeter, and of using a control
_DIFFERENCE = 0.01
_STEP_LENGTHS = np.array([0.0, 0.3, 0.6, 1.0])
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
        motion = mouth.strokes[self.free].reshape(len(self.free), 3 * mouth.strokes.shape[1])
        self._metric = _STIFFNESS * motion @ motion.T / len(PLACES) + _RIDGE * np.eye(len(motion))

    def close(self, poses: Floats, rounds: int = 4) -> Floats:
        """Return poses (N, C) whose lips touch from corner to corner, one above the other."""
        return self._fit(poses, self._closing, rounds)

    def bite(self, poses: Floats, rounds: int = 4) -> Floats:
        """Return poses (N, C) whose lower lip touches the upper teeth, which show."""
        return self._fit(poses, self._biting, rounds)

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
        return np.concatenate([2 * measures.to_teeth, 2 * overlap, hidden], axis=-1)

    def _fit(self, poses: Floats, misses: Callable[[Measures], Floats], rounds: int) -> Floats:
        fitted = poses.copy()
        for at in range(0, len(poses) if len(self.free) else 0, _BLOCK):
            start = poses[at : at + _BLOCK]
            for _ in range(rounds):
                fitted[at : at + _BLOCK] = self._step(fitted[at : at + _BLOCK], start, misses)
        return fitted

    def _step(self, poses: Floats, start: Floats, misses: Callable[[Measures], Floats]) -> Floats:
        free, mouth, count = self.free, self.mouth, len(self.free)
        values, lower, upper = poses[:, free], mouth.lower[free], mouth.upper[free]
        # Toward the middle of the range, since a ramp is flat past its last knot.
        nudges = np.where(values + _DIFFERENCE > upper, -_DIFFERENCE, _DIFFERENCE)
        probes = np.repeat(poses[:, None], count + 1, axis=1)
        probes[:, np.arange(count) + 1, free] += nudges
        measured = misses(self.lips.measure(probes))
        slopes = (measured[:, 1:] - measured[:, :1]) / nudges[..., None]  # (N, K, R)
        hessian = slopes @ slopes.transpose(0, 2, 1) + self._metric
        gradient = (slopes @ measured[:, 0, :, None])[..., 0]
        gradient += (values - start[:, free]) @ self._metric

        # Controls that a step would take past a limit stop there, and the rest are solved again.
        held, step = np.zeros(values.shape, bool), np.zeros_like(values)
        for _ in range(4):
            system = np.where(held[..., None], np.eye(count), hessian)
            step = np.linalg.solve(system, np.where(held, step, -gradient)[..., None])[..., 0]
            held |= (values + step < lower) | (values + step > upper)
            step = np.clip(values + step, lower, upper) - values

        trials = np.repeat(poses[:, None], len(_STEP_LENGTHS), axis=1)
        trials[..., free] += _STEP_LENGTHS[:, None] * step[:, None]
        trials = mouth.tidy(trials)
        moves = (trials - start[:, None])[..., free]
        costs = np.square(misses(self.lips.measure(trials))).sum(axis=2)
        costs += (moves @ self._metric * moves).sum(axis=2)
        return np.asarray(trials[np.arange(len(poses)), costs.argmin(axis=1)])


def _lip_controls(mouth: Mouth, strokes: Floats) -> Ints:
    """Return the controls that move the middles of the lips, and not sideways."""
    middles = strokes[:, 1:3]
    upright = np.linalg.norm(middles[..., 1:], axis=2).max(axis=1)
    useful = mouth.owned & ~mouth.followers & ~mouth.moods & (upright > 1)
    useful &= np.abs(middles[..., 0]).max(axis=1) < np.maximum(upright, 2.5)
    focus = upright / np.maximum(np.linalg.norm(strokes, axis=(1, 2)), 1e-9) + (mouth.jaw != 0)
    found = np.flatnonzero(useful)
    return np.sort(found[np.argsort(-focus[found])[:_MOST_CONTROLS]])
