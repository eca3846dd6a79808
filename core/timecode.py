"""SMPTE timecode, to and from real seconds since the label 00:00:00:00.

At 23.976 and 29.97 non-drop a labeled second lasts 1.001 s, so 01:00:00:00 is 3603.6 s. That is
also how a sound recorder counts the samples since midnight.
"""

import math
import re
from dataclasses import dataclass

from .errors import FacewrightError

DAY = 86_400.0
_FASTEST = 1000
_LABEL = re.compile(r"(\d{1,3})[:;](\d\d?)[:;](\d\d?)([:;.,])(\d{1,3})(\.\d{1,9})?", re.ASCII)
_RATE = re.compile(r"(\d{1,6}(?:\.\d{1,20})?)(?:/([1-9]\d{0,5}))? *(N?DF?)?", re.ASCII)


@dataclass(frozen=True)
class TimecodeRate:
    """How labels count, and how fast."""

    base: int  # frames in a labeled second
    fractional: bool = False  # runs at 1000/1001 of the base
    drop_frame: bool = False  # skips labels to keep up with the clock

    def __post_init__(self) -> None:
        if not 1 <= self.base <= _FASTEST:
            raise FacewrightError(f"A timecode rate is from 1 to {_FASTEST}, not {self.base}.")
        if self.drop_frame and (self.base % 30 or not self.fractional):
            raise FacewrightError(
                f"There is no drop-frame timecode at {self.fps:.5g} frames a second. "
                "Choose 29.97 or 59.94, or write the timecode with colons only."
            )

    @classmethod
    def of(cls, fps: float, drop_frame: bool = False) -> "TimecodeRate":
        """Return the whole or 1000/1001 rate that `fps` stands for, as 23.98 does for 23.976."""
        base = round(fps) if math.isfinite(fps) else 0
        if base < 1 or not -0.0012 < fps / base - 1 < 0.0002:
            raise FacewrightError(
                f"{fps:.6g} is not a timecode rate. Give a whole number, 23.976, 29.97 or 59.94."
            )
        return cls(base, fps / base < 0.9995, drop_frame)

    @property
    def fps(self) -> float:
        return self.base / 1.001 if self.fractional else float(self.base)

    @property
    def skipped(self) -> int:
        """Labels left out at the start of each minute but every tenth."""
        return self.base // 15 if self.drop_frame else 0

    @property
    def day(self) -> float:
        """Real seconds from one 00:00:00:00 to the next."""
        return self.count(24 * 60 * 60, 0) / self.fps

    def count(self, labeled_seconds: int, frame: float) -> float:
        """Return how many frames come before a label."""
        minutes = labeled_seconds // 60
        return labeled_seconds * self.base + frame - self.skipped * (minutes - minutes // 10)

    def __str__(self) -> str:
        return f"{self.fps:.5g}{' DF' if self.drop_frame else ''}"


def parse_rate(text: str) -> TimecodeRate:
    """Read a rate such as `25`, `23.976`, `29.97 DF` or `30000/1001 NDF`."""
    found = _RATE.fullmatch(text.strip().upper().replace(",", "."))
    if not found:
        raise FacewrightError(
            f"'{text[:40]}' is not a timecode rate. Write it like 25, 23.976 or 29.97 DF."
        )
    return TimecodeRate.of(float(found[1]) / int(found[2] or 1), found[3] in ("D", "DF"))


def parse_timecode(text: str, rate: TimecodeRate) -> float:
    """Return the seconds since midnight of `HH:MM:SS:FF`, whose frame may have a fraction.

    A semicolon before the frame means drop-frame. Hours past 23 wrap.
    """
    found = _LABEL.fullmatch(text.strip())
    if not found:
        raise FacewrightError(
            f"'{text[:40]}' is not a timecode. Write HH:MM:SS:FF, or HH:MM:SS;FF for drop-frame."
        )
    hours, minutes, seconds, frame = (int(found[group]) for group in (1, 2, 3, 5))
    if found[4] == ";":
        rate = TimecodeRate(rate.base, rate.fractional or rate.base % 30 == 0, True)
    if minutes > 59 or seconds > 59 or frame >= rate.base:
        raise FacewrightError(
            f"There is no timecode {text} at {rate} frames a second. Check it and the rate."
        )
    if seconds == 0 and minutes % 10 and frame < rate.skipped:
        raise FacewrightError(f"Drop-frame timecode skips {text}. Check it and the rate.")
    labeled = (hours % 24 * 60 + minutes) * 60 + seconds
    return rate.count(labeled, frame + float(found[6] or 0)) / rate.fps


def format_timecode(seconds: float, rate: TimecodeRate) -> str:
    """Return the label of the frame that is showing this long after midnight."""
    frame = math.floor(seconds * rate.fps + 1e-4) % round(rate.day * rate.fps)
    tens, within = divmod(frame, 600 * rate.base - 9 * rate.skipped)
    short_minutes = max(within - rate.skipped, 0) // (60 * rate.base - rate.skipped)
    labeled, frame = divmod(frame + rate.skipped * (9 * tens + short_minutes), rate.base)
    clock = f"{labeled // 3600:02}:{labeled // 60 % 60:02}:{labeled % 60:02}"
    return f"{clock}{';' if rate.drop_frame else ':'}{frame:02}"


def real_seconds(labeled: float, rate: TimecodeRate) -> float:
    """Return the real seconds since midnight of a label that was read as if it were a clock."""
    whole, part = divmod(labeled % DAY, 1)
    return rate.count(int(whole), part * rate.base) / rate.fps


def seconds_between(first: float, second: float, day: float = DAY) -> float:
    """Return how long after `first` comes `second`, the short way around midnight."""
    return (second - first + day / 2) % day - day / 2
