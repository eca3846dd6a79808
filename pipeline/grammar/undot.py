"""The options of `facewright undot`."""

import argparse
from pathlib import Path

from . import OUTPUT
from .values import frame_rate

SUMMARY = "Paint the make-up dots out of footage"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("video", type=Path, metavar="VIDEO", help="a movie, or a folder or pattern of images")
    add(*OUTPUT, type=Path, required=True, metavar="FILM", help="such as clean.mp4")
    add("--rate", type=frame_rate, metavar="HZ", help="frames a second of images; default: 30")
    add("--json", action="store_true", help="print the summary as one JSON object")
