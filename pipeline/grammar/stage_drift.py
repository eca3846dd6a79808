"""The options of `facewright stage drift`."""

import argparse
from pathlib import Path

from . import OUTPUT
from .stage_fit_flight import add_table_options
from .values import finite, number_in

SUMMARY = "Correct the drift of an inertial suit's root against a position track"
_length = number_in(1e-6, 1e3, "a length in meters, like 0.01")


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("take", type=Path, metavar="TAKE.bvh")
    add("--track", type=Path, required=True, metavar="CSV", help="time, x, y and perhaps z")
    add(*OUTPUT, type=Path, required=True, metavar="OUT.bvh")
    add("--start", type=finite, metavar="SECONDS", help="the track's time at the first frame")
    add("--joint", default="", metavar="NAME", help="that wears the sensor; default: the root")
    add_bvh_unit(parser)
    add_table_options(parser)


def add_bvh_unit(parser: argparse.ArgumentParser) -> None:
    meaning = "the length of a BVH's unit; default: by the body's size"
    parser.add_argument("--bvh-unit", type=_length, metavar="METERS", help=meaning)
