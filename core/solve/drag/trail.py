"""The poses that a run of drags has passed through, so that dragging back finds them again.

Many poses put a point in one place, and a drag on its own cannot know which one it came from.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...arrays import Floats

_LONGEST = 256
_SAME = 1e-4  # of a slider; Blender keeps them in single precision, and layers add up


class _Leg(NamedTuple):
    start: Floats
    end: Floats
    displacement: Floats


class Trail:
    """Drags of which each began where the one before it ended."""

    def __init__(self) -> None:
        self._legs: list[_Leg] = []

    def add(self, start: Floats, end: Floats, displacement: Floats) -> None:
        self._legs = [*self._leading_to(start), _Leg(start, end, displacement)][-_LONGEST:]

    def ways_back(self, pose: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Yield each earlier pose, latest first, with the displacement that undoes those since."""
        displacement = np.zeros(3)
        for leg in reversed(self._leading_to(pose)):
            displacement = displacement - leg.displacement
            yield leg.start, displacement

    def _leading_to(self, pose: Floats) -> list[_Leg]:
        """Leave out the drags that were undone, or all if the pose was set some other way."""
        ends = [n for n, leg in enumerate(self._legs) if np.abs(leg.end - pose).max() < _SAME]
        return self._legs[: ends[-1] + 1] if ends else []
