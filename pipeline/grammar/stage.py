"""The options of `facewright stage`."""

import argparse
import importlib
from types import ModuleType

SUMMARY = "Track props, correct a suit's drift and join body clips"

# Each has its options in `grammar/stage_<name>.py`, and runs from `stage_<name>.py`.
TASKS: tuple[str, ...] = (
    # One a line.
    "calibrate",
    "track",
    "drift",
    "merge",
    "fit-flight",
    "bridge",
    "body",
)


def module_name(task: str) -> str:
    return f"stage_{task.replace('-', '_')}"


def add_options(parser: argparse.ArgumentParser) -> None:
    tasks = parser.add_subparsers(dest="task", metavar="TASK", required=True)
    for task in TASKS:
        summary = _grammar(task).SUMMARY
        _grammar(task).add_options(
            tasks.add_parser(task, help=summary, description=summary, allow_abbrev=False)
        )


def conflict(arguments: argparse.Namespace) -> str | None:
    find_conflict = getattr(_grammar(arguments.task), "conflict", None)
    return find_conflict(arguments) if find_conflict else None


def _grammar(task: str) -> ModuleType:
    return importlib.import_module(f".{module_name(task)}", __package__)
