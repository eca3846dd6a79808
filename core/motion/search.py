"""The moments of many takes that are nearest to a pose or a motion, found exactly.

The distance from a motion q, sampled at offsets o, to the frames from t on is
sqrt(mean_k |x[t + o_k] - q_k|^2). Each frame meets each q_k once, in one matrix product, and the
windows are sums of shifted rows of it. So they are never laid out, and any length can be asked for.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..progress import Progress, Steps, finish
from ..rig.curves import ControlCurves
from .clips import Clip, frame_rate, values_at
from .renaming import on_controls

RATE = 30.0  # frames a second that are compared
MOST_SAMPLES = 16  # of a motion
MAX_VALUES = 1_000_000_000  # frames times controls: 4 GB
APART = 15  # frames between two results of one take, at least
_SPEEDS = (1.0, 0.75, 0.87, 1.15, 1.33)
_CHUNK = 4096  # frames whose products stay in the processor's cache
_BLOCK = 512
_MOST_TIES = 8  # blocks that are measured again in double precision, for each result


class Match(NamedTuple):
    clip: Clip
    distance: float  # in units of a control's range


class MotionIndex:
    """All takes end to end, on one list of controls. A control that a take lacks is at rest."""

    def __init__(self, names: Sequence[str], takes: dict[str, tuple[Floats, float]]) -> None:
        """Take over each take's poses (C, F) at `RATE`, and the rate that its frames count in."""
        self.names, self.sources = tuple(names), tuple(takes)
        self._rates = [rate for _, rate in takes.values()]
        self._starts = np.cumsum([0, *(poses.shape[1] for poses, _ in takes.values())])
        self._poses = np.empty((len(names), self._starts[-1]), np.float32)
        for source, start, end in zip(self.sources, self._starts, self._starts[1:], strict=False):
            self._poses[:, start:end] = takes.pop(source)[0]
        # A channel in degrees or centimeters would drown out those that run from 0 to 1.
        reach = np.maximum(self._poses.max(axis=1, initial=1), -self._poses.min(axis=1, initial=0))
        self._scales = 1 / reach
        self._poses *= self._scales[:, None]
        self._norms = np.einsum("cf,cf->f", self._poses, self._poses)

    @classmethod
    def of(cls, takes: Mapping[str, ControlCurves], names: Sequence[str]) -> "MotionIndex":
        return finish(index_steps(takes, names))

    def nearest(
        self,
        like: ControlCurves,
        count: int = 10,
        *,
        controls: Collection[str] | None = None,
        any_speed: bool = False,
        exclude: Clip | None = None,
        without: Collection[str] = (),
    ) -> list[Match]:
        """Return the best matches first, each a different moment. One row of curves is a pose.

        Only `controls` are compared, if given. No match overlaps the clip `exclude`, or is of
        the takes `without`.
        """
        like = on_controls(like, self.names)
        compared = [name for name in like.names if controls is None or name in controls]
        if not compared or not len(like.times):
            raise FacewrightError("There are no controls to compare. Choose other controls.")
        if not np.isfinite(like.values).all():
            raise FacewrightError("What is searched for has values that are not numbers.")
        rows = np.array([self.names.index(name) for name in compared])
        span = round(like.duration * RATE)
        offsets = np.linspace(0, span, min(span + 1, MOST_SAMPLES)).round().astype(int)
        query = like.resampled(compared, like.times[0] + offsets / RATE) * self._scales[rows]
        speeds = np.array(_SPEEDS if any_speed and span else _SPEEDS[:1])
        layouts = np.round(offsets / speeds[:, None]).astype(int)
        squares = self._squares(query, rows, layouts)
        for take in (take for take, source in enumerate(self.sources) if source in without):
            self._rule_out(squares, take, 0, len(squares))
        if exclude and exclude.source in self.sources:
            take = self.sources.index(exclude.source)
            first, last = (self._starts[take] + t * RATE for t in (exclude.start, exclude.end))
            self._rule_out(squares, take, int(first) - max(span, APART - 1), int(last) + APART)
        return self._best(squares, query, rows, layouts, count)

    def _squares(self, query: Floats, rows: Ints, layouts: Ints) -> Floats:
        """Return each window's sum of squares, less the query's own, at its best speed."""
        frames, longest = len(self._norms), int(layouts.max())
        squares = np.full(-(-frames // _BLOCK) * _BLOCK, np.inf, np.float32)
        uses_all, factors = len(rows) == len(self.names), (-2 * query).astype(np.float32)
        chunk = max(_CHUNK * (1 if longest else 16), 4 * longest)
        for start in range(0, frames, chunk):
            reach = slice(start, start + chunk + longest)
            poses = self._poses[:, reach] if uses_all else self._poses[rows, reach]
            terms = factors @ poses
            terms += self._norms[reach] if uses_all else np.einsum("cf,cf->f", poses, poses)
            ends = self._starts[slice(*np.searchsorted(self._starts, [start + 1, reach.stop]))]
            for offsets in layouts.tolist():
                size = min(chunk, terms.shape[1] - offsets[-1])
                if size <= 0:
                    continue
                total = terms[0, :size].copy()
                for term, offset in zip(terms[1:], offsets[1:], strict=True):
                    total += term[offset : offset + size]
                for end in (ends - start).tolist():  # no window runs into the next take
                    total[max(end - offsets[-1], 0) : end] = np.inf
                np.minimum(squares[start : start + size], total, out=squares[start : start + size])
        return squares

    def _best(
        self, squares: Floats, query: Floats, rows: Ints, layouts: Ints, count: int
    ) -> list[Match]:
        blocks = squares.reshape(-1, _BLOCK)
        least, matches = blocks.min(axis=1), list[Match]()
        own = float(np.square(query, dtype=float).sum())
        while len(matches) < count and np.isfinite(best := float(least.min(initial=np.inf))):
            # Single precision cannot order windows that are this close.
            bar = best + 4e-6 * (2 * own + abs(best))
            near = np.flatnonzero(least <= bar)
            near = np.sort(near[np.argsort(least[near], kind="stable")[:_MOST_TIES]])
            block, within = np.nonzero(blocks[near] <= bar)
            starts = near[block] * _BLOCK + within
            exact = np.array([self._measure(query, rows, starts, each) for each in layouts])
            speed, place = np.unravel_index(exact.argmin(), exact.shape)
            start, span = int(starts[place]), int(layouts[speed, -1])
            take = int(np.searchsorted(self._starts, start, "right")) - 1
            began = float(start - self._starts[take]) / RATE
            clip = Clip.between(self.sources[take], began, began + span / RATE, self._rates[take])
            matches.append(Match(clip, float(np.sqrt(exact[speed, place] / len(query)))))
            apart = max(span, APART)
            low, high = self._rule_out(squares, take, start - apart + 1, start + apart)
            changed = slice(low // _BLOCK, high // _BLOCK + 1)
            least[changed] = blocks[changed].min(axis=1)
        return matches

    def _measure(self, query: Floats, rows: Ints, starts: Ints, offsets: Ints) -> Floats:
        ends = self._starts[np.searchsorted(self._starts, starts, "right")]
        total = np.where(starts + offsets[-1] < ends, 0.0, np.inf)
        for pose, offset in zip(query.astype(float), offsets, strict=True):
            poses = self._poses[np.ix_(rows, np.minimum(starts + offset, ends - 1))]
            total += np.square(poses - pose[:, None]).sum(axis=0)
        return total

    def _rule_out(self, squares: Floats, take: int, low: int, high: int) -> tuple[int, int]:
        low, high = max(low, int(self._starts[take])), min(high, int(self._starts[take + 1]))
        squares[low:high] = np.inf
        return low, high


def index_steps(takes: Mapping[str, ControlCurves], names: Sequence[str]) -> Steps[MotionIndex]:
    """Index the takes that have any of the controls, under these names or their usual others."""
    entries, size = dict[str, tuple[Floats, float]](), 0
    columns = {name: column for column, name in enumerate(names)}
    for number, (source, take) in enumerate(takes.items()):
        yield Progress(number / len(takes), "Reading takes")
        take = on_controls(take, names)
        if not take.values.size:
            continue
        frames = int(take.duration * RATE + 1e-3) + 1
        if (size := size + frames * len(names)) > MAX_VALUES:
            raise FacewrightError(
                f"A search of {len(names)} controls takes up to "
                f"{MAX_VALUES / len(names) / RATE / 3600:,.0f} hours of curves. Choose fewer takes."
            )
        if not np.isfinite(take.values).all():
            raise FacewrightError(f"'{source}' has values that are not numbers. Solve it again.")
        poses = np.zeros((len(names), frames), np.float32)
        sampled = values_at(take, take.times[0] + np.arange(frames) / RATE)
        poses[[columns[name] for name in take.names]] = sampled.T
        entries[source] = poses, frame_rate(take)
    return MotionIndex(names, entries)
