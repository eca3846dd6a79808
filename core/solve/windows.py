"""Solving a long take in overlapping windows, so that the solver's memory does not grow with it.

A window reaches past its own frames by more than any filter does. Gaps can be longer still, so
it also gets the frames at which each marker was last and is next seen, however far off they are.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from ..markers.cleanup import CleanTake
from ..markers.frame_repair import FEWEST_MARKERS
from ..markers.take import MarkerTake, Sample
from ..progress import Steps, portion
from ..spill import blocks_of, long_array, release

WINDOW_FRAMES = 20_000  # as many as `noise_level` looks at, so the first window measures it
_OVERLAP = 5.0  # seconds; the noise gate, which looks farthest, needs 3.5


@dataclass(frozen=True, eq=False)
class Window:
    """Frames to clean, of which the rows `inside` are consecutive and are to be solved."""

    take: MarkerTake
    frames: Ints  # (F,): each row's frame in the whole take
    inside: slice


@dataclass(frozen=True, eq=False)
class SolvedFrames:
    clean: CleanTake
    values: Floats  # (F, C)
    residuals: Floats  # (F, M)

    def arrays(self) -> tuple[NDArray[Any], ...]:
        clean = self.clean
        pose = (clean.rotations, clean.translations, clean.tracked)
        return (clean.take.positions, clean.take.status, *pose, self.values, self.residuals)


def solve_windows_steps(
    take: MarkerTake, span: range, solve: Callable[[Window], Steps[SolvedFrames]]
) -> Steps[SolvedFrames]:
    """Return the frames of the span, as one call of `solve` on all of them would."""
    rows = slice(span.start, span.stop)
    take = replace(take, positions=take.positions[rows], status=take.status[rows])
    count, overlap = len(span), round(_OVERLAP * take.rate)
    if count <= WINDOW_FRAMES + overlap:
        return (yield from solve(Window(take, np.array(span), slice(0, count))))

    firsts = range(0, count, WINDOW_FRAMES)
    starts = [max(first - overlap, 0) for first in firsts]
    stops = [min(first + WINDOW_FRAMES + overlap, count) for first in firsts]
    earlier = _last_seen(take.status, starts)
    later = _last_seen(take.status[::-1], [count - stop for stop in reversed(stops)])[::-1]
    arrays: list[NDArray[Any]] = []
    swapped, spikes = np.zeros((2, len(take.names)), int)
    for first, start, stop, before, after in zip(
        firsts, starts, stops, earlier, later, strict=True
    ):
        frames = np.concatenate([before, np.arange(start, stop), count - 1 - after[::-1]])
        part = replace(take, positions=take.positions[frames], status=take.status[frames])
        release(take.positions, take.status)
        window = Window(part, span.start + frames, slice(len(before), len(frames) - len(after)))
        last = min(first + WINDOW_FRAMES, count)
        solved = yield from portion(solve(window), first / count, last / count)
        arrays = arrays or [long_array((count, *a.shape[1:]), a.dtype) for a in solved.arrays()]
        _store(arrays, slice(first, last), solved, first - start)
        swapped += solved.clean.swapped
        spikes += solved.clean.spikes
        del part, window, solved  # or two windows would be in memory at once

    positions, status, rotations, translations, tracked, values, residuals = arrays
    cleaned = replace(take, positions=positions, status=status)
    clean = CleanTake(cleaned, rotations, translations, swapped, spikes, tracked)
    return SolvedFrames(clean, values, residuals)


def _store(arrays: list[NDArray[Any]], rows: slice, solved: SolvedFrames, skipped: int) -> None:
    for whole, part in zip(arrays, solved.arrays(), strict=True):
        whole[rows] = part[skipped : skipped + rows.stop - rows.start]
        release(whole)


def _last_seen(status: Ints, limits: list[int]) -> list[Ints]:
    """Return, for each of the rising limits, the frames before it that last show some marker."""
    latest, found = np.full(status.shape[1], -1), []
    for start, stop in zip([0, *limits], limits, strict=False):
        for block in blocks_of(status[start:stop]):
            seen = status[start:stop][block] != Sample.MISSING
            seen[seen.sum(axis=1) < FEWEST_MARKERS] = False
            frames = start + block.stop - 1 - seen[::-1].argmax(axis=0)
            latest = np.where(seen.any(axis=0), frames, latest)
        found.append(np.unique(latest[latest >= 0]))
    return found
