"""The options of `facewright track` for bare skin."""

import argparse
from pathlib import Path


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("bare skin").add_argument
    add("--markerless", action="store_true", help="track the skin itself, in two or more cameras")
    add("--neutral-frame", type=int, metavar="FRAME", help="a frame, from 0, with the face at rest")
    add("--constraints", type=Path, metavar="FILE.csv", help="pixels that markers must pass")
    add("--depth-picture", type=Path, metavar="FILE.png", help="also draw the neutral's depth")


def wanted(arguments: argparse.Namespace) -> bool:
    own = arguments.markerless or arguments.constraints or arguments.depth_picture
    return bool(own or arguments.neutral_frame is not None)


def conflict(arguments: argparse.Namespace) -> str | None:
    if not arguments.markerless:
        return "--neutral-frame, --constraints and --depth-picture need --markerless"
    if arguments.dots or arguments.pixels or arguments.face:
        return "--dots, --pixels and --face do not go with --markerless"
    if len(arguments.videos) < 2 or not arguments.cameras:
        return "--markerless needs two or more clips and their --cameras"
    return None
