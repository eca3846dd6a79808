"""Seeded requests for transitions, cut from recorded motion."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...errors import FacewrightError
from .settings import HarnessSettings

CONTEXT = 3  # frames known at each end: a pose, and the neighbors that tell how it moves
_BATCH_VALUES = 200_000


@dataclass(frozen=True, eq=False)
class Recordings:
    """Unbroken stretches of pose vectors, all at one rate."""

    labels: tuple[str, ...]
    poses: tuple[Floats, ...]  # each (F, D)
    rate: float


class Place(NamedTuple):
    recording: int
    frame: int


class Scenario(NamedTuple):
    """Get from one recorded moment to another in so many frames."""

    number: int  # from 1; with the settings, it is all that a replay needs
    start: Place
    target: Place
    steps: int

    @property
    def is_gap(self) -> bool:
        """Whether the recording itself shows the way."""
        return self.target == (self.start.recording, self.start.frame + self.steps)


@dataclass(frozen=True, eq=False)
class Batch:
    """Scenarios of one length. A method reads `lead` and `tail`; `recorded` is the answer."""

    scenarios: Sequence[Scenario]
    rate: float
    lead: Floats  # (N, CONTEXT, D), ending on the start pose
    tail: Floats  # (N, CONTEXT, D), starting on the target pose
    recorded: Floats  # (N, steps + 1, D), from start to target; NaN for a join

    @property
    def steps(self) -> int:
        return self.scenarios[0].steps

    def in_context(self, paths: Floats, frames: int = CONTEXT - 1) -> Floats:
        """Return paths (N, steps + 1, D) between the frames that come before and after them."""
        before, after = self.lead[:, -1 - frames : -1], self.tail[:, 1 : 1 + frames]
        return np.concatenate([before, paths, after], axis=1)


class Attempt(NamedTuple):
    """A method's answer to a batch."""

    paths: Floats  # (N, steps + 1, D), start and target included
    covered: Bools | None = None  # (N,), false where a model gave way to a plain blend


def draw_scenarios(recordings: Recordings, settings: HarnessSettings) -> list[Scenario]:
    """Return gaps and joins at random places. Asking for more only adds to the list."""
    lengths = np.array([len(each) for each in recordings.poses])
    fewest = max(round(settings.shortest * recordings.rate), 2)
    room = int(lengths.max(initial=0)) - 2 * CONTEXT + 1
    if room < fewest:
        raise FacewrightError(
            f"No clip is longer than the shortest transition, {settings.shortest:g} s. "
            "Add longer clips, or test shorter transitions."
        )
    most = min(max(round(settings.longest * recordings.rate), fewest), room)
    dice = np.random.default_rng(int(settings.seed)).random((int(settings.scenarios), 4))
    scenarios = []
    for number, (kind, length, here, there) in enumerate(dice.tolist(), 1):
        steps = fewest + int(length * (most - fewest + 1))
        if kind < settings.joins:
            start, target = _place(lengths, 0, here), _place(lengths, 0, there)
        else:
            start = _place(lengths, steps, here)
            target = Place(start.recording, start.frame + steps)
        scenarios.append(Scenario(number, start, target, steps))
    return scenarios


def every_gap(recordings: Recordings, steps: int, stride: int = 1) -> list[Scenario]:
    """Return the gaps of this length that start on every `stride`th frame."""
    starts = (
        Place(index, frame)
        for index, poses in enumerate(recordings.poses)
        for frame in range(CONTEXT - 1, len(poses) - steps - CONTEXT + 1, stride)
    )
    return [
        Scenario(number, start, Place(start.recording, start.frame + steps), steps)
        for number, start in enumerate(starts, 1)
    ]


def batches(recordings: Recordings, scenarios: Sequence[Scenario]) -> Iterator[tuple[Ints, Batch]]:
    """Yield the scenarios in batches, each with its places in the list."""
    by_length = defaultdict(list)
    for row, scenario in enumerate(scenarios):
        by_length[scenario.steps].append(row)
    for steps, rows in by_length.items():
        size = max(_BATCH_VALUES // (steps * recordings.poses[0].shape[1]), 1)
        for first in range(0, len(rows), size):
            chosen = rows[first : first + size]
            yield np.array(chosen), batch_of(recordings, [scenarios[row] for row in chosen])


def batch_of(recordings: Recordings, scenarios: Sequence[Scenario]) -> Batch:
    """Cut the frames of scenarios that share a length."""

    def cut(place: Place, first: int, count: int) -> Floats:
        return recordings.poses[place.recording][place.frame + first :][:count]

    unknown = np.full((scenarios[0].steps + 1, recordings.poses[0].shape[1]), np.nan)
    return Batch(
        scenarios,
        recordings.rate,
        np.array([cut(each.start, 1 - CONTEXT, CONTEXT) for each in scenarios], float),
        np.array([cut(each.target, 0, CONTEXT) for each in scenarios], float),
        np.array([cut(s.start, 0, s.steps + 1) if s.is_gap else unknown for s in scenarios], float),
    )


def _place(lengths: Ints, steps: int, share: float) -> Place:
    """Return the frame at this share of all those that have context, and `steps` frames ahead."""
    counts = np.maximum(lengths - steps - 2 * (CONTEXT - 1), 0)
    ends = np.cumsum(counts)
    chosen = int(share * ends[-1])
    index = int(np.searchsorted(ends, chosen, side="right"))
    return Place(index, chosen - int(ends[index] - counts[index]) + CONTEXT - 1)
