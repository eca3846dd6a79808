"""The options of `facewright convert`."""

import argparse
from pathlib import Path

from .shared import RIG, add_rig_options, add_take_options

SUMMARY = "Convert a take, curves or a rig, by extension"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="IN", help=f"markers, curves, or {RIG}")
    parser.add_argument(
        "output",
        type=Path,
        metavar="OUT",
        help=".c3d or .trc for a take, .csv for curves, .npz or .blend for a rig",
    )

    parser.add_argument("--live-link", action="store_true", help="write curves as Live Link CSV")
    add_take_options(parser)
    add_rig_options(parser)
