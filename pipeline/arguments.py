"""The command line's grammar. Everything refused here is bad usage, with exit status 2."""

import argparse
import importlib
from collections.abc import Sequence

from .. import __version__

# Each has its options in `grammar/<name>.py`, and runs from `<name>_command.py`.
COMMANDS = (
    "demo",
    "info",
    "convert",
    "solve",
    "register",
    "train",
    "upres",
    "transfer",
    "creature",
    "personalize",
    "compress",
    "batch",
    "compare",
    "sync",
    "morph",
    "replay",
    "job",
    "calibrate",
    "project",
    "track",
    "dots",
    "undot",
    "library",
    "lipsync",
    "transition",
    "stage",
)


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """Return the parsed arguments, or print why not and raise SystemExit."""
    parser = argparse.ArgumentParser(
        prog="facewright",
        description="Solve facial motion capture onto a face rig.",
        allow_abbrev=False,  # an abbreviation would break when an option is added
    )
    parser.add_argument("--version", action="version", version=f"facewright {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    grammars = {name: importlib.import_module(f".grammar.{name}", __package__) for name in COMMANDS}
    for name, grammar in grammars.items():
        summary = grammar.SUMMARY
        grammar.add_options(
            commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        )

    arguments = parser.parse_args(argv)
    find_conflict = getattr(grammars[arguments.command], "conflict", None)
    if find_conflict and (conflict := find_conflict(arguments)):
        commands.choices[arguments.command].error(conflict)
    return arguments
