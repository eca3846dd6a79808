"""What was measured on one solved take, small enough to keep for thousands."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..signals import run_edges

SERIES_LENGTH = 100
MOMENT = 0.5  # seconds: the stretch over which a take's worst is measured
_BLOCK_FRAMES = 2048  # at a time, so that a long take is never in memory whole
_MARGIN = 2  # frames that `roughness` needs on each side


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """Plain JSON values. Lengths are the actor's millimeters; None means not measurable."""

    kind: str  # "markers" or "curves"
    frames: int
    start: float  # seconds from the take's first sample
    end: float
    figures: dict[str, float | None] = field(default_factory=dict)
    # For some figures: "names" of the markers or controls at fault, and "start" and "end".
    places: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The worst value in each of up to SERIES_LENGTH even stretches from `start` to `end`.
    series: dict[str, list[float | None]] = field(default_factory=dict)
    # Tables by column, each with "names".
    markers: dict[str, list[Any]] = field(default_factory=dict)
    worst_markers: dict[str, list[Any]] = field(default_factory=dict)
    controls: dict[str, list[Any]] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Diagnostics":
        return cls(**stored)


class Recorder:
    """Fills a `Diagnostics` from values that have one row a frame."""

    def __init__(self, kind: str, times: Floats) -> None:
        self.times, count = times, len(times)
        self.period = float(np.median(np.diff(times[:2000]))) if count > 1 else 1.0
        self.period = self.period or float(times[-1] - times[0]) / count or 1.0
        end = round(float(times[-1]) + self.period, 3)
        self.record = Diagnostics(kind, count, round(float(times[0]), 3), end)
        edges = np.linspace(times[0], times[-1] + self.period, min(count, SERIES_LENGTH) + 1)
        self.bins: Ints = np.searchsorted(times, edges[:-1] - self.period / 2).clip(max=count - 1)

    def frames_in(self, seconds: float) -> int:
        return int(np.clip(round(seconds / self.period), 1, len(self.times)))

    def figure(
        self, name: str, value: Any, frames: range | None = None, names: Any = (), **more: Any
    ) -> None:
        self.record.figures[name] = None if value is None else plain(value, 3)
        if not value:
            return
        place = {"names": [str(item) for item in names], **more}
        if frames:
            place["start"] = round(float(self.times[frames[0]]), 3)
            place["end"] = round(float(self.times[frames[-1]]) + self.period, 3)
        if frames or len(names):
            self.record.places[name] = place

    def series(self, name: str, values: Floats | Ints, least: bool = False) -> None:
        self.record.series[name] = plain(
            (np.fmin if least else np.fmax).reduceat(values, self.bins)
        )

    def worst_moment(self, values: Floats, seconds: float = MOMENT) -> tuple[float, range]:
        """Return the highest mean over a stretch of values (F,), and the frames that are as bad."""
        size = self.frames_in(seconds)
        sums = np.concatenate([[0], np.cumsum(np.nan_to_num(values), dtype=np.float64)])
        means = (sums[size:] - sums[:-size]) / size
        peak = int(means.argmax())
        run = run_around(means >= (means[peak] + np.quantile(means, 0.1)) / 2, peak)
        if len(run) <= size:
            return float(means[peak]), range(peak, peak + size)
        return float(means[peak]), range(run.start + size // 2, run.stop + size // 2)

    def worst_lasting(self, values: Floats) -> tuple[float, range]:
        """Return the worst second's median, which a consonant or one bad frame does not raise."""
        size = self.frames_in(1.0)
        seconds = np.median(values[: len(values) // size * size].reshape(-1, size), axis=1)
        peak = int(seconds.argmax())
        run = run_around(seconds >= (seconds[peak] + seconds.min()) / 2, peak)
        return float(seconds[peak]), range(size * run.start, size * run.stop)


def plain(values: Any, decimals: int = 2) -> Any:
    """Return a number or an array as strict JSON: rounded, and None where it is not finite."""
    rounded = np.round(np.asarray(values, np.float64), decimals) + 0.0
    finite = np.isfinite(rounded)
    return (rounded if finite.all() else np.where(finite, rounded, np.array(None))).tolist()


def blocks(count: int, multiple: int = 1) -> list[slice]:
    """Return slices that cover `count` frames, each starting at a multiple of `multiple`."""
    size = max(_BLOCK_FRAMES // multiple, 1) * multiple
    return [slice(first, min(first + size, count)) for first in range(0, count, size)]


def per_frame(count: int, measure: Callable[[slice], np.ndarray]) -> np.ndarray:
    """Return `measure` of all frames, taken in blocks that overlap enough to leave no seam."""
    parts = []
    for block in blocks(count):
        first = max(block.start - _MARGIN, 0)
        rows = measure(slice(first, min(block.stop + _MARGIN, count)))
        parts.append(rows[block.start - first : block.stop - first])
    return np.concatenate(parts)


def longest_run(flags: Bools) -> range:
    starts, stops = run_edges(flags)
    if not len(starts):
        return range(0)
    longest = (stops - starts).argmax()
    return range(starts[longest], stops[longest])


def run_around(flags: Bools, frame: int) -> range:
    starts, stops = run_edges(flags | (np.arange(len(flags)) == frame))
    which = np.searchsorted(stops, frame, side="right")
    return range(starts[which], stops[which])


def roughness(values: Floats) -> Floats:
    """Return what is left of values (F, ...) without smooth motion; white noise keeps its size.

    This is the fourth difference. The two frames at each end get zero.
    """
    rough = np.zeros_like(values)
    if len(values) > 4:
        inner = values[:-4] + values[4:] - 4 * (values[1:-3] + values[3:-1]) + 6 * values[2:-2]
        rough[2:-2] = inner / 70**0.5
    return rough
