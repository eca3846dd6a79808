"""The OUT of `facewright transfer`: a scene file, our rig file, or a folder of OBJs."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.rig.face_rig import FaceRig
from ..core.rig.table import RigTable
from ..core.rig.table_recovery import recover_table
from ..formats.mesh_file import TO_Z_UP
from ..formats.obj import write_obj
from ..formats.obj_folder import neutral_candidates
from ..formats.output import check_destination
from ..formats.output_set import whole_files
from ..formats.rig_file import write_rig
from ..formats.rig_table import write_rig_table
from .blender_access import require_bpy
from .paths import check_output, either, extension
from .rigs import FOLDER_TABLE, RIG_EXTENSIONS
from .transfer_heads import BareHead

_NEUTRAL = "neutral.obj"
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^\.')
_LIBRARY = re.compile(rb"^([ \t]*mtllib[ \t]+)([^\r\n]*\S)", re.MULTILINE)


def check_rig_output(path: Path, inputs: Sequence[Path]) -> None:
    if extension(path) in RIG_EXTENSIONS:
        check_output(path, "the new rig", RIG_EXTENSIONS, inputs)
        if extension(path) != ".npz":
            require_bpy(f"Writing '{path.name}'")
    elif not path.is_dir():
        if path.exists() or path.suffix[1:2].isalpha():
            raise FacewrightError(
                f"Cannot write a rig as '{path.name}'. Give a folder, or end the name in "
                f"{either(RIG_EXTENSIONS)}."
            )
        check_destination(path)
    elif any(path.samefile(each if each.is_dir() else each.parent) for each in _objs(inputs)):
        raise FacewrightError(f"'{path}' holds this command's own input. Choose another folder.")


def write_rig_output(path: Path, rig: FaceRig, head: BareHead) -> tuple[list[Path], list[str]]:
    """Return what was written, and warnings."""
    kind = extension(path)
    if kind == ".npz":
        write_rig(path, rig)
        return [path], []
    if kind not in RIG_EXTENSIONS:
        return [path], _write_folder(path, rig, head)
    from ..facial_addon.scene import files, transfer_files

    if head.target is None:
        transfer_files.build_from_file(head.path, rig)
    if kind == ".blend":
        files.save_blend(path)
        return [path], []
    table, lost = _table(rig)
    with whole_files(path) as staged:
        transfer_files.export_scene(staged)
        if not table.driven_shapes:
            return [path], _lost_note(lost)
        name = f"{path.stem}.{FOLDER_TABLE}"
        write_rig_table(staged.with_name(name), table)
    note = (
        f"{kind} has no drivers, so {len(table.driven_shapes)} correctives are plain shapes in it. "
        f"'{name}' has their rules: give it as --rig-table."
    )
    return [path, path.with_name(name)], [note, *_lost_note(lost)]


def _objs(inputs: Sequence[Path]) -> list[Path]:
    return [each for each in inputs if extension(each) in ("", ".obj")]


def _write_folder(folder: Path, rig: FaceRig, head: BareHead) -> list[str]:
    table, lost = _table(rig)
    shapes = dict(zip(rig.shape_names, rig.deltas, strict=True))
    shapes = {name: delta for name, delta in shapes.items() if name not in lost}
    names = [f"{name}.obj" for name in shapes]
    _check_file_names(folder, names)
    to_file, is_new = _to_file(head), not folder.exists()
    folder.mkdir(exist_ok=True)
    try:
        with whole_files(folder / _NEUTRAL) as neutral:
            for name, delta in zip([_NEUTRAL, *names], [0.0, *shapes.values()], strict=True):
                positions = (rig.neutral.positions + delta) @ to_file.T
                write_obj(neutral.with_name(name), replace(rig.neutral, positions=positions))
            if extension(head.path) == ".obj":
                neutral.write_bytes(_with_materials(head.path, folder))
            if table.driven_shapes or (folder / FOLDER_TABLE).exists():
                write_rig_table(neutral.with_name(FOLDER_TABLE), table)
    except BaseException:
        if is_new:
            folder.rmdir()
        raise
    return _lost_note(lost)


def _to_file(head: BareHead) -> Floats:
    """Return the matrix (3, 3) to a mesh file's own axes and unit, or to the scene's with Y up."""
    if head.target is None:
        return np.linalg.inv(head.from_own)
    from ..facial_addon.scene.face_parts import rig_to_world

    turned: Floats = TO_Z_UP["Y"].T @ rig_to_world(head.target.face)[:3, :3]
    return turned


def _with_materials(source: Path, folder: Path) -> bytes:
    """Return the OBJ as it is, but with its material library found from the folder."""

    def relocated(line: re.Match[bytes]) -> bytes:
        library = (source.parent / os.fsdecode(line[2])).resolve()
        with suppress(ValueError):  # on another drive
            library = Path(os.path.relpath(library, folder.resolve()))
        return line[1] + os.fsencode(library.as_posix())

    return _LIBRARY.sub(relocated, source.read_bytes())


def _check_file_names(folder: Path, names: Sequence[str]) -> None:
    lowered = [name.lower() for name in (_NEUTRAL, *names)]
    for name in names:
        rival = len(neutral_candidates([Path(_NEUTRAL), Path(name)])) > 1
        if _UNSAFE.search(name) or lowered.count(name.lower()) > 1 or rival:
            raise FacewrightError(
                f"The shape '{name[:-4]}' cannot have a file of its name in a rig's folder. "
                "Rename it, or write a .blend or .npz."
            )
    present = folder.iterdir() if folder.is_dir() else ()
    for file in present:
        if extension(file) == ".obj" and file.name not in (_NEUTRAL, *names):
            raise FacewrightError(
                f"'{file.name}' in '{folder}' would be read as one of the rig's shapes. "
                "Choose an empty folder."
            )


def _table(rig: FaceRig) -> tuple[RigTable, list[str]]:
    """Return the rules that a rig table can hold, and the driven shapes that it cannot."""
    rules = dict(zip(rig.shape_names, rig.rules, strict=True))
    driven = {name: rule for name, rule in rules.items() if name not in rig.control_names}
    table = recover_table(rig.controls, driven)
    return table, [name for name in driven if name not in table.driven_shapes]


def _lost_note(lost: Sequence[str]) -> list[str]:
    if not lost:
        return []
    return [
        f"A rig table cannot hold the rules of {len(lost)} shapes, such as '{lost[0]}'. "
        "A .blend or .npz keeps them."
    ]
