"""The options of `facewright personalize`."""

import argparse
from pathlib import Path

from . import OUT
from .shared import RIG

SUMMARY = "Rig a head from a template and a few example scans"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scans", type=Path, metavar="SCAN_DIR", help="OBJ or PLY expressions of one topology")
    add("--neutral", type=Path, metavar="MESH", help="by default, the scan named like a neutral")
    add("--rig", type=Path, help=f"the template: {RIG}; by default the sample head")
    add("--guesses", type=Path, metavar="FILE.json", help="a pose library, named as the scans are")
    add("--guess-error", type=float, default=0.12, help="how far off they are, from 0 to 1")
    add("--up", choices=("X", "Y", "Z"), type=str.upper, default="Y", help="default: Y")
    add("--stabilized", action="store_true", help="leave the scans where they are")
    add(*OUT, type=Path, required=True, help="a .npz or a .blend")
    add("--json", action="store_true", help="print one JSON object")
