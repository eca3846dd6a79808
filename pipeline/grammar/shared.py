"""Options and value types that several commands use."""

import argparse
import math
import re
from pathlib import Path

from ..blender_access import open_blend_file

RIG = "a .blend, .glb, .gltf, .fbx or .npz file, or a folder of OBJs with one neutral"


def add_take_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--subject", metavar="NAME", help="of several subjects in a take, read only this one")
    add("--rate", type=_rate, metavar="HZ", help="frames a second, for a file that does not say")


def add_rig_and_animation(parser: argparse.ArgumentParser) -> None:
    """Add the rig to animate, by default the open scene, and the file for its animation."""
    scene_file = open_blend_file()
    add = parser.add_argument
    add("--rig", type=Path, required=scene_file is None, default=scene_file, help=RIG)
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help="a .csv, .blend, .glb, .gltf, .fbx, .usd, .abc or .pc2 file",
    )


def add_rig_options(parser: argparse.ArgumentParser) -> None:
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


def frame_number(text: str) -> int:
    if not re.fullmatch(r"\d{1,12}", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a frame number; the first frame is 0")
    return int(text)


def frame_range(text: str) -> tuple[int, int | None]:
    """Return the first and last frame; the last is None for the take's end."""
    match = re.fullmatch(r"\s*(\d{0,12})\s*[:-]\s*(\d{0,12})\s*", text)
    if not match:
        raise argparse.ArgumentTypeError(f"'{text}' is not a range like 100:250, 100: or :250")
    first, last = int(match[1] or 0), int(match[2]) if match[2] else None
    if last is not None and last < first:
        raise argparse.ArgumentTypeError(f"'{text}' ends before it starts")
    return first, last


def landmark(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"\s*(\S.*?)\s*=\s*(\d{1,12})\s*", text)
    if not match:
        raise argparse.ArgumentTypeError(f"'{text}' is not a marker and a vertex, like Chin=1234")
    return match[1], int(match[2])


def number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _rate(text: str) -> float:
    if not 0 < number(text) < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is not a frame rate, like 59.94")
    return number(text)


def finite(text: str) -> float:
    if not math.isfinite(number(text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number")
    return number(text)
