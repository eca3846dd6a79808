"""A recording of named 3D markers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from ..arrays import Floats, Ints


class Sample(IntEnum):
    """Where a marker's position in one frame came from."""

    MEASURED = 0
    FILLED = 1
    MISSING = 2


@dataclass(frozen=True, eq=False)
class MarkerTake:
    """Evenly timed samples in the recording's own axes. Names are unique."""

    names: tuple[str, ...]
    positions: Floats  # (F, M, 3), float32 meters; NaN where missing
    rate: float  # samples a second
    status: Ints  # (F, M), uint8 `Sample` values
    start_timecode: float | None = None  # seconds since midnight
    name: str = "the take"  # for messages

    @classmethod
    def measured(
        cls,
        names: Sequence[str],
        positions: Floats,
        rate: float,
        start_timecode: float | None = None,
        name: str = "the take",
    ) -> "MarkerTake":
        """Return a take whose finite samples are measured and whose others are missing."""
        positions = np.ascontiguousarray(positions, np.float32)
        missing = ~np.isfinite(positions[..., 0] + positions[..., 1] + positions[..., 2])
        if not np.isnan(positions[missing]).all():
            positions = np.where(missing[..., None], np.float32(np.nan), positions)
        status = missing.astype(np.uint8) * np.uint8(Sample.MISSING)
        return cls(tuple(names), positions, float(rate), status, start_timecode, name)

    @property
    def frame_count(self) -> int:
        return len(self.positions)

    @property
    def times(self) -> Floats:
        """Each frame's time (F,), in seconds from the first."""
        return np.arange(self.frame_count) / self.rate

    @property
    def duration(self) -> float:
        """Seconds of recording: each sample lasts one period."""
        return self.frame_count / self.rate

    @property
    def missing_share(self) -> float:
        """The share of samples, from 0 to 1, that have no position."""
        return float(np.mean(self.status == Sample.MISSING)) if self.status.size else 0.0

    def starting_later(self, seconds: float) -> "MarkerTake":
        """Return the take with its timecode, if it has one, this much later."""
        if self.start_timecode is None:
            return self
        return replace(self, start_timecode=self.start_timecode + seconds)

    def with_markers(self, markers: Ints) -> "MarkerTake":
        """Return the take with only these markers, in this order."""
        if np.array_equal(markers, np.arange(len(self.names))):
            return self
        return replace(
            self,
            names=tuple(self.names[marker] for marker in markers),
            positions=np.take(self.positions, markers, axis=1),
            status=np.take(self.status, markers, axis=1),
        )
