"""The options of `facewright replay`."""

import argparse
from pathlib import Path

SUMMARY = "Run a batch's failed take again, or one take of a saved plan"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="FAILURE", help="DIR/failures/TAKE, or a saved plan")
    add("--take", metavar="NAME", help="the take to run, of a saved plan")
    add("--originals", action="store_true", help="read the inputs as they are now, not the copies")
    add("--traceback", action="store_true", help="show where in the code it fails")


def conflict(arguments: argparse.Namespace) -> str | None:
    if arguments.take is not None and arguments.originals:
        return "--originals is for a failure: a plan has no copies"
    return None
