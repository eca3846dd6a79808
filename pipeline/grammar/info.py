"""The options of `facewright info`."""

import argparse
from pathlib import Path

from .shared import add_take_options

SUMMARY = "Describe a take, curves, a rig, a binding or a model"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    add_take_options(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
