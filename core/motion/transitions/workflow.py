"""Joining clips, and filling the time between keys."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.interpolate import PchipInterpolator

from ...arrays import Floats, Ints
from ...errors import FacewrightError
from ...rig.curves import ControlCurves
from ...rig.face_rig import FaceRig
from ...signals import interpolated
from ..harness.scenarios import CONTEXT
from .blends import Ends
from .model import NO_MODEL, TransitionModel, transitions
from .recordings import limits_of, on_rig, spelled_alike
from .settings import DEFAULT_DURATION, MAX_DURATION, RATE

_GAP = 1.6  # frames between two keys that leave room for another
_MAX_VALUES = 50_000_000
_NEAR = 1e-3  # of a frame


@dataclass(frozen=True, eq=False)
class Filled:
    curves: ControlCurves
    spans: tuple[tuple[float, float], ...]  # of the transitions, in the curves' seconds
    plain_because: tuple[str, ...]  # for each; empty where the model made it

    @property
    def warnings(self) -> tuple[str, ...]:
        counts = Counter(each for each in self.plain_because if each not in ("", NO_MODEL))
        return tuple(
            f"A plain blend was used for {count} of {len(self.spans)}: {reason}."
            for reason, count in counts.items()
        )

    def summary(self) -> str:
        count, learned = len(self.spans), self.plain_because.count("")
        made = f"{count} transition{'s' * (count != 1)}"
        return f"{made}: {learned} by the model, {count - learned} by a plain blend"


def join_clips(
    clips: Sequence[ControlCurves],
    model: TransitionModel | None = None,
    duration: float = DEFAULT_DURATION,
    rig: FaceRig | None = None,
) -> Filled:
    """Play the clips in turn, unchanged, with a transition between each two.

    Transitions have the rate of the first clip that has one, and last a whole number of its frames.
    A control that a clip lacks rests during it.
    """
    if len(clips) < 2 or not all(len(clip.times) for clip in clips):
        raise FacewrightError("Joining needs two clips or more, each with a frame. Add another.")
    if not 0 < duration <= MAX_DURATION:
        raise FacewrightError(f"A transition lasts up to {MAX_DURATION:g} s, not {duration:g} s.")
    rate = next((rate_of(clip) for clip in clips if len(clip.times) > 1), RATE)
    duration = max(round(duration * rate), 2) / rate
    names, clips = spelled_alike([on_rig(clip, rig) for clip in clips])
    starts = np.cumsum([0, *(clip.duration + duration for clip in clips[:-1])])
    times = [clip.times - clip.times[0] + start for clip, start in zip(clips, starts, strict=True)]
    values = np.concatenate([clip.resampled(names, clip.times) for clip in clips])
    gaps = np.cumsum([len(each) for each in times[:-1]]) - 1
    return _fill(ControlCurves(names, np.concatenate(times), values), gaps, rate, model, rig)


def fill_between_keys(
    keys: ControlCurves,
    rate: float,
    model: TransitionModel | None = None,
    rig: FaceRig | None = None,
    within: tuple[float, float] = (-np.inf, np.inf),
) -> Filled:
    """Add frames at this rate wherever keys `within` these seconds leave room. The keys stay."""
    times, near = keys.times, _NEAR / rate
    inside = (times[:-1] >= within[0] - near) & (times[1:] <= within[1] + near)
    breaks = np.flatnonzero(np.diff(times) * rate > _GAP)
    gaps = breaks[inside[breaks]]
    if not len(gaps):
        raise FacewrightError(
            "No two keys have a free frame between them. Key some poses further apart, or replace "
            "a range of frames instead."
        )
    return _fill(keys, gaps, rate, model, rig, breaks=breaks)


def replace_range(
    curves: ControlCurves,
    first: float,
    last: float,
    model: TransitionModel | None = None,
    rig: FaceRig | None = None,
) -> Filled:
    """Put a transition in place of what lies between the samples nearest to these seconds."""
    times, rate = curves.times, rate_of(curves)
    start, end = (int(np.abs(times - each).argmin()) for each in (first, last))
    if end - start < 2 or first < times[0] - 1 / rate or last > times[-1] + 1 / rate:
        raise FacewrightError(
            f"The range must have a frame between its ends, and lie within the curves' "
            f"{times[0]:g} to {times[-1]:g} s. Choose another."
        )
    kept = np.r_[: start + 1, end : len(times)]
    keys = ControlCurves(curves.names, times[kept], curves.values[kept], curves.start_timecode)
    return _fill(keys, np.array([start]), rate, model, rig, times[start + 1 : end])


def rate_of(curves: ControlCurves) -> float:
    return 1 / float(np.median(np.diff(curves.times))) if len(curves.times) > 1 else RATE


def _fill(
    keys: ControlCurves,
    gaps: Ints,
    rate: float,
    model: TransitionModel | None,
    rig: FaceRig | None,
    between: Floats | None = None,
    breaks: Ints | None = None,
) -> Filled:
    """Fill after each of these rows, at the rate or at the times `between`.

    `breaks` adds the gaps that stay open, so that a key's velocity does not depend on the range.
    """
    keys = on_rig(keys, rig)
    times, values = keys.times, keys.values.astype(float)
    if not np.isfinite(values).all() or not (np.diff(times) > 0).all():
        raise FacewrightError("A transition needs finite values at rising times. Check the curves.")
    if (times[gaps + 1] - times[gaps]).sum() * rate * len(keys.names) > _MAX_VALUES:
        raise FacewrightError("There is too much time to fill. Choose a shorter range.")
    breaks = gaps if breaks is None else breaks
    limits, ends = limits_of(keys.names, values, rig), _ends(times, values, breaks)
    new_times, new_values, reasons = [times], [values], []
    for index, row in zip(np.searchsorted(breaks, gaps), gaps, strict=True):
        duration = ends.duration[index]
        at = np.arange(1, np.ceil(duration * rate - 0.25)) / rate
        at = at if between is None else between - times[row]
        request = Ends(*(each[index : index + 1] for each in ends))
        paths, because = transitions(model, keys.names, request, at / duration, limits)
        new_times.append(times[row] + at)
        new_values.append(paths[0])
        reasons += because
    every = np.concatenate(new_times)
    order = np.argsort(every)
    curves = ControlCurves(
        keys.names, every[order], np.concatenate(new_values)[order], keys.start_timecode
    )
    return Filled(curves, tuple(zip(times[gaps], times[gaps + 1], strict=True)), tuple(reasons))


def _ends(times: Floats, values: Floats, gaps: Ints) -> Ends:
    """Read how the face moves at each gap's ends, from the unbroken keys beyond them."""
    offsets = np.arange(CONTEXT) / RATE
    leads, tails = [], []
    for first, stop in pairwise([0, *(gaps + 1), len(times)]):
        lead, tail = times[stop - 1] - offsets[::-1], times[first] + offsets
        if stop - first > 1:
            leads.append(interpolated(lead, times[first:stop], values[first:stop]))
            tails.append(interpolated(tail, times[first:stop], values[first:stop]))
            continue
        # A lone key is passed through without overshoot. The first and last are at rest.
        slope = np.zeros(values.shape[1])
        if first > 0 and stop < len(times):
            around = slice(first - 1, stop + 1)
            slope = PchipInterpolator(times[around], values[around])(times[first], nu=1)
        leads.append(values[first] + np.outer(lead - times[first], slope))
        tails.append(values[first] + np.outer(tail - times[first], slope))
    return Ends.between(np.array(leads[:-1]), np.array(tails[1:]), times[gaps + 1] - times[gaps])
