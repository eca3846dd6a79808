"""Cleaning a whole take: stabilizing it, undoing swaps, rejecting spikes and filling gaps."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..errors import FacewrightError
from ..geometry.rigid import move_frames, nearest_rotations
from ..progress import Progress, Steps
from .frame_repair import FEWEST_MARKERS, repair_frames
from .prior import Inference, ShapePrior
from .settings import CleanSettings
from .take import MarkerTake, Sample

_ERROR_LASTS = 0.5  # seconds
_BLOCK_SAMPLES = 100_000  # a block and its temporaries stay in the processor's cache


@dataclass(frozen=True, eq=False)
class CleanTake:
    """Raw frame `f` was stabilized by `rotations[f] @ p + translations[f]`."""

    take: MarkerTake  # no sample is missing; inferred ones are flagged as filled
    rotations: Floats
    translations: Floats
    swapped: Ints  # (M,): frames in which the marker had another's label
    spikes: Ints  # (M,): samples rejected
    tracked: Bools  # (F,): the frame shows enough markers; the others are bridged in time

    @property
    def blank_frames(self) -> int:
        return int((~self.tracked).sum())

    def move(self, rows: slice, turns: Floats, shifts: Floats) -> None:
        """Correct these frames' stabilization, in place, by one more rigid motion each."""
        self.take.positions[rows] = move_frames(self.take.positions[rows], turns, shifts)
        self.rotations[rows] = turns @ self.rotations[rows]
        self.translations[rows] = (turns @ self.translations[rows, :, None])[..., 0] + shifts

    def part(self, rows: slice) -> "CleanTake":
        """Return a view of these rows, with the whole's counts of swaps and spikes."""
        take = replace(
            self.take, positions=self.take.positions[rows], status=self.take.status[rows]
        )
        pose = self.rotations[rows], self.translations[rows]
        return CleanTake(take, *pose, self.swapped, self.spikes, self.tracked[rows])


def clean_take_steps(
    take: MarkerTake, prior: ShapePrior, settings: CleanSettings, frames: Ints | None = None
) -> Steps[CleanTake]:
    """Return the take stabilized to the prior's mean, with every sample present.

    Each inferred sample is the prior's mean, conditioned on its frame's measured samples.
    `frames` (F,) number the rows if they skip any.
    """
    frames = np.arange(take.frame_count) if frames is None else frames
    inference = Inference(prior)
    frame_count, marker_count = take.status.shape
    positions = np.empty(take.positions.shape, np.float32)
    rotations, translations = np.empty((frame_count, 3, 3)), np.empty((frame_count, 3))
    measured = np.empty(take.status.shape, bool)
    swapped, spikes = np.zeros(marker_count, int), np.zeros(marker_count, int)
    size = max(_BLOCK_SAMPLES // marker_count, 1)
    for first in range(0, frame_count, size):
        yield Progress(first / frame_count, "Cleaning markers")
        block = slice(first, first + size)
        repaired = repair_frames(take.positions[block], inference, settings)
        positions[block], measured[block] = repaired.positions, repaired.measured
        rotations[block], translations[block] = repaired.rotations, repaired.translations
        swapped += repaired.swapped.sum(axis=0)
        spikes += repaired.spikes.sum(axis=0)

    tracked = measured.any(axis=1)
    if not tracked.any():
        raise FacewrightError(
            f"No frame of '{take.name}' shows {FEWEST_MARKERS} of the bound markers at once."
        )
    if not tracked.all():
        for values in (positions, rotations, translations):
            _bridge(values, tracked, frames)
        rotations[~tracked] = nearest_rotations(rotations[~tracked])
    _join_gaps(positions, measured, inference, frames, take.rate)
    if settings.model_trust < 1:
        for marker in np.flatnonzero(measured.any(axis=0)):
            _bridge(positions[:, marker], measured[:, marker], frames, 1 - settings.model_trust)

    measured &= take.status != Sample.FILLED
    status = ~measured * np.uint8(Sample.FILLED)
    cleaned = replace(take, positions=positions, status=status)
    return CleanTake(cleaned, rotations, translations, swapped, spikes, tracked)


def _join_gaps(
    positions: Floats, measured: Bools, inference: Inference, frames: Ints, rate: float
) -> None:
    """Carry the model's error at each end of a gap into it, in place, so that nothing pops."""
    ends = np.zeros_like(measured)
    ends[:-1] = measured[:-1] & ~measured[1:]
    ends[1:] |= measured[1:] & ~measured[:-1]
    rows = np.flatnonzero(ends.any(axis=1))
    if not len(rows):
        return
    mean = inference.mean.astype(np.float32)
    blocks = np.array_split(rows, 1 + len(rows) // 1000)
    errors = np.concatenate(
        [
            inference.differences(inference.surprises(positions[b] - mean)[1], ends[b])
            for b in blocks
        ]
    )
    end_rows, end_markers = np.nonzero(ends)
    for marker in np.unique(end_markers):
        own = end_markers == marker
        gaps = np.flatnonzero(~measured[:, marker])
        gap_frames, end_frames = frames[gaps], frames[end_rows[own]]
        place = np.interp(gap_frames, end_frames, np.arange(own.sum()))
        for side, share in ((np.floor, 1 - place % 1), (np.ceil, place % 1)):
            end = side(place).astype(int)
            fading = share * np.exp(-np.abs(gap_frames - end_frames[end]) / (_ERROR_LASTS * rate))
            positions[gaps, marker] += fading[:, None] * errors[own][end]


def _bridge(values: Floats, known: Bools, frames: Ints, share: float = 1.0) -> None:
    """Move unknown rows, in place, toward the straight line between the known ones."""
    rows, gaps = np.flatnonzero(known), np.flatnonzero(~known)
    place = np.interp(frames[gaps], frames[rows], np.arange(len(rows)))
    before, after = rows[np.floor(place).astype(int)], rows[np.ceil(place).astype(int)]
    along = (place % 1).astype(values.dtype).reshape(-1, *[1] * (values.ndim - 1))
    line = values[before] + along * (values[after] - values[before])
    values[gaps] += share * (line - values[gaps])
