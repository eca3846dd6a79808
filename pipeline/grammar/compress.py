"""The options of `facewright compress`."""

import argparse
import re
from pathlib import Path

from ...core.transfer.realtime.settings import MAX_SHAPES
from ...core.transfer.realtime.skin_settings import MAX_BONES
from . import OUTPUT
from .shared import RIG, add_rig_options
from .values import number

SUMMARY = "Reduce a rig to a few shapes for a real-time engine"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("rig", type=Path, metavar="RIG", help=RIG)
    add(
        *OUTPUT,
        type=Path,
        metavar="OUT",
        help="a .blend, .npz, .glb, .gltf or .fbx file; without it, only report",
    )
    size = parser.add_mutually_exclusive_group().add_argument
    size(
        "--shapes",
        type=_counts,
        action="extend",
        metavar="N[,N...]",
        help="how many shapes to keep, 96 by default; several make levels of detail",
    )
    size(
        "--max-error",
        type=_budgets,
        action="extend",
        metavar="MM[,MM...]",
        help="keep the fewest shapes with which no vertex is further off than this",
    )
    add(
        "--bones",
        type=_bones,
        action="extend",
        default=[],
        metavar="N[,N...]",
        help="make a level that has this many bones and no shapes",
    )
    add(
        "--performance",
        type=Path,
        action="append",
        default=[],
        metavar="CURVES",
        help="favor the poses of these captured or solved curves; repeatable",
    )
    add("--take", type=Path, metavar="CURVES", help="a performance that also animates the output")
    add_rig_options(parser)
    add("--json", action="store_true", help="print one JSON object")


def _counts(text: str) -> list[int]:
    cells = [cell.strip() for cell in text.split(",")]
    if not all(re.fullmatch(r"[0-9]{1,9}", cell) and int(cell) > 0 for cell in cells):
        raise argparse.ArgumentTypeError(f"'{text}' is not a count of shapes, like 96 or 96,48,24")
    return [min(int(cell), MAX_SHAPES) for cell in cells]


def _bones(text: str) -> list[int]:
    counts = [number(cell) for cell in text.split(",")]
    if not all(count in range(2, MAX_BONES + 1) for count in counts):
        raise argparse.ArgumentTypeError(f"'{text}' is not a count of bones from 2 to {MAX_BONES}")
    return [int(count) for count in counts]


def _budgets(text: str) -> list[float]:
    budgets = [number(cell) for cell in text.split(",")]
    if not all(0 < budget <= 100 for budget in budgets):
        raise argparse.ArgumentTypeError(f"'{text}' is not millimeters above 0 and up to 100")
    return budgets
