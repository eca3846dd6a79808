"""Timing a plain marker table by its Timecode column."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from .live_link_timecode import time_rows
from .marker_table import Body, Layout, text_column
from .table_clock import row_frames


def timecode_frames(path: Path, body: Body, layout: Layout) -> tuple[Floats, float | None, float]:
    """Return each row's frame, the rate, and the start in seconds since midnight."""
    assert layout.timecode_column is not None
    labels = np.array(text_column(path, layout, layout.timecode_column))
    times, start, _ = time_rows(path.name, labels.tolist(), body.lines.tolist())
    ticks = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    if start // 1 == (start + times[-1]) // 1 or len(ticks) < 2:
        raise FacewrightError(f"'{path.name}' is too short to show its timecode's rate.")
    if len(ticks) == len(labels) - 1:
        timed = replace(layout, time_column=layout.timecode_column, seconds_per_unit=1.0)
        return *row_frames(path.name, body._replace(times=times), timed), start

    # Markers faster than the timecode repeat its labels, so only the changes tell the time.
    frames = row_frames(path.name, body, layout)[0]
    period, first = np.polyfit(frames[ticks], times[ticks], 1)
    stray = np.ptp(times[ticks] - period * frames[ticks])
    if stray > 1.5 * period:
        raise FacewrightError(f"The timecodes of '{path.name}' are not evenly spaced.")
    whole = float(round(1 / period))
    fits = np.ptp(times[ticks] - frames[ticks] / whole) <= max(stray, period) if whole else False
    return frames, whole if fits else float(1 / period), start + max(float(first), 0.0)
