"""The options of `facewright sync`."""

import argparse
from pathlib import Path

SUMMARY = "Find where a sound or a video starts against a take"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("take", type=Path, metavar="TAKE", help="markers or captured curves")
    add("media", type=Path, metavar="MEDIA", help="a sound or a video")
    add("--method", choices=("auto", "timecode", "clap"), default="auto")
    for side in ("take", "media"):
        add(f"--{side}-timecode", default="", metavar="HH:MM:SS:FF", help=f"the {side}'s start")
        add(f"--{side}-clap", type=float, metavar="SECONDS", help=f"the clap's time in the {side}")
    add("--timecode-rate", default="", metavar="RATE", help="such as 25 or '29.97 DF'")
    add("--json", action="store_true", help="print one JSON object")
