"""The command line's grammar. Everything refused here is bad usage, with exit status 2."""

import argparse
import importlib
import sys
from collections.abc import Mapping, Sequence
from types import ModuleType

from .. import __version__
from ..core.settings import did_you_mean

# Each has its options in `grammar/<name>.py`, and runs from `<name>_command.py`.
_TOPICS = {
    "Takes": ("demo", "solve", "lipsync", "sync", "info", "convert"),
    "A whole shoot": ("batch", "compare", "replay", "job"),
    "Video": ("track", "calibrate", "dots", "undot", "project"),
    "Rigs": ("transfer", "personalize", "creature", "morph", "compress"),
    "Deformers from scans": ("register", "train", "upres", "wrinkles"),
    "Clips and the stage": ("library", "transition", "stage"),
}
COMMANDS = tuple(name for names in _TOPICS.values() for name in names)
_HINT = """Try 'facewright demo', then 'facewright solve TAKE --rig RIG -o OUT'.
'facewright COMMAND --help' lists a command's options."""


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """Return the parsed arguments, or print why not and raise SystemExit."""
    words = sys.argv[1:] if argv is None else argv
    # Some grammars import a solver's settings, which the other commands need not wait for.
    wanted = words[:1] if words and words[0] in COMMANDS else COMMANDS
    grammars = {name: importlib.import_module(f".grammar.{name}", __package__) for name in wanted}
    parser = argparse.ArgumentParser(
        prog="facewright",
        usage="%(prog)s [-h] [--version] COMMAND ...",
        description=_overview(grammars),
        epilog=_HINT,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # an abbreviation would break when an option is added
    )
    parser.add_argument("--version", action="version", version=f"facewright {__version__}")
    commands = parser.add_subparsers(
        prog="facewright", dest="command", metavar="COMMAND", help=argparse.SUPPRESS
    )
    for name, grammar in grammars.items():
        own = commands.add_parser(name, description=grammar.SUMMARY, allow_abbrev=False)
        grammar.add_options(own)

    if not words:
        parser.exit(2, parser.format_help())
    if words[0] not in COMMANDS and not words[0].startswith("-"):
        hint = did_you_mean(words[0], COMMANDS) or " --help lists them."
        parser.error(f"there is no command '{words[0]}'.{hint}")
    arguments = parser.parse_args(words)
    if arguments.command is None:
        parser.error("give a command; --help lists them")
    find_conflict = getattr(grammars[arguments.command], "conflict", None)
    if find_conflict and (conflict := find_conflict(arguments)):
        commands.choices[arguments.command].error(conflict)
    return arguments


def _overview(grammars: Mapping[str, ModuleType]) -> str:
    """List the commands by topic, which argparse cannot."""
    lines = ["Facial animation on your own rig, from markers, phones, video and speech."]
    for topic, names in _TOPICS.items():
        lines += ["", f"{topic}:"]
        lines += [f"  {name:<13}{grammars[name].SUMMARY}" for name in names if name in grammars]
    return "\n".join(lines)
