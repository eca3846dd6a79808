"""The options of `facewright upres`."""

import argparse
from pathlib import Path

from . import OUTPUT
from .shared import add_take_options
from .values import frame_number, frame_range, number_in

SUMMARY = "Turn a marker take into a full mesh for each frame"
_reach = number_in(0, 10, "a number from 0 to 10, like 0.5")


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("take", type=Path, metavar="TAKE", help="markers, in any order and under any names")
    add("--model", type=Path, required=True, help="an .npz file from 'facewright train'")
    add(
        *OUTPUT,
        type=Path,
        required=True,
        metavar="OUT",
        help="a .pc2, .blend, .glb, .gltf, .fbx, .usd or .abc file, or a new folder for OBJs",
    )
    add("--frames", type=frame_range, metavar="FIRST:LAST", help="only these, from 0 and inclusive")
    add("--neutral-frame", type=frame_number, metavar="N", help="count motion from this frame")
    add_take_options(parser)
    add("--eyes", type=Path, metavar="CURVES", help="captured curves that give gaze and blink")
    add("--reach", type=_reach, metavar="FACTOR", help="how far from a scan it acts; default: 1")
    add("--laplacian-only", action="store_true", help="leave out the scans' correction")
    add("--head-motion", type=Path, metavar="FILE.csv", help="write the head's motion too")
    add("--cleaned", type=Path, metavar="FILE", help="write the cleaned markers, as .trc or .c3d")
    add("--json", action="store_true", help="print the summary as one JSON object")


def conflict(arguments: argparse.Namespace) -> str | None:
    if arguments.laplacian_only and (arguments.eyes or arguments.reach is not None):
        return "--eyes and --reach act on the correction, which --laplacian-only leaves out"
    return None
