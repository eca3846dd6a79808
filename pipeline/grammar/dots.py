"""The options of `facewright dots`."""

import argparse
from pathlib import Path

from ...core.errors import FacewrightError
from ...core.vision.dots.settings import DotSettings
from . import OUTPUT
from .shared import RIG
from .values import frame_number, frame_rate

SUMMARY = "Learn a face's painted dots, for 'track --dots'"


def add_options(parser: argparse.ArgumentParser) -> None:
    add, usual = parser.add_argument, DotSettings()
    add("videos", nargs="+", type=Path, metavar="VIDEO", help="a range of motion, from each camera")
    add(*OUTPUT, type=Path, required=True, metavar="MODEL.npz")
    add("--cameras", type=Path, metavar="FILE.json", help="from 'facewright calibrate'")
    add("--rig", type=Path, help=f"the actor's head; default: the sample head. It is {RIG}")
    add("--from", dest="earlier", type=Path, metavar="MODEL.npz", help="an earlier day's model")
    add("--rest-frame", type=frame_number, default=0, metavar="N", help="the face at rest")
    add("--examples", type=int, default=usual.examples, metavar="N", help="frames to learn from")
    add("--dot-radius", type=float, default=0.0, metavar="PIXELS", help="default: measured")
    add("--overlay", type=Path, metavar="FILM", help="also write the footage with the dots on it")
    add("--rate", type=frame_rate, metavar="HZ", help="frames a second of images; default: 30")
    add("--models", type=Path, metavar="DIR", help="your own face models, for one camera")
    add("--json", action="store_true", help="print the summary as one JSON object")


def conflict(arguments: argparse.Namespace) -> str | None:
    if len(arguments.videos) > 1 and not arguments.cameras:
        return "several clips need --cameras; quote a pattern of images"
    try:
        DotSettings(arguments.rest_frame, arguments.examples, arguments.dot_radius)
    except FacewrightError as error:
        return str(error)
    return None
