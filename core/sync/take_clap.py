"""The clap in a take: a gap that closes fast, stops dead and stays shut.

The gap is the distance between two markers, as on a slate or across the jaw, or a mouth curve.
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..geometry.rigid import squared_lengths
from ..markers.take import MarkerTake, Sample
from ..rig.curves import ControlCurves
from .events import listed_times, strongest_events

_STEP = 1 / 30  # seconds over which the closing is measured
_LEAST_DISTANCE, _LEAST_WEIGHT = 0.005, 0.15  # closed in the last step
_LONGEST_DROPOUT = 0.1  # seconds
_RIVAL = 0.6
_MOVERS, _PARTNERS = 12, 16
_MOST_SAMPLES = 5_000_000
_SLATE = re.compile("slate|clap", re.IGNORECASE)
_MOUTH = re.compile("jaw|mouth|lip", re.IGNORECASE)
_RISES_TO_SHUT = re.compile("close|press", re.IGNORECASE)


def find_take_clap(take: MarkerTake | ControlCurves, name: str = "the take") -> float:
    """Return the seconds from the take's time zero to its one distinct clap."""
    times = take.times
    claps: list[float] = []
    if len(times) > 8 and times[-1] > times[0]:
        if isinstance(take, MarkerTake):
            claps = _snaps(_distances(take), times, _LEAST_DISTANCE)
        else:
            claps = _snaps(_mouth_openings(take), times, _LEAST_WEIGHT)
    if not claps:
        raise FacewrightError(
            f"There is no distinct clap in '{name}': no slate, jaw or lips snap shut. "
            "Give the clap's frame, or a timecode."
        )
    if len(claps) > 1:
        raise FacewrightError(
            f"'{name}' snaps shut several times, at {listed_times(claps)}. "
            "Give the frame of the clap."
        )
    return claps[0]


def _mouth_openings(curves: ControlCurves) -> Iterator[Floats]:
    for name, values in zip(curves.names, curves.values.T, strict=True):
        if _MOUTH.search(name):
            yield -values if _RISES_TO_SHUT.search(name) else values


def _distances(take: MarkerTake) -> Iterator[Floats]:
    """Yield the distances (F,) from the markers that jolt most to some of the others."""

    def track(marker: int) -> Floats:
        measured = take.status[:, marker, None] == Sample.MEASURED
        return np.where(measured, take.positions[:, marker], np.nan)

    slate = np.flatnonzero([bool(_SLATE.search(name)) for name in take.names])
    markers: Ints = slate if len(slate) > 1 else np.arange(len(take.names))
    reach = min(max(round(_STEP * take.rate), 1), (take.frame_count - 1) // 2)
    jolts, moments = [], {}
    for marker in markers:
        moves = track(marker)[reach:] - track(marker)[:-reach]
        changes = np.nan_to_num(squared_lengths(moves[reach:] - moves[:-reach]))
        jolts.append(changes.max())
        moments[marker] = reach + changes.argmax()
    ranked = markers[np.argsort(jolts)[::-1]]
    movers, others = ranked[:_MOVERS], ranked[_MOVERS:]
    tracks = [track(marker) for marker in (*movers, *others[:: len(others) // _PARTNERS + 1])]
    for index, mover in enumerate(tracks[: len(movers)]):
        # The other half of a slate holds still, but is next to it at the jolt.
        places = take.positions[moments[movers[index]]]
        nearest = markers[np.argsort(squared_lengths(places[markers] - places[movers[index]]))[1:4]]
        for partner in (*tracks[index + 1 :], *map(track, nearest)):
            yield np.sqrt(squared_lengths(mover - partner))


def _snaps(gaps: Iterable[Floats], times: Floats, least: float) -> list[float]:
    """Return the time of the sharpest closing of any gap (F,), then those of its rivals."""
    period = max(float(np.median(np.diff(times))), float(times[-1] - times[0]) / _MOST_SAMPLES)
    even = np.arange(times[0], times[-1] + period / 2, period)
    reach = max(round(_STEP / period), 1)
    scores, contacts = np.zeros(len(even)), np.zeros(len(even))
    for gap in gaps:
        known = np.isfinite(gap)
        if known.sum() < 3:
            continue
        measured = times[known], gap[known]
        score = _abruptness(_resampled(*measured, even, period), reach)
        for sample in np.flatnonzero(score > np.maximum(scores, _RIVAL * least)):
            scores[sample] = score[sample]
            contacts[sample] = _contact(*measured, even[sample], reach * period)
    if scores.max() < least:
        return []
    return [float(contacts[event]) for event in strongest_events(scores, 1 / period, _RIVAL)]


def _abruptness(gap: Floats, reach: int) -> Floats:
    """Return how much closes in a step before each sample, less what still moves after it."""
    padded = np.pad(gap, 3 * reach, constant_values=np.nan)
    earliest, earlier, last, now, *later = (padded[n * reach :][: len(gap)] for n in range(7))
    first, second, third = earliest - earlier, earlier - last, last - now
    # A marker that jumps, or swaps its label, was not on its way a moment before.
    on_its_way = second > 0.15 * third
    direct = third * (on_its_way & (first > -0.15 * third))
    # If the contact comes just after a sample, little is left for the last step.
    early = (second + third) / 2 * (on_its_way & (first > 0.15 * second) & (third > 0))
    return np.asarray(np.maximum(direct, early) - 2 * np.abs(np.array(later) - now).max(axis=0))


def _resampled(times: Floats, gap: Floats, even: Floats, period: float) -> Floats:
    """Return the gap at even times, bridging dropped samples but not long dropouts."""
    spans = np.diff(times)[np.clip(np.searchsorted(times, even) - 1, 0, len(times) - 2)]
    values = np.interp(even, times, gap, left=np.nan, right=np.nan)
    return np.where(spans <= max(_LONGEST_DROPOUT, 1.5 * period), values, np.nan)


def _contact(times: Floats, gap: Floats, about: float, step: float) -> float:
    """Return when the closing gap, carried on from its last open samples, reaches its rest."""
    first, stop = np.searchsorted(times, [about - 1.01 * step, about + 1.01 * step])
    if first < 2 or first == stop:
        return about
    times, left = times[first - 2 : stop], gap[first - 2 : stop] - gap[stop - 1]
    shut = 2 + int(np.argmax(left[2:] <= 0.03 * abs(left[1])))
    closed = left[shut - 2] - left[shut - 1]
    if closed <= 0:
        return float(times[shut])
    wait = left[shut - 1] / closed * (times[shut - 1] - times[shut - 2])
    return float(np.clip(times[shut - 1] + wait, times[shut - 1], times[shut]))
