"""Cut a recording at its pauses, and share its text among the pieces."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ..arrays import Floats

FRAME = 0.01  # seconds
_LONGEST, _MARGIN, _PAUSE = 2000, 25, 100  # frames
_RANGE = 40.0  # decibels below the speech at which nothing is said
_OVER_NOISE = 6.0
_SILENT = -80.0
_MOST_MISSED = 3  # words in a row that may have been said though they were not heard


def find_utterances(samples: Floats, rate: int) -> list[tuple[int, int]]:
    """Return the first and end frames of each stretch of sound, none longer than 20 seconds."""
    size = round(rate * FRAME)
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    if len(frames) < 5:
        return []
    power = np.einsum("ij,ij->i", frames, frames) / size - np.square(frames.mean(axis=1))
    level = 10 * np.log10(np.maximum(uniform_filter1d(power.astype(float), 3), 1e-12))
    noise, loud = np.percentile(level, 5), np.sort(level)[-min(len(level) // 5, 30)]
    if loud < _SILENT or (loud - noise < _OVER_NOISE / 2 and len(level) > _PAUSE):
        return []  # nothing, or a steady hum or hiss
    threshold = max(loud - _RANGE, min(noise + _OVER_NOISE, (noise + loud) / 2))
    heard = np.flatnonzero(maximum_filter1d(level > threshold, 2 * _MARGIN + 1))
    if not len(heard):
        return []
    is_short = heard[-1] - heard[0] < _LONGEST
    runs = [heard] if is_short else np.split(heard, np.flatnonzero(np.diff(heard) > _PAUSE) + 1)
    calm, utterances = uniform_filter1d(level, 20), []
    for run in runs:
        first, end = int(run[0]), int(run[-1]) + 1
        while end - first > _LONGEST:
            earliest, latest = first + _LONGEST // 4, min(first + _LONGEST, end - _LONGEST // 8)
            cut = earliest + int(calm[earliest:latest].argmin())
            utterances.append((first, cut))
            first = cut
        utterances.append((first, end))
    return utterances


def share_words(words: Sequence[str], heard: Sequence[Sequence[str]]) -> list[list[str]]:
    """Return the text's words for each utterance, given what was roughly heard in each.

    Longer passages that were not heard, such as another actor's lines, go to none.
    """
    owners = [number for number, each in enumerate(heard) for _ in each]
    shares: list[list[str]] = [[] for _ in heard]
    matcher = SequenceMatcher(None, words, [word for each in heard for word in each], False)
    for _, first, end, heard_first, heard_end in matcher.get_opcodes() if owners else ():
        count, heard_count = end - first, heard_end - heard_first
        if count <= 2 * heard_count + _MOST_MISSED:
            for step, word in enumerate(words[first:end]):
                place = heard_first + int((step + 0.5) * heard_count / count)
                shares[owners[min(place, len(owners) - 1)]].append(word)
    return shares
