"""The options of `facewright demo`."""

import argparse
from pathlib import Path

from . import OUT

SUMMARY = "Solve the sample take onto the sample head"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        *OUT, type=Path, default=Path("demo"), metavar="DIR", help="default: ./demo"
    )
