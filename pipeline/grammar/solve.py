"""The options of `facewright solve`."""

import argparse
import math
from pathlib import Path

from ...core.rig.names import REGIONS
from .shared import add_rig_and_animation, add_rig_options, add_take_options
from .values import frame_number, frame_range, landmark, number, number_in

SUMMARY = "Solve markers, captured curves or a mesh sequence onto a rig"
_tolerance = number_in(0, 1, "a number from 0 to 1, like 0.005")


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "take",
        type=Path,
        metavar="TAKE",
        help="markers, captured curves, numbered OBJs or an .abc file",
    )
    add_rig_and_animation(parser)
    add("--settings", type=Path, metavar="FILE", help="solver settings, as .toml or .json")
    add("--frames", type=frame_range, metavar="FIRST:LAST", help="only these, from 0 and inclusive")

    add_take_options(parser)
    add_rig_options(parser)

    add = parser.add_argument_group("captured curves").add_argument
    add("--mirror", action="store_true", help="swap left and right")
    add(
        "--gain",
        type=_gain,
        action="append",
        default=[],
        metavar="CHANNEL=FACTOR",
        help="scale a channel; repeatable",
    )
    add("--name-map", type=Path, metavar="FILE.json", help="which controls each channel drives")
    add("--method", choices=("auto", "names", "geometry"), help="how channels reach the controls")

    add = parser.add_argument_group("binding").add_argument
    add("--binding", type=Path, metavar="FILE", help="reuse this .json; made if it does not exist")
    add("--save-binding", type=Path, metavar="FILE", help="write the binding used, as .json")
    add("--refit", action="store_true", help="fit --binding again, as for repainted dots")
    add("--neutral-take", type=Path, metavar="TAKE", help="a recording of the actor at rest")
    add("--neutral-frame", type=frame_number, metavar="N", help="the frame at rest, from 0")
    add(
        "--landmark",
        type=landmark,
        action="append",
        default=[],
        metavar="MARKER=VERTEX",
        help="put a marker on a vertex of the rig; three fix the orientation",
    )

    add = parser.add_argument_group("solving").add_argument
    add(
        "--training-take",
        type=Path,
        action="append",
        default=[],
        metavar="TAKE",
        help="learn how the actor's face moves from this take too; repeatable",
    )
    add(
        "--examples",
        type=Path,
        action="append",
        default=[],
        metavar="FILE.json",
        help="repeat these taught corrections, besides any in --binding; repeatable",
    )
    add("--supply", type=Path, metavar="CURVES.csv", help="controls to follow, not solve (gaze)")
    add("--previous", type=Path, metavar="CURVES.csv", help="keep these outside --frames, --region")
    add(
        "--region",
        choices=REGIONS,
        type=str.lower,
        action="append",
        default=[],
        help="with --previous, solve only this region again; repeatable",
    )

    add = parser.add_argument_group("output").add_argument
    add("--head-motion", type=Path, metavar="FILE.csv", help="write the head's motion too")
    add("--head-bone", metavar="BONE", help="put the head's motion on this bone of the rig's scene")
    add("--live-link", type=Path, metavar="FILE.csv", help="write the curves as Live Link CSV too")
    add("--cleaned", type=Path, metavar="FILE", help="write the cleaned markers, as .trc or .c3d")
    add(
        "--key-tolerance",
        type=_tolerance,
        default=0.0,
        metavar="VALUE",
        help="in a scene, drop keys while each curve stays within this of the solve",
    )
    add("--json", action="store_true", help="print the summary as one JSON object")


def conflict(arguments: argparse.Namespace) -> str | None:
    """Return why the options contradict each other, so that none is silently ignored."""
    markers = [marker for marker, _ in arguments.landmark]
    if arguments.refit and not arguments.binding:
        return "--refit needs --binding FILE, the binding to fit again"
    if arguments.region and not arguments.previous:
        return "--region needs --previous CURVES.csv, the curves to keep elsewhere"
    if arguments.previous and not (arguments.region or arguments.frames):
        return "--previous needs --region or --frames, the part to solve again"
    if arguments.key_tolerance and arguments.output.suffix.lower() == ".csv":
        return "--key-tolerance needs a .blend output: a .csv has a row for every sample"
    if len(set(markers)) < len(markers):
        return "--landmark names the same marker twice"
    return None


def _gain(text: str) -> tuple[str, float]:
    channel, _, factor = text.rpartition("=")
    if not channel.strip() or not math.isfinite(number(factor)):
        raise argparse.ArgumentTypeError(
            f"'{text}' is not a channel and a factor, like jawOpen=1.2"
        )
    return channel.strip(), number(factor)
