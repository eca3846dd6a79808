"""The options of `facewright stage bridge`."""

import argparse
from pathlib import Path

from . import OUTPUT
from .stage_fit_flight import add_table_options

SUMMARY = "Fill the gaps in a ball's track with simulated flight"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("track", type=Path, metavar="CSV", help="time, x, y, z, with rows empty or left out")
    add(*OUTPUT, type=Path, required=True, metavar="OUT.csv")
    add("--physics", type=Path, metavar="BALL.json", help="from fit-flight; default: a usual ball")
    add_table_options(parser)
