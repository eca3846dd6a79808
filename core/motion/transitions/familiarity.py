"""Whether the training takes cover a request."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints
from .blends import Ends
from .settings import RATE

SHORTEST = 4 / RATE  # seconds; below this a plain blend is as good
_MOST_POSES = 1500
_APART = 2.0  # seconds after which a pose counts as another occasion
_SLACK = 1.5
_LEAST_REACH = 0.25  # of a control's range


class Familiarity(NamedTuple):
    """The bounds of the training takes, in units of the controls' ranges."""

    poses: Floats  # (P, C), spread over the takes
    reach: float  # how far from the nearest of them a pose may be
    fastest: float  # the speed of the whole pose, per second
    longest: float  # seconds

    @classmethod
    def of(cls, takes: Sequence[Floats], mirror: Ints, longest: float) -> "Familiarity":
        """Allow the distances at which the takes' own poses lie from those of other occasions."""
        frames = np.concatenate(takes)
        rows = np.unique(np.linspace(0, len(frames) - 1, _MOST_POSES // 2).astype(int))
        poses = np.concatenate([frames[rows], frames[rows][:, mirror]])
        distances = _distances(frames[rows], poses)
        apart = min(_APART * RATE, len(frames) / 4)
        distances[np.abs(rows[:, None] - np.tile(rows, 2)) < apart] = np.inf
        reach = max(_SLACK * np.percentile(distances.min(axis=1), 99), _LEAST_REACH)
        fastest = max(np.linalg.norm(np.diff(take, axis=0), axis=1).max() for take in takes) * RATE
        return cls(poses.astype(np.float32), float(reach), float(_SLACK * fastest), longest)

    def doubts(self, ends: Ends) -> dict[str, Bools]:
        """Return which requests (N,) are not covered, by the reason."""
        far = [_distances(pose, self.poses).min(axis=1) for pose in (ends.start, ends.target)]
        average = (ends.target - ends.start) / ends.duration[:, None]
        speeds = np.linalg.norm([ends.start_velocity, ends.target_velocity, average], axis=2)
        return {
            f"the model learned {SHORTEST:.2f} to {self.longest:.2f} s": (
                (ends.duration < SHORTEST - 1e-6) | (ends.duration > self.longest + 1e-6)
            ),
            "a pose is unlike any in the training clips": np.maximum(*far) > self.reach,
            "the motion is faster than any in the training clips": (
                speeds.max(axis=0) > self.fastest
            ),
        }


def _distances(these: Floats, those: Floats) -> Floats:
    squares = (these**2).sum(axis=1)[:, None] + (those**2).sum(axis=1) - 2 * these @ those.T
    return np.asarray(np.sqrt(np.maximum(squares, 0)))
