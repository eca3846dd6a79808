"""Points joined into paths over time, in a picture or in space, and read between their samples."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...arrays import Bools, Floats, Ints

_TURN = 2.5  # steps by which a path may miss its prediction: 2 is a bounce straight back
_LONG = 2.5  # times the step before
_CORNER = 2.0  # how much more than its neighbors a step must bend to hold a corner


def link(frames: Ints, points: Floats, reach: float, slack: float, skip: int = 0) -> Ints:
    """Return a path number for each of the points (N, D), which are in the order of their frames.

    A path moves at most `reach` in a frame, may always stray by `slack` from where it was
    heading, and may be unseen for `skip` frames.
    """
    paths, speeds = np.arange(len(frames)), np.zeros_like(points)
    ends = np.empty(0, int)
    for new in np.split(np.arange(len(frames)), np.flatnonzero(np.diff(frames)) + 1):
        if not len(new):
            break
        ends = ends[frames[new[0]] - frames[ends] <= skip + 1]
        waited = (frames[new[0]] - frames[ends])[:, None]
        steps = points[new] - points[ends, None]
        misses = np.linalg.norm(steps - (waited * speeds[ends])[:, None], axis=-1)
        pace = np.linalg.norm(speeds[ends], axis=-1, keepdims=True)
        just_begun = (paths[ends] == ends)[:, None] & (waited == 1)
        allowed = np.where(just_begun, reach, slack + _TURN * pace)
        possible = (misses <= allowed) & (np.linalg.norm(steps, axis=-1) <= reach * waited)
        # The root keeps a perfect match from being broken up to make two poor ones.
        costs = np.where(possible, np.sqrt(misses / reach) - 1, 0)
        rows, columns = linear_sum_assignment(costs)
        rows, columns = (each[costs[rows, columns] < 0] for each in (rows, columns))
        paths[new[columns]] = paths[ends[rows]]
        speeds[new[columns]] = steps[rows, columns] / waited[rows]
        ends = np.concatenate([np.delete(ends, rows), new])
    return paths


class Motion:
    """The motion from each sample of some paths to the next, with corners kept sharp.

    A step follows the parabola through the smoother of its sides. Where both sides are smooth
    and meet within the step, as at a bounce, it follows the first up to there and then the second.
    """

    def __init__(self, times: Floats, points: Floats, joined: Bools) -> None:
        """`joined` (N,) says which samples lead on to the next one."""
        self.times, self.points = times, points
        self.spans = np.where(joined, np.roll(times, -1) - times, np.nan)
        self._slopes = (np.roll(points, -1, 0) - points) / self.spans[:, None]
        before = np.roll(self.spans, 1)[:, None]
        self._bends = (self._slopes - np.roll(self._slopes, 1, 0)) / (self.spans[:, None] + before)
        sizes = np.nan_to_num(np.linalg.norm(self._bends, axis=1), nan=np.inf)
        earlier = (sizes <= np.roll(sizes, -1))[:, None]
        self._bend = np.nan_to_num(np.where(earlier, self._bends, np.roll(self._bends, -1, 0)))

        self._before, self._after = self._side_bends(1, 2, 3), self._side_bends(-2, -3, -4)
        index = np.arange(len(times))
        apart = [self._leaving(index, at) - self._arriving(index, at) for at in (0, self.spans)]
        closing = apart[0] - apart[1]
        with np.errstate(invalid="ignore", divide="ignore"):
            share = (apart[0] * closing).sum(axis=1) / (closing**2).sum(axis=1)
        miss = np.linalg.norm(apart[0] - share[:, None] * closing, axis=1)
        bent = np.linalg.norm(self._bends, axis=1)
        # A long step, as over a gap, spreads a corner so thin that only its sides show it.
        long = self.spans > _LONG * before[:, 0]
        across = np.linalg.norm(closing, axis=1) / self.spans**2
        turn = np.where(long, across, (bent + np.roll(bent, -1)) / 2)
        sharp = turn > _CORNER * np.fmin(np.roll(bent, 1), np.roll(bent, -2))
        meet = (share > 0) & (share < 1) & (miss < 0.25 * np.linalg.norm(closing, axis=1))
        self.corners = np.where(sharp & meet, share * self.spans, np.nan)  # seconds into the step

    def at(self, index: Ints, after: Floats) -> Floats:
        """Return the points (M, D) that are `after` seconds into these steps."""
        late, span = after[:, None], np.nan_to_num(self.spans[index])[:, None]
        slope = np.nan_to_num(self._slopes[index])
        smooth = self.points[index] + late * (slope + (late - span) * self._bend[index])
        corner = self.corners[index, None]
        # The two sides miss each other a little, and the one carried further is the less sure.
        miss = self._leaving(index, corner) - self._arriving(index, corner)
        sharp = np.where(
            late < corner,
            self._leaving(index, after) - miss * late / self.spans[index, None],
            self._arriving(index, after) + miss * (1 - late / self.spans[index, None]),
        )
        return np.where(np.isnan(corner), smooth, sharp)

    def _side_bends(self, *shifts: int) -> Floats:
        """Return the bend on one side of each step; over a gap, noise calls for several."""
        bends = np.stack([np.roll(self._bends, by, 0) for by in shifts])
        sizes = np.linalg.norm(bends, axis=2)
        sizes[np.isnan(sizes).cumsum(axis=0) > 0] = np.nan  # past the path's end
        smooth = (sizes <= _CORNER * np.fmin.reduce(sizes))[..., None]  # without other corners
        steady = np.where(smooth, bends, 0).sum(axis=0) / np.maximum(smooth.sum(axis=0), 1)
        long = self.spans > _LONG * np.roll(self.spans, 1)
        return np.where(long[:, None], steady, np.nan_to_num(bends[0]))

    def _leaving(self, index: Ints, after: Floats | float) -> Floats:
        """Carry the motion before the step on into it."""
        late, earlier = np.reshape(after, (-1, 1)), index - 1
        bend = self._before[index] * (late + self.spans[earlier, None])
        return self.points[index] + late * (self._slopes[earlier] + bend)

    def _arriving(self, index: Ints, after: Floats | float) -> Floats:
        """Carry the motion after the step back into it."""
        early = np.reshape(after, (-1, 1)) - self.spans[index, None]
        end = (index + 1) % len(self.times)
        bend = self._after[index] * (early - self.spans[end, None])
        return self.points[end] + early * (self._slopes[end] + bend)
