"""Blinks, smiles, speech and stillness, found in a take's curves.

Stillness is found in any curves. The others need a face's controls, which `tags_roles` picks out.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage, signal

from ..arrays import Bools, Floats, Ints
from ..progress import Progress, Steps
from ..rig.curves import ControlCurves
from ..rig.names import is_gaze
from ..signals import runs
from .clips import Clip, Library, frame_rate, values_at
from .tags_roles import Roles, roles_by_name

TAGS = ("blink", "smile", "speech", "still")
_RATE = 60
# Levels are shares of a control's travel, and times are seconds.
_SHUT, _BLINK_RISE, _LONGEST_BLINK = 0.5, 0.3, 0.5
_SMILE_PEAK, _SMILE_EDGE, _SHORTEST_SMILE = 0.4, 0.25, 0.25
_SYLLABLE_RISE, _SYLLABLE, _PAUSE, _FEWEST_SYLLABLES = 0.05, 0.5, 0.55, 3
_SLOWEST_JAW = 1.25  # openings a second
_STILL_RANGE, _SHORTEST_STILL = 0.08, 0.75

_Ranges = list[tuple[float, float]]  # of samples


def tag_take(source: str, take: ControlCurves, roles: Roles | None = None) -> list[Clip]:
    """Return a clip for each event, in order. By default, names tell the controls' roles."""
    if take.duration <= 0 or not take.names:
        return []
    roles = roles or roles_by_name(take.names)
    values = values_at(take, take.times[0] + np.arange(int(take.duration * _RATE) + 1) / _RATE)
    left, right, smile, opening, rounding = (values @ roles.weights(take.names)).T
    found = {
        "blink": _blinks(np.minimum(left, right)),
        "smile": _smiles(smile),
        "speech": _speech(opening, rounding),
        "still": _stills(values[:, [not is_gaze(name) for name in take.names]]),
    }
    rate = frame_rate(take)
    clips = [
        replace(Clip.between(source, a / _RATE, b / _RATE, rate), tags=(tag,), automatic=True)
        for tag, ranges in found.items()
        for a, b in ranges
    ]
    return sorted(clips, key=lambda clip: clip.first)


def tagging_steps(
    library: Library, sources: Sequence[str] | None = None, roles: Roles | None = None
) -> Steps[Library]:
    """Return the library with fresh automatic clips for these takes, or for all.

    `roles` serve the takes that have their controls. People's clips are kept as they are.
    """
    sources = list(library.takes) if sources is None else sources
    renewed = set(sources)
    clips = [clip for clip in library.clips if not (clip.automatic and clip.source in renewed)]
    for number, source in enumerate(sources):
        yield Progress(number / len(sources), "Tagging takes")
        take = library.takes[source]
        clips += tag_take(source, take, roles if roles and roles.fit(take.names) else None)
    return replace(library, clips=tuple(clips))


def _blinks(closure: Floats) -> _Ranges:
    """A blink is brief and stands out, since trackers leave open lids anywhere up to half shut."""
    longest = (None, _LONGEST_BLINK * _RATE)
    peaks, found = _peaks(closure, 1.5, height=_SHUT, prominence=_BLINK_RISE, width=longest)
    ranges: _Ranges = []
    for peak, left, right in zip(peaks, found["left_ips"], found["right_ips"], strict=True):
        # Lids open about twice as slowly as they close.
        margin = min(right - left, 0.1 * _RATE) + 1
        if not ranges or peak > ranges[-1][1] - margin:  # a flat top can have two equal peaks
            ranges.append((max(left - margin, 0), min(right + 1.5 * margin, len(closure) - 1)))
    return ranges


def _smiles(smile: Floats) -> _Ranges:
    smile = ndimage.uniform_filter1d(smile, _RATE // 10)
    return [
        (first, last)
        for first, last in _runs(smile > _SMILE_EDGE)
        if last - first >= _SHORTEST_SMILE * _RATE and smile[first : last + 1].max() > _SMILE_PEAK
    ]


def _speech(opening: Floats, rounding: Floats) -> _Ranges:
    """Speech is a run of short openings or roundings of the mouth; expressions last longer."""
    if np.ptp(opening) < _SYLLABLE_RISE:  # a rig that speaks with its lips alone
        opening = rounding
    opened, rounded = _syllables(opening), _syllables(rounding)
    peaks, ranges, margin = np.union1d(opened, rounded), [], 0.2 * _RATE
    for phrase in np.split(peaks, np.flatnonzero(np.diff(peaks) > _PAUSE * _RATE) + 1):
        # The jaw and the lips may both peak on one syllable.
        if 1 + (np.diff(phrase) > 0.1 * _RATE).sum() < _FEWEST_SYLLABLES:
            continue
        first, last = max(phrase[0] - margin, 0), min(phrase[-1] + margin, len(opening) - 1)
        if np.isin(phrase, opened).sum() >= max(2, _SLOWEST_JAW * (last - first) / _RATE):
            ranges.append((first, last))
    return ranges


def _syllables(motion: Floats) -> Ints:
    """Return the peaks that both rise and fall within a syllable's time."""
    smooth = ndimage.gaussian_filter1d(motion, 1.5)
    return _peaks(smooth, _SYLLABLE, prominence=_SYLLABLE_RISE)[0]


def _peaks(curve: Floats, seconds: float, **limits: Any) -> tuple[Ints, dict[str, Floats]]:
    """Find peaks by how they stand out within a window. A flat top as long as that is none."""
    window = int(seconds * _RATE) | 1
    peaks, found = signal.find_peaks(curve, wlen=window, plateau_size=(1, window - 3), **limits)
    return peaks, found


def _stills(values: Floats) -> _Ranges:
    size = int(_SHORTEST_STILL * _RATE) | 1
    if len(values) < size or not values.size:
        return []
    curves = np.ascontiguousarray(values.T)
    curves /= np.abs(curves).max(axis=1, initial=1, keepdims=True)
    curves = ndimage.uniform_filter1d(curves, 5)  # a tracker's jitter is not motion
    spread = ndimage.maximum_filter1d(curves, size) - ndimage.minimum_filter1d(curves, size)
    calm, half = spread.max(axis=0) < _STILL_RANGE, size // 2
    calm[:half] = calm[-half:] = False
    return [*_runs(ndimage.maximum_filter1d(calm, size))]


def _runs(flags: Bools) -> list[tuple[int, int]]:
    return [(run.start, run.stop - 1) for run in runs(flags)]
