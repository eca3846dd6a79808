"""`facewright convert`: write a take, curves or a rig in another format."""

from argparse import Namespace
from pathlib import Path

from ..core.errors import FacewrightError
from ..formats.captured import read_capture
from ..formats.curves_csv import write_curves
from ..formats.live_link import write_capture
from ..formats.rig_file import write_rig
from ..formats.takes import TAKE_EXTENSIONS, write_take
from .blender_access import require_bpy
from .inputs import kind_of, refuse_unused
from .paths import check_output, extension
from .report import Report
from .rigs import open_rig
from .take_reader import TakeReader


def run(arguments: Namespace) -> Report:
    source, output = arguments.source, arguments.output
    kind = kind_of(source)
    refuse_unused(arguments, source, kind)
    if arguments.live_link and kind != "curves":
        raise FacewrightError(f"--live-link is for curves, and '{source.name}' holds none.")
    if kind == "markers":
        check_output(output, "a marker take", TAKE_EXTENSIONS, [source])
        takes = TakeReader(arguments)
        write_take(output, takes.read(source))
        warnings = tuple(takes.warnings)
    elif kind == "curves":
        check_output(output, "curves", [".csv"], [source])
        warnings = _convert_curves(source, output, arguments.live_link)
    elif kind == "rig":
        check_output(output, "a rig", [".npz", ".blend"], [source])
        warnings = _convert_rig(arguments)
    else:
        raise FacewrightError(
            f"'{source.name}' is not a take, curves or a rig, so it has no other form."
        )
    return Report([f"Wrote {output}"], warnings=warnings)


def _convert_curves(source: Path, output: Path, as_live_link: bool) -> tuple[str, ...]:
    capture = read_capture(source)
    if as_live_link:
        return (*capture.warnings, *write_capture(output, capture))
    write_curves(output, capture.curves)
    if capture.head is None and capture.eyes is None:
        return capture.warnings
    return (*capture.warnings, "Head and eye angles are not controls. --live-link keeps them.")


def _convert_rig(arguments: Namespace) -> tuple[str, ...]:
    """Return what the rig lost on the way."""
    output = arguments.output
    if extension(output) == ".blend":
        require_bpy(f"Writing '{output.name}'")
    opened = open_rig(arguments.source, arguments.control, arguments.rig_table)
    if extension(output) == ".npz":
        write_rig(output, opened.rig)
        return opened.warnings
    from ..facial_addon.scene import files

    opened.in_scene()
    files.save_blend(output)
    return ()
