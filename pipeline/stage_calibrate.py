"""`facewright stage calibrate`: witness cameras from known points."""

import re
from argparse import Namespace
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.settings import did_you_mean
from ..core.vision.witness import calibrate_witness
from ..formats.camera_file import MAX_CAMERAS, write_cameras
from ..formats.footage import open_footage
from ..formats.footage_source import check_frame_size
from ..formats.set_points import read_set_points
from .paths import check_output
from .report import Report
from .witness_facts import witness_facts


def run(arguments: Namespace) -> Report:
    check_output(arguments.out, "cameras", [".json"], [arguments.points])
    points, source = read_set_points(arguments.points), Path(arguments.points).name
    if not 1 <= (count := len(points.pixels)) <= MAX_CAMERAS:
        raise FacewrightError(
            f"'{source}' must have the pixels of 1 to {MAX_CAMERAS} cameras, in columns like "
            "left_x and left_y."
        )
    if len(arguments.pictures) not in (1, count):
        raise FacewrightError(
            f"'{source}' has the cameras {', '.join(points.pixels)}. Give one clip or size for "
            "each, or one for all."
        )
    focals = dict(arguments.focal)
    for name in focals.keys() - points.pixels.keys():
        hint = did_you_mean(name, points.pixels)
        raise FacewrightError(f"'{source}' has no camera '{name}'.{hint}")
    sizes, fits = [_size(each) for each in arguments.pictures] * count, []
    for (name, pixels), size in zip(points.pixels.items(), sizes, strict=False):
        down = pixels * [1, -1] + [0, size[1] - 1] if arguments.y_up else pixels
        fits.append(
            calibrate_witness(name, size, points.positions, down, focals.get(name), points.names)
        )
    facts = witness_facts(fits, points.names)
    write_cameras(arguments.out, [fit.camera for fit in fits], facts)
    lines = [*(fit.summary() for fit in fits), f"Wrote {arguments.out}"]
    return Report(lines, facts, tuple(facts["warnings"]))


def _size(picture: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"([1-9]\d{0,4})[xX\u00d7]([1-9]\d{0,4})", picture)):
        return open_footage(picture).size
    size = int(found[1]), int(found[2])
    check_frame_size(picture, size)
    return size
