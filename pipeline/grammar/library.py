"""The options of `facewright library`."""

import argparse
from pathlib import Path

from ...core.motion.regions import REGIONS
from . import OUTPUT
from .shared import RIG
from .values import frame_rate, take_range, whole_number

SUMMARY = "Mark, tag, search and export clips of takes"
_count = whole_number(1, 10_000)
_LIBRARY = "a list of clips, a file of curves, or a folder such as a batch's output"
_RANGE = "TAKE:FIRST[-LAST]"


def add_options(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)

    def action(name: str, summary: str) -> argparse.ArgumentParser:
        own = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        own.add_argument("library", nargs="+", type=Path, metavar="LIBRARY", help=_LIBRARY)
        own.add_argument("--json", action="store_true", help="print one JSON object")
        return own

    def output(own: argparse.ArgumentParser, required: bool = True) -> None:
        summary = "the list that the clips are added to"
        own.add_argument(*OUTPUT, type=Path, required=required, metavar="LIST.json", help=summary)

    action("list", "show the takes and the clips")

    mark = action("mark", "add a range of a take to a list")
    mark.add_argument(
        "--clip", type=take_range, required=True, metavar=_RANGE, help="frames from 1"
    )
    mark.add_argument("--tag", action="append", default=[], help="repeatable")
    mark.add_argument("--note", default="")
    output(mark)

    tag = action("tag", "find blinks, smiles, speech and stillness")
    output(tag, required=False)

    search = action("search", "find clips by tag, or like a pose or a motion")
    like = search.add_mutually_exclusive_group(required=True)
    like.add_argument(
        "--like", type=take_range, metavar=_RANGE, help="a frame or a range of a take"
    )
    like.add_argument(
        "--pose", type=_pose, metavar="CONTROL=VALUE,…", help="only these are compared"
    )
    search.add_argument("--count", type=_count, help="the most results; 10 for a pose or a motion")
    search.add_argument("--region", choices=REGIONS, help="compare only this part of a face")
    search.add_argument("--any-speed", action="store_true", help="up to a third faster or slower")
    output(search, required=False)

    export = action("export", "write each clip as a table of curves, or all as Blender assets")
    export.add_argument(*OUTPUT, type=Path, required=True, metavar="DIR_OR_BLEND")

    for holder in (like, export):
        holder.add_argument(
            "--tag",
            action="append",
            default=[],
            help="a tag, or words of a note; repeat it for several at once",
        )
    for own in (search, export):
        own.add_argument("--without", action="append", default=[], metavar="TAG", help="repeatable")
    for own in (tag, search, export):
        own.add_argument(
            "--rig",
            type=Path,
            help=f"for controls with unknown names, and for assets' pictures: {RIG}",
        )
    for own in (mark, search):
        own.add_argument(
            "--fps", type=frame_rate, help="at which frames count; by default the take's"
        )


def conflict(arguments: argparse.Namespace) -> str | None:
    if getattr(arguments, "without", None) and not arguments.tag:
        return "--without needs --tag"
    if arguments.action == "search" and not arguments.like:
        if arguments.any_speed or arguments.fps:
            return "--any-speed and --fps need --like"
        if arguments.region:
            return "--region needs --like"
    return None


def _pose(text: str) -> dict[str, float]:
    try:
        pairs = (part.rpartition("=") for part in text.split(","))
        return {name.strip(): float(value) for name, _, value in pairs}
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"'{text}' is not like 'jawOpen=0.6,mouthFunnel=0.3'"
        ) from None
