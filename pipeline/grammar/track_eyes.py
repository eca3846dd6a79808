"""The options of `facewright track` for eyelids and gaze."""

import argparse
from pathlib import Path


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("eyelids and gaze").add_argument
    add(
        "--eyes",
        type=Path,
        metavar="GAZE.csv",
        help="track the lids into TAKE, and the gaze into this file for 'solve --supply'",
    )
    add("--add-to", type=Path, metavar="TAKE", help="this footage's markers, which the lids join")
    add("--ahead", type=int, metavar="FRAME", help="a frame, from 0, that looks straight ahead")


def wanted(arguments: argparse.Namespace) -> bool:
    return bool(arguments.eyes or arguments.add_to or arguments.ahead is not None)


def conflict(arguments: argparse.Namespace) -> str | None:
    if not arguments.eyes:
        return "--add-to and --ahead need --eyes"
    if arguments.face:
        return "--face is for ordinary video, not for --eyes"
    if any(getattr(arguments, name, None) for name in ("dots", "pixels", "markerless", "depth")):
        return "track the face first, then the eyes with --eyes and --add-to that take"
    if len(arguments.videos) > 1 and not arguments.cameras:
        return "several clips need --cameras; quote a pattern of images"
    return None
