"""The clap in a sound: its loudest moment, which comes from nowhere and dies away at once."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..arrays import Floats
from ..errors import FacewrightError
from .events import listed_times, strongest_events

# Windows in bins of about a millisecond, from the onset.
_ATTACK, _BEFORE, _AFTER = (0, 5), (-60, -3), (60, 160)
_RISE, _FALL = 30.0, 8.0  # the attack's power over that before and after it
_OVER_THE_REST = 2.0  # and over the loudest moment that is no transient, as in speech
_RIVAL = 0.4
_SILENCE = 1e-9


class Sound(NamedTuple):
    """Samples as consecutive blocks (N, channels) from -1 to 1, to be read once."""

    blocks: Iterable[Floats]
    rate: float
    name: str


def find_sound_clap(sound: Sound) -> float:
    """Return the seconds from the sound's start to its one distinct clap.

    Each channel is searched alone, since one may carry timecode or a far microphone.
    """
    size = max(round(sound.rate / 1000), 1)
    rate = sound.rate / size
    heard = [_claps(power, rate) for power in _treble_power(sound.blocks, size).T]
    onsets = max(heard, key=lambda claps: claps[0], default=(0.0, []))[1]
    if not onsets:
        raise FacewrightError(
            f"There is no distinct clap in the sound of '{sound.name}'. Give the clap's time in "
            "it, or a timecode."
        )
    if len(onsets) > 1:
        raise FacewrightError(
            f"'{sound.name}' has several sounds like a clap, at {listed_times(onsets)}. "
            "Give the time of the right one."
        )
    return onsets[0]


def _treble_power(blocks: Iterable[Floats], size: int) -> Floats:
    """Return the power (bins, channels) of the samples' slope, which slights voices and thumps."""
    bins, left = [], None
    for block in blocks:
        block = np.clip(np.nan_to_num(block), -100, 100).astype(np.float32)
        samples = np.concatenate([block[:1] if left is None else left, block])
        whole = max(len(samples) - 1, 0) // size * size
        slopes = np.diff(samples[: whole + 1], axis=0)
        bins.append(np.square(slopes).reshape(-1, size, samples.shape[1]).mean(axis=1))
        left = samples[whole:]
    return np.concatenate(bins) if bins else np.empty((0, 0))


def _claps(power: Floats, rate: float) -> tuple[float, list[float]]:
    """Return the power of a channel's best clap, and the times of it and its rivals."""
    if len(power) < _AFTER[1]:
        return 0.0, []
    attack, before, after = (_mean_over(power, *window) for window in (_ATTACK, _BEFORE, _AFTER))
    sharp = (attack > _RISE * before + _SILENCE) & (attack > _FALL * after)
    events = strongest_events(attack * sharp, rate, _RIVAL)
    if not events:
        return 0.0, []
    rest = attack.copy()
    for event in events:
        rest[max(event - _ATTACK[1], 0) : event + _AFTER[1]] = 0
    peak = float(attack[events[0]])
    # Whatever is louder for a while may be a shout; weaker transients have been weighed already.
    lasting = _mean_over(rest, 0, 40)
    if peak < _OVER_THE_REST * lasting.max() or peak < rest.max():
        return 0.0, []
    onsets = []
    for event in events:
        first = max(event + _BEFORE[1], 0)
        rising = power[first : event + _ATTACK[1]] > 0.1 * attack[event]
        onsets.append((first + int(rising.argmax()) + 0.5) / rate)
    return peak, onsets


def _mean_over(power: Floats, start: int, stop: int) -> Floats:
    """Return each bin's mean over a window relative to it; past the ends, the sound goes on."""
    length, margin = stop - start, max(-start, stop)
    means: Floats = uniform_filter1d(np.pad(power.astype(np.float64), margin, "reflect"), length)
    return means[margin + start + length // 2 :][: len(power)]
