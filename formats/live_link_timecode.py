"""Live Link Face's `HH:MM:SS:FF.sss`, which does not say how many frames make a second."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError

USUAL_BASE = 60
_BASES = (USUAL_BASE, 30, 24, 25, 50, 48, 120, 100)
_DAY = 86_400
_TIMECODE = re.compile(r"(\d{1,5}):([0-5]?\d):([0-5]?\d)([:;])(\d{1,3}(?:[.,]\d*)?)", re.ASCII)


class RowTimes(NamedTuple):
    times: Floats  # rising, in seconds from the first row
    start: float  # seconds since midnight
    warnings: tuple[str, ...]


def time_rows(source: str, timecodes: Sequence[str], line_numbers: Sequence[int]) -> RowTimes:
    """Return when each row was recorded."""
    seconds, frames, drop_frame = np.empty(len(timecodes)), np.empty(len(timecodes)), False
    for row, text in enumerate(timecodes):
        if not (parts := _TIMECODE.fullmatch(text.strip())):
            raise FacewrightError(
                f"Line {line_numbers[row]} of '{source}' has '{text.strip()[:40]}' for a timecode. "
                "It should be like 13:05:59:30.500; in a spreadsheet, keep that column as text."
            )
        seconds[row] = 3600 * int(parts[1]) + 60 * int(parts[2]) + int(parts[3])
        frames[row] = float(parts[5].replace(",", "."))
        drop_frame |= parts[4] == ";"
    midnights = (np.diff(seconds) < 0) & (np.diff(seconds) % _DAY < 3600)
    seconds[1:] += _DAY * np.cumsum(midnights)

    base, warnings = _infer_base(seconds, frames), []
    if len(frames) > 1 and not np.diff(seconds).any():
        warnings.append(
            f"'{source}' lies within one second, too little to show its timecode's rate. "
            f"It was read as {base} frames a second."
        )
    counts, rate = seconds * base + frames, float(base)
    if drop_frame and base % 30 == 0:
        minutes = seconds // 60
        counts, rate = counts - base // 15 * (minutes - minutes // 10), base / 1.001
    steps = np.diff(counts)
    if (wrong := np.flatnonzero((steps < 0) | (counts[1:] - counts[0] > _DAY * base))).size:
        row = wrong[0] + 1
        raise FacewrightError(
            f"Line {line_numbers[row]} of '{source}' has the timecode {timecodes[row].strip()} "
            f"after {timecodes[row - 1].strip()}. Sort the rows, or split the file there."
        )
    if repeats := np.count_nonzero(steps == 0):
        warnings.append(f"{repeats} rows of '{source}' repeat a timecode, and share its frame.")
    if len(steps) and steps.max() > max(rate, 3 * np.median(steps)):
        warnings.append(
            f"'{source}' has no samples for {steps.max() / rate:.1f} s before line "
            f"{line_numbers[int(steps.argmax()) + 1]}. The curves cross the gap in a straight line."
        )
    return RowTimes(_spread(counts - counts[0]) / rate, counts[0] / rate % _DAY, tuple(warnings))


def _infer_base(seconds: Floats, frames: Floats) -> int:
    """Return the base at which steps into a new second are as long as those within one.

    The highest frame number is not enough: a slow recording may never show the last ones.
    """
    least = int(frames.max()) + 1
    bases = [base for base in (*_BASES, least) if base >= least]
    ticks, steps = np.diff(seconds), np.diff(frames)
    within, across = steps[(ticks == 0) & (steps > 0)], steps[ticks == 1]
    if not len(within) or not len(across):
        return bases[0]
    step = float(np.median(within))
    # An unusual base needs more evidence than one second's end, where samples may be dropped.
    misses = {
        base: abs(float(np.median(across)) + base - step) + (base not in _BASES) * 0.5
        for base in bases
        if base in _BASES or len(across) > 2 or len(bases) == 1
    }
    best = min(misses, key=misses.__getitem__)
    return best if misses[best] <= max(step / 2, 6) else bases[0]


def _spread(counts: Floats) -> Floats:
    """Space rows that share a timecode evenly through its frame."""
    values, first, group, sizes = np.unique(
        counts, return_index=True, return_inverse=True, return_counts=True
    )
    room = np.minimum(np.diff(values, append=np.inf), 1)
    spread: Floats = counts + (np.arange(len(counts)) - first[group]) * (room / sizes)[group]
    return spread


def format_timecodes(times: Floats) -> list[str]:
    """Return timecodes on the usual base, to a thousandth of a frame, for times of day."""
    ticks = np.rint(times * USUAL_BASE * 1000).astype(np.int64) % (_DAY * USUAL_BASE * 1000)
    seconds, parts = np.divmod(ticks, USUAL_BASE * 1000)
    return [
        f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}:{part / 1000:06.3f}"
        for second, part in zip(seconds.tolist(), parts.tolist(), strict=True)
    ]
