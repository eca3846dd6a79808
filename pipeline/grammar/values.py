"""Parsers of options' values. What they refuse is bad usage."""

import argparse
import math
import re
from collections.abc import Callable


def number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def finite(text: str) -> float:
    if not math.isfinite(number(text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number")
    return number(text)


def number_in(low: float, high: float, meaning: str) -> Callable[[str], float]:
    """Return a parser of finite numbers from `low` to `high`. `meaning` follows "is not"."""

    def parse(text: str) -> float:
        if not (low <= number(text) <= high and math.isfinite(number(text))):
            raise argparse.ArgumentTypeError(f"'{text}' is not {meaning}")
        return number(text)

    return parse


def positive(meaning: str, high: float = math.inf) -> Callable[[str], float]:
    return number_in(math.ulp(0), high, meaning)


frame_rate = positive("a frame rate, like 59.94")


def whole_number(low: int, high: int = 999_999) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and len(text) < 9 and low <= int(text) <= high):
            raise argparse.ArgumentTypeError(
                f"'{text}' is not a whole number from {low} to {high:,}"
            )
        return int(text)

    return parse


def frame_number(text: str) -> int:
    if not re.fullmatch(r"\d{1,12}", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a frame number; the first frame is 0")
    return int(text)


def frame_range(text: str) -> tuple[int, int | None]:
    """Return the first and last frame; the last is None for the take's end."""
    match = re.fullmatch(r"\s*(\d{0,12})\s*[:-]\s*(\d{0,12})\s*", text)
    if not match:
        raise argparse.ArgumentTypeError(f"'{text}' is not a range like 100:250, 100: or :250")
    first, last = int(match[1] or 0), int(match[2]) if match[2] else None
    if last is not None and last < first:
        raise argparse.ArgumentTypeError(f"'{text}' ends before it starts")
    return first, last


def take_range(text: str) -> tuple[str, int, int]:
    if found := re.fullmatch(r"(.+):(\d{1,9})(?:-(\d{1,9}))?", text):
        return found[1], int(found[2]), int(found[3] or found[2])
    raise argparse.ArgumentTypeError(f"'{text}' is not like 'take1:120' or 'take1:120-180'")


def landmark(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"\s*(\S.*?)\s*=\s*(\d{1,12})\s*", text)
    if not match:
        raise argparse.ArgumentTypeError(f"'{text}' is not a marker and a vertex, like Chin=1234")
    return match[1], int(match[2])
