"""The options of `facewright train`."""

import argparse
from pathlib import Path

from ...core.deform.settings import MOST_EXAMPLES
from . import OUTPUT
from .shared import add_take_options
from .values import frame_number, landmark, whole_number

SUMMARY = "Train a pose-space deformer from an actor's scans"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scans", type=Path, metavar="SCAN_DIR", help="OBJ or PLY scans; with --pick, also a .pc2")
    add("--neutral", type=Path, metavar="MESH", help="default: the scan that is named as neutral")
    add("--markers", type=Path, required=True, metavar="TAKE", help="gives the marker layout")
    add(*OUTPUT, type=Path, required=True, metavar="MODEL", help="an .npz file")
    add("--json", action="store_true", help="print the summary as one JSON object")

    add = parser.add_argument_group("scans").add_argument
    add("--up", choices=("X", "Y", "Z"), type=str.upper, default="Y", help="default: Y")
    add(
        "--pick",
        type=whole_number(1, MOST_EXAMPLES),
        metavar="N",
        help="of a long sequence of meshes, train on the N most useful",
    )
    add("--register", action="store_true", help="fit the neutral to scans of other topologies")
    add("--stabilized", action="store_true", help="the scans already sit on the neutral's skull")

    add_take_options(parser)
    add = parser.add_argument_group("markers").add_argument
    add(
        "--landmark",
        type=landmark,
        action="append",
        default=[],
        metavar="MARKER=VERTEX",
        help="a marker is near this vertex of the neutral; three fix the orientation",
    )
    add("--exclude", action="append", default=[], metavar="MARKER", help="leave it out; repeatable")
    add("--neutral-frame", type=frame_number, metavar="N", help="the frame at rest, from 0")

    add = parser.add_argument_group("deformer").add_argument
    add(
        "--regions",
        type=whole_number(1, 100),
        metavar="N",
        help="parts that match scans on their own",
    )
    add("--smoothing", type=whole_number(0, 50), metavar="N", help="rounds, after the Laplacian")
    add("--normalize", action="store_true", help="keep the scans' weights between 0 and 1")


def conflict(arguments: argparse.Namespace) -> str | None:
    markers = [marker for marker, _ in arguments.landmark]
    if len(set(markers)) < len(markers):
        return "--landmark names the same marker twice"
    if arguments.pick and arguments.register:
        return "--pick needs meshes of one topology, so it cannot go with --register"
    if arguments.pick and not arguments.neutral:
        return "--pick needs --neutral MESH"
    return None
