"""Tracked dots. This module loads neither OpenCV nor SciPy, so panels may use it."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...markers.take import MarkerTake, Sample


class DotState(IntEnum):
    """How well one marker is known in one frame."""

    TRACKED = 0
    ONE_VIEW = 1  # one of several cameras sees it, so its depth comes from its neighbors
    DOUBTFUL = 2  # it strays from its neighbors, or the cameras disagree
    HIDDEN = 3

    @property
    def label(self) -> str:
        return "in one view" if self == DotState.ONE_VIEW else self.name.lower()


class DotFix(NamedTuple):
    """The user's word that a marker is at a pixel of one camera, in a frame of the footage."""

    frame: int
    marker: int
    camera: int
    x: float
    y: float


@dataclass(frozen=True, eq=False)
class DotTracks:
    """Every marker in consecutive frames of the footage, from `first_frame` on."""

    names: tuple[str, ...]
    pixels: Floats  # (F, C, M, 2) float32; NaN where unseen
    positions: Floats  # (F, M, 3) float32 meters; a prediction where hidden
    states: Ints  # (F, M) uint8 `DotState` values
    rate: float
    first_frame: int = 0
    fixes: tuple[DotFix, ...] = ()

    @property
    def flagged(self) -> Bools:
        """The samples (F, M) worth a look: where a marker starts to be doubtful or hidden.

        Trouble that returns within a second counts once, and so does a loss of the whole face.
        """
        troubled = self.states >= DotState.DOUBTFUL
        counts = np.cumsum(troubled, axis=0, dtype=np.int32)
        before = np.maximum(np.arange(len(counts)) - round(self.rate), 0)
        flagged = troubled & (counts - counts[before] + troubled[before] == 1)
        lost = (self.states == DotState.HIDDEN).all(axis=1)
        flagged[lost] &= np.cumsum(flagged[lost], axis=1) == 1
        return np.asarray(flagged)

    def take(self, name: str = "the take", start_timecode: float | None = None) -> MarkerTake:
        """Return the markers that were ever tracked; the others' depth is only a guess.

        Tracked samples count as measured, hidden ones are gaps, and the rest count as filled.
        """
        kept = np.flatnonzero((self.states == DotState.TRACKED).any(axis=0))
        states, names = self.states[:, kept], tuple(self.names[marker] for marker in kept)
        positions = np.ascontiguousarray(self.positions[:, kept])
        positions[states == DotState.HIDDEN] = np.nan
        status = np.array([Sample.MEASURED, Sample.FILLED, Sample.FILLED, Sample.MISSING], np.uint8)
        return MarkerTake(names, positions, self.rate, status[states], start_timecode, name)

    def summary(self) -> str:
        shares = np.bincount(self.states.ravel(), minlength=4) / max(self.states.size, 1)
        parts = [
            f"{share:.1%} {state.label}"
            for state, share in zip(DotState, shares, strict=True)
            if share >= 0.0005
        ]
        return f"{len(self.names)} dots in {len(self.states)} frames: {', '.join(parts)}"
