"""What a solve produces."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..markers.take import MarkerTake
from ..rig.curves import ControlCurves, HeadMotion
from ..spill import blocks_of
from .binding import MarkerBinding

ACTIVE_THRESHOLD = 0.02


@dataclass(frozen=True, eq=False)
class SolveResult:
    """Curves, head motion and the evidence for them, one row per solved frame."""

    curves: ControlCurves
    head: HeadMotion
    binding: MarkerBinding
    markers: MarkerTake  # cleaned and stabilized, in the rig's space and the binding's order
    # (F, M) in the actor's meters: how far each marker is from where the curves put it.
    # NaN where the sample was not measured or the marker is not on the face.
    residuals: Floats
    warnings: tuple[str, ...] = ()
    taught: ControlCurves | None = None  # the part of `curves` that examples added

    @property
    def mean_residual(self) -> float:
        """The mean marker distance in meters."""
        total, count = 0.0, 0
        for block in blocks_of(self.residuals):
            measured = np.isfinite(self.residuals[block])
            total += float(self.residuals[block].sum(where=measured, dtype=np.float64))
            count += int(np.count_nonzero(measured))
        return total / max(count, 1)

    @property
    def mean_active_controls(self) -> float:
        """How many controls are away from rest in an average frame."""
        values = self.curves.values
        active = (np.abs(values[block]) > ACTIVE_THRESHOLD for block in blocks_of(values))
        return float(sum(map(np.count_nonzero, active)) / len(values))

    def cleaned_take(self) -> MarkerTake:
        """Return `markers` as a take of its own, whose timecode is that of its first frame."""
        return self.markers.starting_later(float(self.curves.times[0]))

    def summary(self) -> str:
        return (
            f"Solved {len(self.curves.times)} frames from {self.binding.on_face.sum()} "
            f"face markers: mean marker distance {1000 * self.mean_residual:.2f} mm, "
            f"{self.mean_active_controls:.1f} controls active"
        )
