"""The options of `facewright track` for a face with painted dots."""

import argparse
from pathlib import Path

AUTO = "auto"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("painted dots").add_argument
    add(
        "--dots",
        metavar="MODEL.npz",
        help=f"from 'facewright dots', or '{AUTO}' to learn the dots from this footage",
    )
    add("--pixels", type=Path, metavar="FILE.csv", help="also write the 2D tracks and their flags")


def wanted(arguments: argparse.Namespace) -> bool:
    return bool(arguments.dots or arguments.pixels)


def conflict(arguments: argparse.Namespace) -> str | None:
    if not arguments.dots:
        return "--pixels needs --dots"
    if arguments.face:
        return "--face is for ordinary video, not for --dots"
    if arguments.dots == AUTO and len(arguments.videos) > 1 and not arguments.cameras:
        return "several clips need --cameras; quote a pattern of images"
    return None
