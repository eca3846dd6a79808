"""The options of `facewright stage calibrate`."""

import argparse
import math
from pathlib import Path

from . import OUT
from .values import number

SUMMARY = "Calibrate fixed witness cameras from known points on the set"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("points", type=Path, metavar="POINTS.csv", help="point,x,y,z,left_x,left_y,right_x,...")
    add(
        "pictures",
        nargs="+",
        metavar="FOOTAGE",
        help="footage or a size like 1920x1080: one for all cameras, or one each in table order",
    )
    add(*OUT, type=Path, required=True, metavar="FILE.json", help="the camera file")
    add(
        "--focal",
        type=_focal,
        action="append",
        default=[],
        metavar="NAME=PIXELS",
        help="a camera's focal length, if it is known; repeatable",
    )
    add("--y-up", action="store_true", help="the pixels count from the bottom of the picture")
    add("--json", action="store_true", help="print one JSON object")


def _focal(text: str) -> tuple[str, float]:
    name, _, pixels = text.rpartition("=")
    if not name or not 1 < number(pixels) < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is not a camera and pixels, like left=1250")
    return name, number(pixels)
