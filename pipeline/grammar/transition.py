"""The options of `facewright transition`."""

import argparse
import math
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ...core.errors import FacewrightError
from ...core.motion.harness.settings import HarnessSettings
from ...core.motion.transitions.settings import DEFAULT_DURATION, MAX_DURATION, TransitionSettings
from ...core.settings import Settings
from . import OUTPUT
from .shared import RIG
from .values import frame_rate, number, positive

SUMMARY = "Learn transitions from takes, join clips and fill between keys"
_LIBRARY = "a clip list, a file of curves or a folder of them"
_Kind = TypeVar("_Kind", bound=Settings)


def add_options(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    action = partial(add_action, actions)

    train = action("train", "train a model on a library", "MODEL.npz")
    add_training(train, _LIBRARY, TransitionSettings())

    join = action("join", "play clips in turn, with transitions between them", "OUT.csv")
    join.add_argument("clips", nargs="+", type=Path, metavar="CLIP", help=_LIBRARY)
    add_duration(join, MAX_DURATION)

    fill = action("fill", "fill between a table's rows, or replace a range of it", "OUT.csv")
    fill.add_argument("keys", type=Path, metavar="CURVES", help="key poses, or a take")
    either = fill.add_mutually_exclusive_group().add_argument
    either(
        "--rate", type=frame_rate, metavar="HZ", help="of new rows; default: the take's own, or 60"
    )
    either(
        "--range", type=_seconds, metavar="FROM:TO", help="replace what is between these seconds"
    )
    for each in (join, fill):
        each.add_argument("--model", type=Path, metavar="MODEL.npz", help="default: a plain blend")
        each.add_argument("--rig", type=Path, help=f"for its controls' limits. It is {RIG}")

    add_trials(actions, _LIBRARY, "a plain blend", "curves", "OUT.csv")


def add_action(
    actions: Any, name: str, summary: str, output: str, needed: bool = True
) -> argparse.ArgumentParser:
    own: argparse.ArgumentParser = actions.add_parser(
        name, help=summary, description=summary, allow_abbrev=False
    )
    own.add_argument(*OUTPUT, type=Path, required=needed, metavar=output)
    own.add_argument("--json", action="store_true", help="print one JSON object")
    return own


def add_training(train: argparse.ArgumentParser, library: str, defaults: Settings) -> None:
    train.add_argument("library", nargs="+", type=Path, metavar="LIBRARY", help=library)
    train.add_argument(
        "--add",
        action="append",
        default=[],
        type=_cases,
        metavar="TEST.json:N,…",
        help="also train, with extra weight, on these scenarios of a test; repeatable",
    )
    add_settings(train, defaults)


def add_duration(join: argparse.ArgumentParser, longest: float) -> None:
    join.add_argument(
        "--duration",
        type=positive(f"a time of up to {longest:g} s", longest),
        default=DEFAULT_DURATION,
        metavar="SECONDS",
        help="of each transition; default: %(default)s",
    )


def add_trials(actions: Any, library: str, rival: str, result: str, output: str) -> None:
    """Add `test` and `replay`."""
    action = partial(add_action, actions)
    test = action("test", "try thousands of transitions, and rank the worst", "PAGE.html")
    test.add_argument("library", nargs="+", type=Path, metavar="LIBRARY", help=library)
    test.add_argument(
        "--model",
        action="append",
        default=[],
        type=Path,
        metavar="MODEL.npz",
        help=f"one is compared with {rival}, and two with each other",
    )
    add_settings(test, HarnessSettings())

    add = action("replay", f"write one scenario of a test as {result}", output).add_argument
    add("test", type=Path, metavar="TEST.json", help="written beside the test's page")
    add("scenario", type=int, metavar="N", help="its number on the page")
    add("--model", type=Path, metavar="MODEL.npz", help="default: the test's first")


def add_settings(parser: argparse.ArgumentParser, defaults: Settings) -> None:
    for entry in fields(defaults):
        default, meaning = getattr(defaults, entry.name), entry.metadata["description"]
        how = (
            {"action": argparse.BooleanOptionalAction}
            if isinstance(default, bool)
            else {"type": type(default), "metavar": "N"}
        )
        meaning = f"{meaning[0].lower()}{meaning[1:]} ({default})"
        parser.add_argument(f"--{entry.name}", default=default, help=meaning, **how)


def settings_from(arguments: argparse.Namespace, kind: type[_Kind]) -> _Kind:
    return kind(**{entry.name: getattr(arguments, entry.name) for entry in fields(kind)})


def conflict(
    arguments: argparse.Namespace, training: type[Settings] = TransitionSettings
) -> str | None:
    try:
        if arguments.action == "train":
            settings_from(arguments, training)
        elif arguments.action == "test":
            settings_from(arguments, HarnessSettings)
            if len(arguments.model) > 2:
                return "a test compares at most two models"
    except FacewrightError as error:
        return str(error)
    return None


def _cases(text: str) -> tuple[Path, list[int]]:
    path, _, numbers = text.rpartition(":")
    if not path or not all(each.strip().isdecimal() for each in numbers.split(",")):
        raise argparse.ArgumentTypeError(f"'{text}' is not a test's scenarios, like test.json:7,52")
    return Path(path), [int(each) for each in numbers.split(",")]


def _seconds(text: str) -> tuple[float, float]:
    first, _, last = text.partition(":")
    if not 0 <= number(first) < number(last) < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is not a range of seconds, like 2.5:3")
    return number(first), number(last)
