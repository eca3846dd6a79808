"""The options of `facewright creature`."""

import argparse
from pathlib import Path

from . import OUT

SUMMARY = "Map a take onto any rig through paired poses"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("take", type=Path, metavar="CURVES", help="solved or captured curves")
    add("--pairs", type=Path, metavar="FILE.json", help="by default, those saved in --rig")
    add("--rig", type=Path, metavar="FILE.blend", help="the creature's scene")
    add("--object", metavar="NAME", help="the creature, if the scene has several")
    add(*OUT, type=Path, required=True, help="a .csv, or with --rig a .blend")
    add("--json", action="store_true", help="print one JSON object")


def conflict(arguments: argparse.Namespace) -> str:
    if arguments.rig:
        return ""
    if arguments.object or arguments.out.suffix.lower() == ".blend":
        return "--object and a .blend output need --rig"
    return "" if arguments.pairs else "give --pairs, or a --rig that has pairs"
