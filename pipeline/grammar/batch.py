"""The options of `facewright batch`."""

import argparse
from pathlib import Path
from typing import Any

from . import OUT
from .shared import RIG, add_rig_options, add_take_options
from .values import whole_number

SUMMARY = "Solve many takes, or run a recipe, redoing only what changed"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("takes", nargs="+", metavar="TAKE", help="files, folders or patterns, or one .toml recipe")
    several = f"{RIG}; repeat it for several characters"
    add("--rig", type=Path, action="append", default=[], help=several)
    add(*OUT, type=Path, metavar="DIR", help="the folder for deliveries and the report")
    add("--binding", type=Path, metavar="FILE", help="a saved .json binding for every marker take")
    add("--settings", type=Path, metavar="FILE", help="solver settings, as .toml or .json")
    many: dict[str, Any] = {"type": _names, "action": "extend", "default": []}
    add("--formats", metavar="LIST", help="what to deliver, like csv,glb; by default csv", **many)
    add("--take-name", metavar="PATTERN", help="how to name takes, like '{folder}_{take}'")
    add_take_options(parser)
    add_rig_options(parser)

    add = parser.add_argument_group("which part to run").add_argument
    for kind in ("take", "actor", "day"):
        text = f"only this {kind}; * stands for any text; repeatable"
        add(f"--{kind}", action="append", default=[], metavar="NAME", help=text)
    add("--only", metavar="STAGES", help="run these stages, and reuse the others", **many)
    add("--from", dest="onward", metavar="STAGES", help="run these and all that follow", **many)
    add("--force", action="store_true", help="run them even if nothing has changed")

    add = parser.add_argument_group("how to run").add_argument
    add("--strict", action="store_true", help="run nothing if preflight refuses any take")
    add("--workers", type=whole_number(1), metavar="N", help="processes on this machine")
    add("--scheduler", metavar="ADDRESS", help="use this Dask scheduler, like tcp://farm:8786")
    faces = "show the N worst takes' faces"
    add("--pictures", type=whole_number(0), default=10, metavar="N", help=faces)
    add("--json", action="store_true", help="print the summary or the plan as one JSON object")

    add = (
        parser.add_argument_group("instead of running").add_mutually_exclusive_group().add_argument
    )
    add("--plan", action="store_true", help="preflight, and print what would run and why")
    add("--openjd", type=Path, metavar="FILE", help="write an Open Job Description template")
    add("--prune", action="store_true", help="delete cached results that are out of date")


def is_recipe(text: str) -> bool:
    return text.lower().endswith(".toml")


def conflict(arguments: argparse.Namespace) -> str | None:
    """Return why the options contradict each other, so that none is silently ignored."""
    if any(map(is_recipe, arguments.takes)):
        if len(arguments.takes) > 1:
            return "give one recipe and no takes; a recipe can list takes and include others"
        if len(arguments.rig) > 1:
            return "with a recipe, give each character's rig under its [character.NAME]"
    elif missing := [f"--{name}" for name in ("rig", "out") if not getattr(arguments, name)]:
        return f"takes need {' and '.join(missing)}; or give a .toml recipe"
    if not all(arguments.takes):
        return "a take's name is empty"
    if arguments.scheduler and arguments.workers:
        return "--workers is for this machine; a --scheduler has its own workers"
    if arguments.openjd and (arguments.scheduler or arguments.workers):
        return "--openjd leaves the work to a farm, so it has no use for --scheduler or --workers"
    if arguments.prune and (arguments.take or arguments.actor or arguments.day):
        return "--prune needs every take, or it would drop the results of the others"
    return None


def _names(text: str) -> list[str]:
    if not (names := text.replace(",", " ").split()):
        raise argparse.ArgumentTypeError("give names with commas between them")
    return names
