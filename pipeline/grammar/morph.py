"""The options of `facewright morph`."""

import argparse
from pathlib import Path

from . import OUT

SUMMARY = "Build a morphable model, or fit one to a scan, take or picture"


def add_options(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    build = actions.add_parser("build", help="make a model from heads", allow_abbrev=False)
    add = build.add_argument
    add("heads", type=Path, metavar="DIR", help="OBJ or PLY heads in one topology")
    add(*OUT, type=Path, required=True, metavar="MODEL.npz", help="the model to write")
    size = build.add_mutually_exclusive_group().add_argument
    size("--components", type=int, default=0, metavar="N", help="how many to keep")
    size("--variance", type=float, default=0.98, metavar="SHARE", help="to keep, from 0.1 to 1")
    add("--same-size", action="store_true", help="scale the heads to one size first")
    add("--json", action="store_true", help="print one JSON object")

    add = actions.add_parser("fit", help="fit a model", allow_abbrev=False).add_argument
    add("data", type=Path, metavar="DATA", help="a scan, a marker take or a JSON of 2D landmarks")
    add("--model", type=Path, required=True, metavar="MODEL.npz", help="from 'morph build'")
    add(*OUT, type=Path, required=True, metavar="MESH", help="the head, as OBJ or PLY")
    add("--prior", type=float, default=1.0, help="pull toward the mean head, from 0.01 to 100")
    add("--keep-pose", action="store_true", help="scan: write in its space, not the model's")
    add("--neutral-frame", type=int, metavar="N", help="take: the frame at rest, counted from 0")
    add("--lens", type=float, metavar="MM", help="picture: its focal length in 35 mm terms")
    add("--json", action="store_true", help="print one JSON object")


def conflict(arguments: argparse.Namespace) -> str | None:
    if arguments.action != "fit":
        return None
    kind = {".obj": "scan", ".ply": "scan", ".json": "picture"}.get(arguments.data.suffix.lower())
    for option, given, wanted in (
        ("--keep-pose", arguments.keep_pose, "scan"),
        ("--neutral-frame", arguments.neutral_frame is not None, "take"),
        ("--lens", arguments.lens is not None, "picture"),
    ):
        if given and wanted != (kind or "take"):
            return f"{option} applies only to a {wanted}"
    return None
