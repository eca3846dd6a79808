"""The options of `facewright transfer`."""

import argparse
from pathlib import Path

from . import OUT
from .shared import RIG, add_rig_options, add_take_options

SUMMARY = "Give a bare head a rig's shapes"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--rig", type=Path, help=f"{RIG}; by default the sample head, with ARKit's 52 shapes")
    add("--to", type=Path, required=True, metavar="MESH", help="an OBJ, PLY, .blend, .glb or .fbx")
    add(*OUT, type=Path, required=True, help="a .blend, .npz, .glb, .fbx or a folder")
    add("--method", choices=("deltas", "gradients", "edges"), help="how motion is carried over")
    add(
        "--correspondence",
        choices=("auto", "order", "uv", "shape"),
        default="auto",
        help="how the heads are matched",
    )
    add("--landmarks", type=Path, metavar="FILE.json", help="named places on the heads")
    add(
        "--object",
        action="append",
        default=[],
        metavar="NAME",
        help="the head in a scene file; repeat it to name the head's parts too",
    )
    add("--overwrite", action="store_true", help="replace the head's own keys of the same names")
    add("--take", type=Path, help="markers, or a PC2, Alembic or OBJ sequence of the rig's mesh")
    add("--take-out", type=Path, metavar="FILE", help="the moved take: a .c3d, .trc or .pc2")
    add_take_options(parser)
    add_rig_options(parser)
    add("--json", action="store_true", help="print one JSON object")


def conflict(arguments: argparse.Namespace) -> str | None:
    if (arguments.take is None) != (arguments.take_out is None):
        return "--take and --take-out go together"
    if arguments.take is None and (arguments.subject or arguments.rate):
        return "--subject and --rate need --take"
    if arguments.rig is None and (arguments.control or arguments.rig_table):
        return "--control and --rig-table need --rig"
    return None
