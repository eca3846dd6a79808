"""The options of `facewright stage body`."""

import argparse
from functools import partial
from pathlib import Path

from ...core.motion.body.settings import MAX_DURATION, PATHS, BodyTransitionSettings
from . import transition
from .values import take_range, whole_number

SUMMARY = "Learn a body's transitions from BVH takes; join takes, fill gaps, test, export as ONNX"
_count = whole_number(1, 10_000)
_LIBRARY = "a BVH file, a folder of them, or a clip list"
_RANGE = "TAKE:FIRST[-LAST]"


def add_options(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    action = partial(transition.add_action, actions)

    mark = action("mark", "add a range of a take to a clip list", "LIST.json")
    mark.add_argument(
        "--clip", type=take_range, required=True, metavar=_RANGE, help="frames from 1"
    )
    mark.add_argument("--tag", action="append", default=[], help="repeatable")
    search = action("search", "find moments like a pose or a motion", "LIST.json", needed=False)
    search.add_argument(
        "--like", type=take_range, required=True, metavar=_RANGE, help="frames from 1"
    )
    search.add_argument("--count", type=_count, default=10, help="default: %(default)s")
    for each in (mark, search):
        each.add_argument("takes", nargs="+", type=Path, metavar="TAKE", help="BVH, or a folder")

    train = action("train", "train a model on takes of one skeleton", "MODEL.npz")
    transition.add_training(train, _LIBRARY, BodyTransitionSettings())

    join = action("join", "play takes in turn, with transitions between them", "OUT.bvh")
    join.add_argument("library", nargs="+", type=Path, metavar="TAKE", help=_LIBRARY)
    transition.add_duration(join, MAX_DURATION)

    fill = action("fill", "replace ranges of a take by transitions", "OUT.bvh")
    fill.add_argument("take", type=Path, metavar="TAKE.bvh")
    fill.add_argument(
        "--range",
        action="append",
        required=True,
        type=transition._seconds,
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

    transition.add_trials(actions, _LIBRARY, "spherical interpolation", "a take", "OUT.bvh")

    export = action("export", "write a model for an engine", "MODEL.onnx")
    export.add_argument("model", type=Path, metavar="MODEL.npz")


def conflict(arguments: argparse.Namespace) -> str | None:
    return transition.conflict(arguments, BodyTransitionSettings)
