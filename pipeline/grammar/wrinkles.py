"""The options of `facewright wrinkles`."""

import argparse
from pathlib import Path

from . import OUTPUT
from .values import whole_number

SUMMARY = "Bake a head's wrinkle maps, or export them for an engine"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scene", type=Path, metavar="SCENE", help="a .blend, .glb, .gltf or .fbx with the head")
    add(*OUTPUT, type=Path, required=True, metavar="OUT", help="a .blend, or an engine's .json")
    add("--object", metavar="NAME", help="the head, if the scene has several")
    add("--json", action="store_true", help="print the summary as one JSON object")

    add = parser.add_argument_group(
        "baking", "A head that has maps keeps them, unless one of these is given."
    ).add_argument
    add("--size", type=whole_number(64, 8192), metavar="PIXELS", help="default: 2048")
    add(
        "--dense",
        action="append",
        default=[],
        metavar="NAME",
        help="take detail from this mesh of the scene; repeatable",
    )

    add = parser.add_argument_group("a .json export").add_argument
    add("--exr", action="store_true", help="write the maps as OpenEXR, and not PNG")
    add("--directx", action="store_true", help="green points down, and not up")
    add("--animation", action="store_true", help="also write the masks of each frame")
    add("--mask-size", type=whole_number(16, 2048), metavar="PIXELS", help="default: 256")


def conflict(arguments: argparse.Namespace) -> str | None:
    exports = arguments.exr or arguments.directx or arguments.animation or arguments.mask_size
    if exports and arguments.output.suffix.lower() != ".json":
        return "--exr, --directx, --animation and --mask-size need an output that ends in .json"
    return None
