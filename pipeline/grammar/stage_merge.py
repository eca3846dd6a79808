"""The options of `facewright stage merge`."""

import argparse
from pathlib import Path

from . import OUTPUT
from .stage_drift import add_bvh_unit
from .values import finite

SUMMARY = "Put several performers into one scene, each starting on a mark"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("takes", nargs="+", type=Path, metavar="TAKE.bvh")
    add(
        "--mark",
        action="append",
        nargs=3,
        type=finite,
        default=[],
        metavar=("X", "Y", "DEGREES"),
        help="one for each take, in meters with Z up; 0 degrees faces -Y and 90 faces +X",
    )
    add(*OUTPUT, type=Path, required=True, help="a .blend, or a folder for placed BVHs")
    add_bvh_unit(parser)
    add("--json", action="store_true", help="print one JSON object")


def conflict(arguments: argparse.Namespace) -> str | None:
    if arguments.mark and len(arguments.mark) != len(arguments.takes):
        return "give one --mark for each take, or none if the takes are already in place"
    return None
