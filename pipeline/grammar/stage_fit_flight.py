"""The options of `facewright stage fit-flight`."""

import argparse
from pathlib import Path

from . import OUTPUT
from .values import number_in

SUMMARY = "Fit a ball's drag, spin lift, bounce and friction to recorded flights"
_radius = number_in(0.001, 2, "a radius of 0.001 to 2 meters")


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("flights", nargs="+", type=Path, metavar="CSV", help="time, x, y, z; or a folder of such")
    add(*OUTPUT, type=Path, metavar="BALL.json", help="save the physics")
    either = parser.add_mutually_exclusive_group().add_argument
    either("--physics", type=Path, metavar="BALL.json", help="keep these; fit launch and spin only")
    either("--radius", type=_radius, metavar="METERS", help="default: the height of the bounces")
    add_table_options(parser)


def add_table_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--unit", choices=("m", "cm", "mm"), help="of a table that does not say; default: inferred")
    add("--up", type=str.lower, choices=("y", "z"), help="a table's up axis; default: inferred")
    add("--json", action="store_true", help="print one JSON object")
