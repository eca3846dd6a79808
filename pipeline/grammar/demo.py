"""The options of `facewright demo`."""

import argparse
from pathlib import Path

SUMMARY = "Solve the sample take onto the sample head"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("demo"), metavar="DIR", help="default: ./demo"
    )
