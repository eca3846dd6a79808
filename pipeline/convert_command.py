"""`facewright convert`: write a take, curves or a rig in another format."""

from argparse import Namespace
from pathlib import Path

from ..core.errors import FacewrightError
from ..formats.c3d import write_c3d
from ..formats.curves_csv import read_curves, write_curves
from ..formats.rig_file import write_rig
from ..formats.takes import TAKE_EXTENSIONS, read_take
from ..formats.trc import write_trc
from .blender_access import require_bpy
from .paths import check_exists, check_output, either, extension
from .report import Report
from .rigs import RIG_EXTENSIONS, is_rig, open_rig

_TAKE_WRITERS = {".c3d": write_c3d, ".trc": write_trc}


def run(arguments: Namespace) -> Report:
    source, output = arguments.source, arguments.output
    check_exists(source)
    warnings: tuple[str, ...] = ()
    if extension(source) in TAKE_EXTENSIONS:
        check_output(output, "a marker take", list(_TAKE_WRITERS), [source])
        _TAKE_WRITERS[extension(output)](output, read_take(source))
    elif extension(source) == ".csv":
        check_output(output, "curves", [".csv"], [source])
        write_curves(output, read_curves(source))
    elif is_rig(source) or extension(source) == ".obj":
        check_output(output, "a rig", [".npz", ".blend"], [source])
        warnings = _convert_rig(source, output)
    else:
        known = either([*TAKE_EXTENSIONS, ".csv", *RIG_EXTENSIONS])
        raise FacewrightError(
            f"Facewright does not convert '{source.name}'. Give a {known} file or a folder of OBJs."
        )
    return Report([f"Wrote {output}"], warnings=warnings)


def _convert_rig(source: Path, output: Path) -> tuple[str, ...]:
    """Return what the rig lost on the way."""
    if extension(output) == ".npz":
        opened = open_rig(source)
        write_rig(output, opened.rig)
        return opened.warnings
    require_bpy(f"Writing '{output.name}'")
    from ..facial_addon.scene import files

    open_rig(source).in_scene()
    files.save_blend(output)
    return ()
