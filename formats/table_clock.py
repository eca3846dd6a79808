"""Which frame each row of a marker table is, and at what rate, from its frame and time columns."""

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from .marker_table import Body, Layout
from .raw_take import is_rate

_NTSC = 1.001
_SLOWEST_IN_SECONDS = 2.0  # a unitless time column that is slower may hold milliseconds
_REGULAR_SKIPS = 5
_LARGEST = 1e15


def row_frames(source: str, body: Body, layout: Layout) -> tuple[Floats, float | None]:
    """Return each row's frame, counted from 0, and the rate if the file tells it."""
    counted = np.arange(len(body.lines), dtype=float)
    if layout.frame_column is not None:
        _check_rising(source, body, body.frames, "frame", strictly=True)
        counted = np.rint(body.frames - body.frames[0])
        _check_rising(source, body, counted, "frame", strictly=True)
    stride = _stride(counted)
    if layout.time_column is None or len(counted) == 1:
        return counted / stride, layout.rate and layout.rate / stride
    _check_rising(source, body, body.times, "time", strictly=layout.frame_column is None)
    unit = layout.seconds_per_unit or 1.0
    times, rounding = (body.times - body.times[0]) * unit, _rounding(body.times) * unit
    if layout.rate and np.abs(times - counted / layout.rate).max() < 0.5 / layout.rate + rounding:
        return counted / stride, layout.rate / stride
    frames, rate = _fit(source, body, times, counted / stride, rounding, layout)
    rate = _round_rate(rate, frames, times, rounding)
    if not is_rate(rate) or (layout.seconds_per_unit is None and rate < _SLOWEST_IN_SECONDS):
        raise FacewrightError(
            f"The times in '{source}' step by {1 / rate / unit:g}, which leaves their unit in "
            "doubt. Name the column 'time (s)' or 'time (ms)', or 'frame' if it counts frames."
        )
    return frames, rate


def _stride(frames: Floats) -> int:
    """Return n for a table of every nth frame."""
    return int(np.gcd.reduce(frames.astype(np.int64))) if len(frames) > 2 else 1


def _check_rising(source: str, body: Body, values: Floats, what: str, strictly: bool) -> None:
    if (blank := np.flatnonzero(~(np.abs(values) < _LARGEST))).size:
        raise FacewrightError(
            f"Line {body.lines[blank[0]]} of '{source}' has no {what}. Fill it in, or remove it."
        )
    steps = np.diff(values)
    if (wrong := np.flatnonzero(steps <= 0 if strictly else steps < 0)).size:
        row = wrong[0] + 1
        raise FacewrightError(
            f"Line {body.lines[row]} of '{source}' has the {what} {values[row]:g} after "
            f"{values[row - 1]:g}. Sort the rows by {what} and remove repeated ones."
        )


def _rounding(values: Floats) -> float:
    """Return the last decimal place that the values use."""
    for decimals in range(6):
        if np.abs(values - values.round(decimals)).max() < 1e-9:
            return 10.0**-decimals
    return 1e-6


def _fit(
    source: str, body: Body, times: Floats, counted: Floats, rounding: float, layout: Layout
) -> tuple[Floats, float]:
    """Return frames and a rate that put every row within half a frame of its time."""
    steps = np.diff(times)
    usual = float(np.sort(steps)[(len(steps) - 1) // 2])
    candidates = [counted] if layout.frame_column is not None else []
    tolerances: tuple[float, ...] = (0.3, 0.5)
    if usual > 1e-9:
        period = steps[steps < 1.6 * usual].mean()
        spaced = np.append(0, np.maximum(np.rint(steps / period), 1).cumsum())
        # 80 Hz in hundredths of a second looks like 100 Hz that loses exactly every fifth frame.
        if rounding > 0.8 * period and spaced[-1] - counted[-1] >= _REGULAR_SKIPS:
            tolerances = (0.5,)
            candidates.append(counted)
        candidates.append(spaced)
    candidates.append(counted)  # coarsely rounded times only seem to skip
    worst = len(times) - 1
    if times[-1] > 1e-9:
        for tolerance in tolerances:
            for frames in candidates:
                centered = frames - frames.mean()
                rate = float(centered @ centered / (centered @ (times - times.mean())))
                error = times * rate - frames
                if np.ptp(error) < 2 * tolerance:
                    return frames, rate
        worst = int(np.abs(steps - usual).argmax()) + 1
    raise FacewrightError(
        f"The times in '{source}' are not evenly spaced; see line {body.lines[worst]}. "
        "Resample the take, or remove the time column and give the rate."
    )


def _round_rate(rate: float, frames: Floats, times: Floats, rounding: float) -> float:
    """Prefer a whole or NTSC rate that explains the times as well as their digits allow."""
    for candidate in (float(round(rate)), round(rate * _NTSC) / _NTSC):
        if candidate and np.ptp(times - frames / candidate) <= min(1.01 * rounding, 0.9 / rate):
            return candidate
    return rate
