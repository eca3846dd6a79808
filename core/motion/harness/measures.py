"""What can be wrong with a transition, as numbers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from .plausibility import learn_plausibility
from .scenarios import Batch, Recordings

_EXTREME = 99  # percentile of the recorded frames
_ARRIVED = 1e-4
_IMPLAUSIBLE = 5.0


@dataclass(frozen=True)
class Measure:
    """Turns a batch and its paths (N, steps + 1, D) into a figure for each; NaN if it has none."""

    name: str
    meaning: str
    of: Callable[[Batch, Floats], Floats]
    limit: float | None = None  # a figure past it is a fault; above zero
    higher_is_better: bool = False

    def severity(self, figures: Floats) -> Floats:
        """Return the figures as multiples of the limit, so that above 1 is a fault."""
        if self.limit is None:
            return np.zeros_like(figures)
        if self.higher_is_better:
            return np.nan_to_num(2 - figures / self.limit)
        return np.nan_to_num(figures / self.limit)


def standard_measures(recordings: Recordings) -> list[Measure]:
    """Return pop, jitter, arrival, plausibility and error, scaled to the recorded motion."""
    sharpest, roughest = (_extreme(recordings, order) for order in (2, 3))
    plausibility = learn_plausibility(recordings)

    def pop(batch: Batch, paths: Floats) -> Floats:
        return np.asarray(_differences(batch.in_context(paths, 1), 2).max(axis=1) / sharpest)

    def jitter(batch: Batch, paths: Floats) -> Floats:
        jerks = _differences(batch.in_context(paths), 3)
        return np.asarray(np.sqrt((jerks**2).mean(axis=1)) / roughest)

    return [
        Measure(
            "Pop",
            "The sharpest change of velocity, seams included. 1% of recorded frames pass 1.",
            pop,
            1.0,
        ),
        Measure("Jitter", "RMS jerk. 1% of recorded frames pass 1.", jitter, 1.0),
        Measure("Arrival", "The largest miss of the target pose.", arrival_error, _ARRIVED),
        Measure(
            "Plausibility",
            "The percentage of recorded frames that are less likely. Recordings average 50.",
            lambda batch, paths: plausibility(batch.in_context(paths, 1)),
            _IMPLAUSIBLE,
            higher_is_better=True,
        ),
        Measure(
            "Error",
            "RMS distance from the recording, in hundredths of a value. Joins have none.",
            lambda batch, paths: 100 * recorded_error(batch, paths),
        ),
    ]


def arrival_error(batch: Batch, paths: Floats) -> Floats:
    return np.asarray(np.abs(paths[:, -1] - batch.tail[:, 0]).max(axis=1))


def recorded_error(batch: Batch, paths: Floats) -> Floats:
    """Return the RMS difference (N,) from the recording, over the frames between the ends."""
    return np.asarray(np.sqrt(((paths - batch.recorded)[:, 1:-1] ** 2).mean(axis=(1, 2))))


def _differences(poses: Floats, order: int) -> Floats:
    return np.asarray(np.linalg.norm(np.diff(poses, order, axis=-2), axis=-1))


def _extreme(recordings: Recordings, order: int) -> float:
    sizes = np.concatenate([_differences(poses, order) for poses in recordings.poses])
    return max(float(np.percentile(sizes, _EXTREME)), 1e-9)
