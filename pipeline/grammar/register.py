"""The options of `facewright register`."""

import argparse
from pathlib import Path

from . import OUT

SUMMARY = "Fit a template's topology to raw scans"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scans", type=Path, nargs="+", metavar="SCAN", help="OBJ or PLY files, or folders of them")
    add("--template", type=Path, required=True, metavar="MESH", help="the actor's neutral")
    add(*OUT, type=Path, required=True, help="a folder, or a mesh file for one scan")
    add("--landmarks", type=Path, metavar="FILE.json", help="places on the template and scans")
    add("--mask", type=Path, metavar="FILE.json", help="a list of vertices not to snap")
    add("--examples", type=Path, metavar="DIR", help="expressions in the template's topology")
    add("--stiffness", type=float, default=1.0, help="resistance to warping, from 0.1 to 10")
    add("--smoothing", type=float, default=1.0, help="fine relief to leave out, from 0.1 to 10")
    add("--subdivisions", type=int, choices=range(4), default=0, help="subdivide and snap again")
    add("--keep-pose", action="store_true", help="write in the scan's space, not the template's")
    add("--json", action="store_true", help="print one JSON object")
