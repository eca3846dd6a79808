"""A prop's path through the set."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from ...markers.take import Sample
from .paths import Motion

_LANDING = 0.4  # meters a second, down and then up, that make a corner a bounce


class Moments(NamedTuple):
    times: Floats
    positions: Floats


@dataclass(frozen=True, eq=False)
class PropTrack:
    times: Floats  # (F,) seconds from the first camera's first frame
    positions: Floats  # (F, 3) meters; NaN where missing
    status: Ints  # (F,) `Sample` values
    pixels: Floats  # (F, C, 2) that were used; NaN for the other cameras
    errors: Floats  # (F,) RMS pixels; NaN unless measured
    offsets: Floats  # (F, C) seconds to take from `times` for each camera's own; they may drift
    size: float  # the prop's width in meters as seen; NaN for ready-made tracks
    warnings: tuple[str, ...] = ()

    def count(self, status: Sample) -> int:
        return int((self.status == status).sum())

    def corners(self) -> Moments:
        """Return the bounces and hits that fall between two samples."""
        known = self.status != Sample.MISSING
        motion = Motion(self.times, self.positions, np.append(known[:-1] & known[1:], False))
        index = np.flatnonzero(np.isfinite(motion.corners))
        after = motion.corners[index]
        return Moments(self.times[index] + after, motion.at(index, after))

    def bounces(self) -> Moments:
        """Return where a fall turns into a rise while the prop carries on its way. Z is up."""
        height, count = self.positions[:, 2], len(self.times)
        lows = np.arange(2, count - 2)
        lows = lows[(height[lows] < height[lows - 1]) & (height[lows] <= height[lows + 1])]
        before, after = (
            (self.positions[lows + at + 1] - self.positions[lows + at])
            / (self.times[lows + at + 1] - self.times[lows + at])[:, None]
            for at in (-2, 1)
        )
        turn = np.linalg.norm((after - before)[:, :2], axis=1)  # a bat changes this; a floor little
        rebound = after[:, 2] - before[:, 2]
        lows = lows[(before[:, 2] < -_LANDING) & (after[:, 2] > _LANDING) & (turn < 0.5 * rebound)]
        times, positions, corners = self.times[lows], self.positions[lows], self.corners()
        for at, low in enumerate(lows):
            first, last = np.searchsorted(corners.times, self.times[[low - 1, low + 1]])
            for time, position in zip(*(each[first:last] for each in corners), strict=True):
                if position[2] < positions[at, 2]:
                    times[at], positions[at] = time, position
        return Moments(times, positions)

    def summary(self) -> str:
        return (
            f"Tracked {self.count(Sample.MEASURED):,} of {len(self.times):,} frames, to "
            f"{np.nanmedian(self.errors):.2f} pixels; {self.count(Sample.FILLED):,} bridged, "
            f"{self.count(Sample.MISSING):,} missing"
        )
