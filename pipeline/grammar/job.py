"""The options of `facewright job`."""

import argparse
from pathlib import Path

SUMMARY = "Run one step of a farm job written by 'batch --openjd'"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("step", choices=("prepare", "takes", "report"))
    add("plan", type=Path, metavar="PLAN", help="the .plan.json beside the template")
    add("--first", type=int, default=1, metavar="N", help="takes: the first, counted from 1")
    add("--count", type=int, default=1, metavar="N", help="takes: how many")
    add("--pictures", type=int, default=10, metavar="N", help="report: faces of the N worst takes")


def conflict(arguments: argparse.Namespace) -> str | None:
    if min(arguments.first, arguments.count) < 1 or arguments.pictures < 0:
        return "--first and --count start from 1, and --pictures from 0"
    return None
