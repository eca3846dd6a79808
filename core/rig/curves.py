"""Control values and head motion over time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats


@dataclass(frozen=True, eq=False)
class ControlCurves:
    """Samples of named controls. Times rise, in seconds from the take's first sample."""

    names: tuple[str, ...]
    times: Floats  # (F,), float64
    values: Floats  # (F, C)
    start_timecode: float | None = None  # of time zero, in seconds since midnight

    @property
    def duration(self) -> float:
        """Seconds from the first sample to the last."""
        return float(self.times[-1] - self.times[0]) if len(self.times) else 0.0

    def column(self, name: str) -> Floats:
        """Return one control's values (F,)."""
        return self.values[:, self.names.index(name)]

    def resampled(self, names: Sequence[str], times: Floats) -> Floats:
        """Return the named controls' values (F, C) at other times; an absent control rests."""
        values = np.zeros((len(times), len(names)), np.float32)
        for index, name in enumerate(names):
            if name in self.names:
                values[:, index] = np.interp(times, self.times, self.column(name))
        return values


@dataclass(frozen=True, eq=False)
class HeadMotion:
    """The head's rigid motion away from its neutral pose, in the rig's axes and size.

    A point `p` of the rig goes to `rotations[f] @ p + translations[f]`.
    """

    times: Floats  # (F,)
    rotations: Floats  # (F, 3, 3)
    translations: Floats  # (F, 3)
