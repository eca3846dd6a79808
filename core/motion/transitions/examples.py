"""Training examples: random stretches of the takes, mirrored, retimed, scaled and reversed."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Floats, Ints
from ..harness.scenarios import CONTEXT
from .blends import Ends, plain_blend
from .familiarity import SHORTEST
from .features import Habits, amplitudes, describe, waves
from .settings import RATE, TransitionSettings

FEWEST_FRAMES = round(SHORTEST * RATE) + 2 * CONTEXT - 1  # of a take that is of any use
_EXAMPLES, _CANDIDATES = 80_000, 160_000  # curves in a round, and those they are picked from
_PER_FRAME = 40  # examples; a short library would be learned by heart from more
_SHARES = np.linspace(0, 1, 16)
_GAINS = (-0.5, 0.2)  # logarithms of the expression's strength
_FAVOR_MOTION = 1.3
_BARE = 0.25  # the share of requests that give only a pose, its velocity and a target pose


class Examples:
    """Draws features and answers for `fit_network_steps`. No stretch leaves its own take."""

    def __init__(
        self,
        takes: Sequence[Floats],
        weights: Floats,
        habits: Habits,
        mirror: Ints,
        settings: TransitionSettings,
    ) -> None:
        self._frames = np.concatenate(takes, dtype=np.float32)
        self._lengths = np.array([len(take) for take in takes])
        self._chances = weights * self._lengths / (weights @ self._lengths)
        self._habits, self._mirror, self._settings = habits, mirror, settings
        self._count = min(_EXAMPLES, _PER_FRAME * len(self._frames))

    def __call__(self, random: np.random.Generator) -> tuple[Floats, Floats]:
        controls = self._frames.shape[1]
        count = max(self._count * _CANDIDATES // _EXAMPLES // controls, 1)
        ends, recorded, backward = self.stretches(random, count)
        told = random.random((count, 1)) >= _BARE
        ends = ends._replace(
            start_acceleration=ends.start_acceleration * told,
            target_velocity=ends.target_velocity * told,
            target_acceleration=ends.target_acceleration * told,
        )
        # Picking curves by their size weighs their errors as the user sees them.
        sizes = amplitudes(ends, self._habits).ravel().astype(float)
        favor = sizes**_FAVOR_MOTION
        picked = random.choice(len(sizes), self._count, p=favor / favor.sum())
        rows, columns = np.divmod(picked, controls)
        described = describe(ends, self._habits, backward[:, None])
        features = np.stack([each[rows, columns] for each in described], axis=1, dtype=np.float32)
        curves = ends.mapped(lambda each: each[rows, columns, None])
        curves = curves._replace(duration=ends.duration[rows])
        detours = recorded[rows, :, columns] - plain_blend(curves, _SHARES)[..., 0]
        answers = detours @ np.linalg.pinv(waves(_SHARES)).T / sizes[picked, None]
        return features, answers.astype(np.float32)

    def stretches(self, random: np.random.Generator, count: int) -> tuple[Ends, Floats, Floats]:
        """Return requests, what was recorded between their ends (N, S, C), and which run back."""
        settings, margin = self._settings, CONTEXT - 1
        take = random.choice(len(self._lengths), count, p=self._chances)
        room = self._lengths[take] - 1 - 2 * margin
        speed = (1 + settings.retime) ** random.uniform(-1, 1, count)
        wanted = np.exp(random.uniform(np.log(SHORTEST), np.log(settings.longest), count))
        steps = np.clip(np.round(wanted * RATE * speed), 2, room)
        # Ends lie on whole frames: between them, interpolation would smooth the velocities.
        first = (np.cumsum(self._lengths) - self._lengths)[take] + margin
        first = first + np.floor(random.random(count) * (room - steps + 1))
        outside = np.arange(1, CONTEXT)
        places = first[:, None] + np.column_stack(
            [
                np.tile(-outside[::-1], (count, 1)),
                steps[:, None] * _SHARES,
                steps[:, None] + outside,
            ]
        )
        backward = random.random(count) < 0.5
        places[backward] = places[backward, ::-1]
        below = np.floor(places).astype(int)
        part = (places - below)[..., None].astype(np.float32)
        poses = self._frames[below] * (1 - part) + self._frames[np.ceil(places).astype(int)] * part
        mirrored = random.random(count) < 0.5
        poses[mirrored] = poses[mirrored][..., self._mirror]
        poses *= np.exp(random.uniform(*_GAINS, (count, 1, 1))).astype(np.float32)

        lead, tail = poses[:, :CONTEXT], poses[:, -CONTEXT:]
        ends = Ends.between(lead, tail, steps / RATE / speed, RATE * speed[:, None, None])
        return ends, poses[:, margin:-margin], backward.astype(np.float32)
