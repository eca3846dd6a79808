"""What the network sees of a request, and how its answer becomes a path.

One network serves every control, so a minute of takes gives it fifty minutes of curves to learn
from. For each control it sees that control's own ends, those of the controls that usually move
with it, and the face's as a whole. It answers with a few sine waves to add to the plain blend.
Waves that vanish at both ends cannot spoil the arrival.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from .blends import Ends
from .settings import RATE

WAVES, FEATURES = 6, 41
_MOMENT = 0.1  # seconds: turns velocities into distances
_ANSWER_SCALE = 3.0  # brings the network's answers near 1


class Habits(NamedTuple):
    """How the controls behave in the training takes, in units of their ranges."""

    mean: Floats  # (C,)
    spread: Floats
    pace: Floats  # the usual change in a moment
    kinship: Floats  # (C, C): correlation of the changes

    @classmethod
    def of(cls, takes: Sequence[Floats], mirror: Ints) -> "Habits":
        lag = round(_MOMENT * RATE)
        poses, changes = (
            np.concatenate([rows, rows[:, mirror]], dtype=float)
            for rows in (
                _thinned(takes),
                _thinned([take[lag:] - take[:-lag] for take in takes]),
            )
        )
        pace = changes.std(axis=0) + 1e-3
        kinship = (changes / pace).T @ (changes / pace) / len(changes) + 1e-3 * np.eye(len(pace))
        return cls(poses.mean(axis=0), poses.std(axis=0) + 1e-2, pace, kinship)


def amplitudes(ends: Ends, habits: Habits) -> Floats:
    """Return how far each control (N, C) is likely to stray: the unit of the network's answer."""
    speeds = ends.start_velocity**2 + ends.target_velocity**2
    return np.sqrt((ends.target - ends.start) ** 2 + _MOMENT**2 * speeds + habits.pace**2 / 4)


def describe(ends: Ends, habits: Habits, backward: Floats | float = 0.0) -> list[Floats]:
    """Return the features, each (N, C). `backward` (N, 1) marks takes played in reverse."""
    mean, spread, pace, kinship = (each.astype(np.float32) for each in habits)
    ends = Ends(*(each.astype(np.float32) for each in ends))
    size = amplitudes(ends, habits).astype(np.float32)
    move = ends.target - ends.start
    leaving, landing = _MOMENT * ends.start_velocity, _MOMENT * ends.target_velocity
    bends = [_MOMENT**2 / 2 * each for each in (ends.start_acceleration, ends.target_acceleration)]
    kin = kinship * np.abs(kinship)
    kin /= np.abs(kin).sum(axis=0)

    columns = [np.log(size), np.log(ends.duration)[:, None], backward]
    columns += [mean, spread, np.log(pace / pace.mean()), np.log(pace / spread)]
    for pose in (ends.start, ends.target):
        unusual = (pose - mean) / spread
        columns += [pose, np.sign(pose) * np.sqrt(np.abs(pose)), unusual, unusual @ kin]
    for change in (move, leaving, landing):
        columns += [change / size, np.arcsinh(10 * change / size)]
    columns += [np.arcsinh(3 * bend / size) for bend in bends]
    for change in (move, leaving, landing, *bends):
        columns.append(np.tanh((change / pace) @ kin * pace / size))
    # Whether the move is already under way at the start, or still going at the end, tells when
    # it happens. Related controls share that timing, and the whole face does in part.
    products = (move * leaving, move * landing, leaving * landing, leaving**2, landing**2)
    for group in (kinship**2, np.full((len(pace), 1), 1 / len(pace), np.float32)):
        energy = (move**2 + leaving**2 + landing**2) @ group + 1e-4
        columns += [np.log(energy), *(product @ group / energy for product in products)]
    # A recorded face is never perfectly still, so this is a bare pose, whose motion is unknown.
    columns.append(~ends.target_velocity.any(axis=1, keepdims=True))
    return [np.broadcast_to(column, move.shape) for column in columns]


def waves(shares: Floats) -> Floats:
    """Return what each of the network's outputs adds (S, WAVES), in amplitudes."""
    return np.sin(np.pi * shares[:, None] * np.arange(1, WAVES + 1)) / _ANSWER_SCALE


def _thinned(takes: Sequence[Floats], most: int = 50_000) -> Floats:
    stride = -(-sum(map(len, takes)) // most)
    return np.concatenate([take[::stride] for take in takes])
