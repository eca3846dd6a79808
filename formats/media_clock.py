"""What the header of a sound or video file says about time."""

from typing import NamedTuple

from ..core.timecode import TimecodeRate


class MediaClock(NamedTuple):
    """Each is None if the file does not say."""

    start_timecode: float | None = None  # seconds since midnight
    rate: TimecodeRate | None = None  # of the timecode
    duration: float | None = None  # seconds
