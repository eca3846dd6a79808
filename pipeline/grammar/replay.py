"""The options of `facewright replay`."""

import argparse
from pathlib import Path

SUMMARY = "Run a batch's failed take again, alone"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("failure", type=Path, metavar="FAILURE", help="a batch's DIR/failures/TAKE")
    add("--originals", action="store_true", help="read the inputs as they are now, not the copies")
    add("--traceback", action="store_true", help="show where in the code it fails")
