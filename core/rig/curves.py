"""Control values and head motion over time."""

from dataclasses import dataclass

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


@dataclass(frozen=True, eq=False)
class HeadMotion:
    """The head's rigid motion away from its neutral pose, in the rig's axes and size.

    A point `p` of the rig goes to `rotations[f] @ p + translations[f]`.
    """

    times: Floats  # (F,)
    rotations: Floats  # (F, 3, 3)
    translations: Floats  # (F, 3)
