"""The options of `facewright compare`."""

import argparse
from pathlib import Path

from . import OUT

SUMMARY = "Compare two batch runs, with the worst regressions first"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("before", type=Path, metavar="RUN_A", help="the earlier run's folder, or its report.json")
    alone = "without it, RUN_A is compared with the run before it in that folder"
    after = add("after", type=Path, metavar="[RUN_B]", help=f"the later run's; {alone}")
    after.required = False  # nargs="?" would refuse an option between the two runs
    add(*OUT, type=Path, metavar="FILE.html", help="also write a page with charts")
    add("--json", action="store_true", help="print one JSON object, with every take")
