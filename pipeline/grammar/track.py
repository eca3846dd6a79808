"""The options of `facewright track`."""

import argparse
import re
from pathlib import Path
from types import ModuleType

from . import OUTPUT, track_depth, track_dots, track_eyes
from .shared import RIG
from .values import frame_rate

SUMMARY = "Track a face in video into a marker take"
# Methods other than ordinary video. Each module has `add_options(parser)`, `wanted(arguments)`
# and perhaps `conflict(arguments)`; `pipeline/track_<method>.py` has `run(arguments)`.
_METHODS: dict[str, ModuleType] = {"eyes": track_eyes, "depth": track_depth, "dots": track_dots}


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "videos",
        nargs="+",
        type=Path,
        metavar="VIDEO",
        help="a movie, or a folder or pattern of images; one for each camera",
    )
    add(*OUTPUT, type=Path, required=True, metavar="TAKE", help="a .c3d or .trc file")
    add("--overlay", type=Path, metavar="FILM", help="also write the footage with the track on it")
    add("--rate", type=frame_rate, metavar="HZ", help="frames a second of images; default: 30")
    add("--face", type=_face, metavar="N", help="of several, the Nth from the left")
    add("--models", type=Path, metavar="DIR", help="your own face models")
    add("--cameras", type=Path, metavar="FILE.json", help="from 'facewright calibrate'")
    add("--rig", type=Path, help=f"the actor's head, for head-camera footage: {RIG}")
    add("--json", action="store_true", help="print the summary as one JSON object")
    for grammar in _METHODS.values():
        grammar.add_options(parser)


def method(arguments: argparse.Namespace) -> str:
    """Return the way of tracking that the options ask for."""
    return next((name for name, each in _METHODS.items() if each.wanted(arguments)), "clip")


def conflict(arguments: argparse.Namespace) -> str | None:
    chosen = method(arguments)
    if chosen != "clip":
        found: str | None = getattr(_METHODS[chosen], "conflict", lambda _: None)(arguments)
        return found
    if arguments.cameras or arguments.rig:
        return (
            "--cameras and --rig are for head-camera footage: add --dots for a dotted face, or "
            "--markerless for bare skin. For ordinary video, give the rig to 'facewright solve'"
        )
    return None


def _face(text: str) -> int:
    if not re.fullmatch(r"[1-9]\d{0,2}", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a face's number; the leftmost is 1")
    return int(text)
