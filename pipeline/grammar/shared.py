"""Options that several commands use."""

import argparse
from pathlib import Path

from ..blender_access import open_blend_file
from . import OUTPUT
from .values import frame_rate

RIG = "a .blend, .glb, .gltf, .fbx or .npz file, or a folder of OBJs with one neutral"


def add_take_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--subject", metavar="NAME", help="of several subjects in a take, read only this one")
    add(
        "--rate",
        type=frame_rate,
        metavar="HZ",
        help="frames a second, for a file that does not say",
    )


def add_rig_and_animation(parser: argparse.ArgumentParser) -> None:
    """Add the rig to animate, by default the open scene, and the file for its animation."""
    scene_file = open_blend_file()
    add = parser.add_argument
    add("--rig", type=Path, required=scene_file is None, default=scene_file, help=RIG)
    add(
        *OUTPUT,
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
