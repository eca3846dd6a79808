"""The options of `facewright project`."""

import argparse
from pathlib import Path

from . import OUTPUT

SUMMARY = "Lay footage over a solved head, as an animated texture"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scene", type=Path, metavar="SCENE.blend", help="with the solved take")
    add("footage", nargs="*", metavar="VIDEO", help="a movie or a quoted pattern for each camera")
    add("--cameras", default="", metavar="FILE.json", help="unless it is ordinary video")
    add("--face", type=int, default=0, metavar="N", help="the one that was tracked, from the left")
    add(*OUTPUT, type=Path, required=True, metavar="OUT.blend")


def conflict(arguments: argparse.Namespace) -> str | None:
    return "--face counts from 1" if arguments.face < 0 else None
