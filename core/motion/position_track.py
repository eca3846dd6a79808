"""Positions of one thing over time: a ball's flight, or a performer's sensor."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats

# Each turns rows of positions with that axis up into Z up, as Blender's importers do.
TO_Z_UP = {"z": np.eye(3), "y": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])}
METERS = {"m": 1.0, "cm": 0.01, "mm": 0.001}


@dataclass(frozen=True)
class PositionTrack:
    """Samples at rising, possibly uneven, times."""

    name: str
    times: Floats  # (N,) seconds
    positions: Floats  # (N, 3); NaN where missing
    unit: float | None = None  # meters, if the source says

    def measured(self) -> "PositionTrack":
        """Return the samples that have a position, and of several at one time the first."""
        seen = np.flatnonzero(np.isfinite(self.positions).all(axis=1))
        seen = seen[np.diff(self.times[seen], prepend=-np.inf) > 0]
        return replace(self, times=self.times[seen], positions=self.positions[seen])

    def converted(self, up: str, unit: float) -> "PositionTrack":
        """Return the track in meters with Z up."""
        return replace(self, positions=self.positions @ TO_Z_UP[up] * unit, unit=1.0)
