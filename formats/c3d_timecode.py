"""The TIMECODE group that Vicon and OptiTrack add to a C3D file."""

import math
import re
from contextlib import suppress

from ..core.errors import FacewrightError
from ..core.timecode import TimecodeRate, format_timecode
from .c3d_parameters import Column, Parameters, Value

_STANDARDS = {
    "ATSC": TimecodeRate(30),
    "PAL": TimecodeRate(25),
    "FILM": TimecodeRate(24),
    "NTSC": TimecodeRate(30, fractional=True),
    "NTSCFILM": TimecodeRate(24, fractional=True),
}


def read_timecode(parameters: Parameters, first_frame: int, rate: float) -> float | None:
    """Return the first frame's seconds since midnight, if the file has a sound timecode."""
    label = parameters.words("TIMECODE:TIMECODES")[:4]
    if len(label) < 4 or parameters.words("TIMECODE:USED") == [0]:
        return None
    hours, minutes, seconds, frame = label
    subframes = parameters.number("TIMECODE:SUBFRAMESPERFRAME")
    counting = _counting(parameters, rate, subframes)
    if minutes > 59 or seconds > 59 or frame >= counting.base:
        return None
    start = counting.count((hours * 60 + minutes) * 60 + seconds, frame) / counting.fps
    start += parameters.number("TIMECODE:OFFSETS") / (max(subframes, 0) * counting.fps or rate)
    if labeled_frame := parameters.long_number("TIMECODE:FIELD_NUMBERS"):
        first = parameters.long_number("TRIAL:ACTUAL_START_FIELD")
        start += ((first if first > 0xFFFF else max(first_frame, 1)) - labeled_frame) / rate
    # Ours, since a label counts only whole samples. Another program may have changed the label.
    with suppress(ValueError):
        exact = float("".join(parameters.strings("TIMECODE:START_SECONDS")))
        if abs(exact - start) < 1 / counting.fps:
            return exact
    return start % counting.day


def _counting(parameters: Parameters, rate: float, subframes: float) -> TimecodeRate:
    standard = re.sub("[^A-Z]", "", "".join(parameters.strings("TIMECODE:STANDARD")).upper())
    counting = _STANDARDS.get(standard.removesuffix("DROP"))
    if counting is None:
        try:
            counting = TimecodeRate.of(rate / subframes if subframes > 0 else 0)
        except FacewrightError:
            counting = _STANDARDS[_standard_for(rate)]
    dropping = standard == "NTSCDROP" or parameters.number("TIMECODE:DROP_FRAMES")
    if dropping and counting.base % 30 == 0:
        return TimecodeRate(counting.base, fractional=True, drop_frame=True)
    # Cameras are locked to the timecode, so at 120 Hz "NTSC" can only mean 30 and not 29.97.
    return TimecodeRate(counting.base) if rate % counting.base == 0 else counting


def _standard_for(rate: float) -> str:
    for name, counting in _STANDARDS.items():
        if math.isclose(round(rate / counting.fps) * counting.fps, rate, rel_tol=1e-4):
            return name
    return "ATSC"


def timecode_group(start: float, rate: float) -> dict[str, Value]:
    """Return the group for a take whose first frame is `start` seconds after midnight."""
    standard = _standard_for(rate)
    counting = _STANDARDS[standard]
    start %= counting.day
    subframes = max(round(rate / counting.fps), 1)
    fraction = (start * counting.fps + 1e-4) % 1
    return {
        "USED": 1,
        "STANDARD": standard,
        "DROP_FRAMES": False,
        "TIMECODES": Column(map(int, format_timecode(start, counting).split(":"))),
        "FIELD_NUMBERS": Column([1]),
        "OFFSETS": Column([int(fraction * subframes)]),
        "SUBFRAMESPERFRAME": Column([subframes]),
        "START_SECONDS": f"{start:.6f}",
    }
