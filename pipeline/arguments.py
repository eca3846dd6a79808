"""The command line's grammar. Everything refused here is bad usage, with exit status 2."""

import argparse
import math
import re
from collections.abc import Sequence
from pathlib import Path

from .. import __version__
from ..core.rig.names import REGIONS
from .blender_access import open_blend_file

_RIG = "a .blend, .glb, .gltf, .fbx or .npz file, or a folder of OBJs with one neutral"


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """Return the parsed arguments, or print why not and raise SystemExit."""
    parser = argparse.ArgumentParser(
        prog="facewright",
        description="Solve facial motion capture onto a face rig.",
        allow_abbrev=False,  # an abbreviation would break when an option is added
    )
    parser.add_argument("--version", action="version", version=f"facewright {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    demo = command("demo", "Solve the sample take onto the sample head")
    demo.add_argument(
        "--out", type=Path, default=Path("demo"), metavar="DIR", help="default: ./demo"
    )

    info = command("info", "Describe a take, curves, a rig or a binding")
    info.add_argument("file", type=Path, metavar="FILE")
    _add_take_options(info)
    info.add_argument("--json", action="store_true", help="print one JSON object")

    convert = command("convert", "Convert a take, curves or a rig, by extension")
    convert.add_argument("source", type=Path, metavar="IN", help=f"markers, curves, or {_RIG}")
    convert.add_argument(
        "output",
        type=Path,
        metavar="OUT",
        help=".c3d or .trc for a take, .csv for curves, .npz or .blend for a rig",
    )

    convert.add_argument("--live-link", action="store_true", help="write curves as Live Link CSV")
    _add_take_options(convert)
    _add_rig_options(convert)

    solve = command("solve", "Solve markers, captured curves or a mesh sequence onto a rig")
    _add_solve_options(solve)

    _add_sync_options(command("sync", "Find where a sound or a video starts against a take"))

    arguments = parser.parse_args(argv)
    if arguments.command == "solve" and (conflict := _solve_conflict(arguments)):
        solve.error(conflict)
    return arguments


def _add_sync_options(sync: argparse.ArgumentParser) -> None:
    add = sync.add_argument
    add("take", type=Path, metavar="TAKE", help="markers or captured curves")
    add("media", type=Path, metavar="MEDIA", help="a sound or a video")
    add("--method", choices=("auto", "timecode", "clap"), default="auto")
    for side in ("take", "media"):
        add(f"--{side}-timecode", default="", metavar="HH:MM:SS:FF", help=f"the {side}'s start")
        add(f"--{side}-clap", type=float, metavar="SECONDS", help=f"the clap's time in the {side}")
    add("--timecode-rate", default="", metavar="RATE", help="such as 25 or '29.97 DF'")
    add("--json", action="store_true", help="print one JSON object")


def _add_take_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--subject", metavar="NAME", help="of several subjects in a take, read only this one")
    add("--rate", type=_rate, metavar="HZ", help="frames a second, for a file that does not say")


def _add_rig_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--control",
        action="append",
        default=[],
        metavar="SPEC",
        help="also use this bone channel or property as a control; repeatable",
    )
    add(
        "--rig-table", type=Path, metavar="FILE.json", help="the rig's in-betweens and combinations"
    )


def _add_solve_options(solve: argparse.ArgumentParser) -> None:
    scene_file = open_blend_file()
    add = solve.add_argument
    add(
        "take",
        type=Path,
        metavar="TAKE",
        help="markers, captured curves, numbered OBJs or an .abc file",
    )
    add("--rig", type=Path, required=scene_file is None, default=scene_file, help=_RIG)
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help="a .csv, .blend, .glb, .gltf, .fbx, .usd, .abc or .pc2 file",
    )
    add("--settings", type=Path, metavar="FILE", help="solver settings, as .toml or .json")
    add("--frames", type=_frames, metavar="FIRST:LAST", help="only these, from 0 and inclusive")

    _add_take_options(solve)
    _add_rig_options(solve)

    add = solve.add_argument_group("captured curves").add_argument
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

    add = solve.add_argument_group("binding").add_argument
    add("--binding", type=Path, metavar="FILE", help="reuse this .json; made if it does not exist")
    add("--save-binding", type=Path, metavar="FILE", help="write the binding used, as .json")
    add("--refit", action="store_true", help="fit --binding again, as for repainted dots")
    add("--neutral-take", type=Path, metavar="TAKE", help="a recording of the actor at rest")
    add("--neutral-frame", type=_frame, metavar="N", help="the frame at rest, from 0")
    add(
        "--landmark",
        type=_landmark,
        action="append",
        default=[],
        metavar="MARKER=VERTEX",
        help="put a marker on a vertex of the rig; three fix the orientation",
    )

    add = solve.add_argument_group("solving").add_argument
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

    add = solve.add_argument_group("output").add_argument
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


def _solve_conflict(arguments: argparse.Namespace) -> str | None:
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


def _frame(text: str) -> int:
    if not re.fullmatch(r"\d{1,12}", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a frame number; the first frame is 0")
    return int(text)


def _frames(text: str) -> tuple[int, int | None]:
    """Return the first and last frame; the last is None for the take's end."""
    match = re.fullmatch(r"\s*(\d{0,12})\s*[:-]\s*(\d{0,12})\s*", text)
    if not match:
        raise argparse.ArgumentTypeError(f"'{text}' is not a range like 100:250, 100: or :250")
    first, last = int(match[1] or 0), int(match[2]) if match[2] else None
    if last is not None and last < first:
        raise argparse.ArgumentTypeError(f"'{text}' ends before it starts")
    return first, last


def _landmark(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"\s*(\S.*?)\s*=\s*(\d{1,12})\s*", text)
    if not match:
        raise argparse.ArgumentTypeError(f"'{text}' is not a marker and a vertex, like Chin=1234")
    return match[1], int(match[2])


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _rate(text: str) -> float:
    if not 0 < _number(text) < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is not a frame rate, like 59.94")
    return _number(text)


def _gain(text: str) -> tuple[str, float]:
    channel, _, factor = text.rpartition("=")
    if not channel.strip() or not math.isfinite(_number(factor)):
        raise argparse.ArgumentTypeError(
            f"'{text}' is not a channel and a factor, like jawOpen=1.2"
        )
    return channel.strip(), _number(factor)


def _tolerance(text: str) -> float:
    value = _number(text)
    if not 0 <= value <= 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 0 to 1, like 0.005")
    return value
