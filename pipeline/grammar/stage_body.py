"""The options of `facewright stage body`."""

import argparse
from pathlib import Path

from ...core.errors import FacewrightError
from ...core.motion.body.settings import MAX_DURATION, PATHS, BodyTransitionSettings
from ...core.motion.harness.settings import HarnessSettings
from ...core.motion.transitions.settings import DEFAULT_DURATION
from .library import _count, _range
from .shared import number
from .transition import _cases, _seconds, add_settings, settings_from

SUMMARY = "Learn a body's transitions from BVH takes; join takes, fill gaps, test, export as ONNX"
_LIBRARY = "a BVH file, a folder of them, or a clip list"
_RANGE = "TAKE:FIRST[-LAST]"


def add_options(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)

    def action(
        name: str, summary: str, output: str, needed: bool = True
    ) -> argparse.ArgumentParser:
        own = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        own.add_argument("-o", "--output", type=Path, required=needed, metavar=output)
        own.add_argument("--json", action="store_true", help="print one JSON object")
        return own

    mark = action("mark", "add a range of a take to a clip list", "LIST.json")
    mark.add_argument("--clip", type=_range, required=True, metavar=_RANGE, help="frames from 1")
    mark.add_argument("--tag", action="append", default=[], help="repeatable")
    search = action("search", "find moments like a pose or a motion", "LIST.json", needed=False)
    search.add_argument("--like", type=_range, required=True, metavar=_RANGE, help="frames from 1")
    search.add_argument("--count", type=_count, default=10, help="default: %(default)s")
    for each in (mark, search):
        each.add_argument("takes", nargs="+", type=Path, metavar="TAKE", help="BVH, or a folder")

    train = action("train", "train a model on takes of one skeleton", "MODEL.npz")
    train.add_argument("library", nargs="+", type=Path, metavar="LIBRARY", help=_LIBRARY)
    train.add_argument(
        "--add",
        action="append",
        default=[],
        type=_cases,
        metavar="TEST.json:N,…",
        help="also train, with extra weight, on these scenarios of a test; repeatable",
    )
    add_settings(train, BodyTransitionSettings())

    join = action("join", "play takes in turn, with transitions between them", "OUT.bvh")
    join.add_argument("library", nargs="+", type=Path, metavar="TAKE", help=_LIBRARY)
    join.add_argument(
        "--duration",
        type=_duration,
        default=DEFAULT_DURATION,
        metavar="SECONDS",
        help="of each transition; default: %(default)s",
    )

    fill = action("fill", "replace ranges of a take by transitions", "OUT.bvh")
    fill.add_argument("take", type=Path, metavar="TAKE.bvh")
    fill.add_argument(
        "--range",
        action="append",
        required=True,
        type=_seconds,
        metavar="FROM:TO",
        help="replace what is between these seconds; repeatable",
    )
    fill.add_argument(
        "--path",
        choices=PATHS,
        default="keep",
        help="; ".join(f"{name}: {meaning.lower()}" for name, meaning in PATHS.items()),
    )
    for each in (join, fill):
        each.add_argument("--model", type=Path, metavar="MODEL.npz", help="default: a plain blend")

    test = action("test", "try thousands of transitions, and rank the worst", "PAGE.html")
    test.add_argument("library", nargs="+", type=Path, metavar="LIBRARY", help=_LIBRARY)
    test.add_argument(
        "--model",
        action="append",
        default=[],
        type=Path,
        metavar="MODEL.npz",
        help="one is compared with spherical interpolation, and two with each other",
    )
    add_settings(test, HarnessSettings())

    add = action("replay", "write one scenario of a test as a take", "OUT.bvh").add_argument
    add("test", type=Path, metavar="TEST.json", help="written beside the test's page")
    add("scenario", type=int, metavar="N", help="its number on the page")
    add("--model", type=Path, metavar="MODEL.npz", help="default: the test's first")

    export = action("export", "write a model for an engine", "MODEL.onnx")
    export.add_argument("model", type=Path, metavar="MODEL.npz")


def conflict(arguments: argparse.Namespace) -> str | None:
    try:
        if arguments.action == "train":
            settings_from(arguments, BodyTransitionSettings)
        elif arguments.action == "test":
            settings_from(arguments, HarnessSettings)
            if len(arguments.model) > 2:
                return "a test compares at most two models"
    except FacewrightError as error:
        return str(error)
    return None


def _duration(text: str) -> float:
    if not 0 < number(text) <= MAX_DURATION:
        raise argparse.ArgumentTypeError(f"'{text}' is not a time of up to {MAX_DURATION:g} s")
    return number(text)
