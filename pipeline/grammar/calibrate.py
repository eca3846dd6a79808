"""The options of `facewright calibrate`."""

import argparse
import math
import re
from pathlib import Path

from . import OUT
from .values import number, positive

SUMMARY = "Calibrate cameras from a filmed checkerboard or ChArUco board"
_length = positive("a length in meters, like 0.025")


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--left", nargs="+", metavar="GLOB", help="the first camera: images, a folder or a movie")
    add("--right", nargs="+", metavar="GLOB", help="the second camera, at the same moments")
    add(
        "--camera",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME GLOB", "GLOB"),
        help="a further camera, or one with another name; repeatable",
    )
    add(
        "--board",
        type=_counts,
        required=True,
        metavar="9x6",
        help="a checkerboard's inner corners, or a ChArUco board's squares",
    )
    add("--square", type=_length, required=True, metavar="METERS", help="a square's side")
    add("--charuco", action="store_true", help="the board has ArUco markers in its squares")
    add(*OUT, type=Path, required=True, metavar="FILE.json", help="the camera file")
    add("--coverage", type=Path, metavar="FILE.png", help="by default FILE_coverage.png")
    add("--overlay", type=Path, metavar="FILM.mp4", help="a film of every view with its corners")
    add("--check-length", type=_length, metavar="METERS", help="an object's known length")
    add(
        "--check-ends",
        type=_pixel,
        nargs="+",
        default=[],
        metavar="X,Y",
        help="the pixels of its two ends in the first camera, then in the second, and so on",
    )
    add("--json", action="store_true", help="print one JSON object")


def named_sources(arguments: argparse.Namespace) -> list[tuple[str, list[str]]]:
    """Return each camera's name and paths, in the file's order."""
    sides = [(side, paths) for side in ("left", "right") if (paths := getattr(arguments, side))]
    return sides + [(name, paths) for name, *paths in arguments.camera]


def conflict(arguments: argparse.Namespace) -> str | None:
    sources = named_sources(arguments)
    if not sources or (not arguments.camera and len(sources) < 2):
        return "give --left and --right, or --camera NAME GLOB for each camera"
    if not all(name and paths for name, paths in sources):
        return "--camera takes a name and then its footage"
    if len(dict(sources)) < len(sources):
        return "each camera needs a name of its own"
    if bool(arguments.check_length) != bool(arguments.check_ends):
        return "--check-length and --check-ends go together"
    if arguments.check_ends and not len(arguments.check_ends) == 2 * len(sources) >= 4:
        return "--check-ends takes two pixels for each camera, and needs two cameras or more"
    return None


def _counts(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d{1,4})\s*[xX\u00d7,]\s*(\d{1,4})\s*", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not two counts, like 9x6")
    return int(match[1]), int(match[2])


def _pixel(text: str) -> list[float]:
    values = [number(part) for part in text.split(",")]
    if len(values) != 2 or not all(map(math.isfinite, values)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a pixel, like 412.5,230")
    return values
