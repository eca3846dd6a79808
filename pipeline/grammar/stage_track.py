"""The options of `facewright stage track`."""

import argparse
import re
from pathlib import Path

from . import OUT
from .values import finite, number_in

SUMMARY = "Track a colored prop in two or more witness cameras"
_rate = number_in(0.1, 100_000, "a frame rate, like 59.94")


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("clips", nargs="+", metavar="CLIP", help="each camera's footage or 2D track, in order")
    add("--cameras", type=Path, required=True, metavar="FILE.json", help="the camera file")
    add(*OUT, type=Path, required=True, metavar="OUT", help=".csv or .blend")
    add("--color", type=_color, metavar="RRGGBB", help="the prop's color in the footage")
    add(
        "--pick",
        type=_pick,
        metavar="CAMERA:FRAME:X,Y",
        help="the eyedropper: where the prop is in one frame, counted from 0",
    )
    add("--hue", type=_pair, metavar="FROM:TO", help="in degrees; red is like 345:15")
    add("--saturation", type=_pair, metavar="MIN:MAX", help="from 0 to 1")
    add("--value", type=_pair, metavar="MIN:MAX", help="from 0 to 1")
    add("--size", type=finite, default=0.0, metavar="METERS", help="the prop's width")
    add("--max-speed", type=finite, metavar="M/S", help="faster jumps are false; 40 by default")
    add("--max-gap", type=finite, metavar="SECONDS", help="the longest to bridge; 0.5 by default")
    add("--physics", type=Path, metavar="BALL.json", help="from fit-flight, to bridge the gaps")
    sync = parser.add_mutually_exclusive_group().add_argument
    sync("--sync", choices=("auto", "timecode", "clap", "motion"), default="auto")
    sync("--claps", type=finite, nargs="+", metavar="SECONDS", help="the clap's time in each")
    sync("--offsets", type=finite, nargs="+", metavar="SECONDS", help="when each clip starts")
    add("--exact-sync", action="store_true", help="do not correct timing from the prop's motion")
    add("--rate", type=_rate, nargs="+", metavar="HZ", help="of images or tracks: one, or one each")
    add("--y-up", action="store_true", help="the 2D tracks count from the picture's bottom")
    add("--overlay", type=Path, metavar="FILM.mp4", help="a film of all cameras with the track")
    add("--json", action="store_true", help="print one JSON object")


def conflict(arguments: argparse.Namespace) -> str | None:
    count = len(arguments.clips)
    if count < 2:
        return "give a clip or a 2D track for each of two cameras or more"
    for name in ("claps", "offsets", "rate"):
        given = len(getattr(arguments, name) or arguments.clips)
        if given != count and (name, given) != ("rate", 1):
            return f"--{name} takes one number for each of the {count} clips; quote any patterns"
    return None


def _pair(text: str) -> tuple[float, float]:
    if text.count(":") != 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not two numbers with a colon between")
    low, high = map(finite, text.split(":"))
    return low, high


def _color(text: str) -> list[float]:
    if not re.fullmatch(r"#?[0-9a-fA-F]{6}", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a color, like FF8000")
    return [byte / 255 for byte in bytes.fromhex(text.lstrip("#"))]


def _pick(text: str) -> tuple[str, int, tuple[float, float]]:
    if not (found := re.fullmatch(r"(.+):(\d{1,9}):([^:,]+),([^:,]+)", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a place, like left:12:640,355")
    return found[1], int(found[2]), (finite(found[3]), finite(found[4]))
