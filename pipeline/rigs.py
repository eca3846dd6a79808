"""A RIG argument in any of its forms, and the scene that goes with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

from ..core.errors import FacewrightError
from ..core.rig.face_rig import FaceRig
from ..core.rig.table import apply_table
from ..formats.obj_folder import read_obj_folder
from ..formats.rig_file import read_rig
from ..formats.rig_table import read_rig_table
from ..formats.scene_extensions import SCENE_EXTENSIONS
from .blender_access import require_bpy
from .paths import check_exists, either, extension

if TYPE_CHECKING:
    from bpy.types import Object, Scene

RIG_EXTENSIONS = (*SCENE_EXTENSIONS, ".npz")
FOLDER_TABLE = "rig_table.json"  # in a folder of OBJs, it applies without being asked for


@dataclass(frozen=True)
class OpenRig:
    """A rig, with its object if it came from a scene file."""

    rig: FaceRig
    face: "Object | None" = None
    warnings: tuple[str, ...] = ()

    def in_scene(self) -> "tuple[Scene, Object]":
        """Return the scene and its face, built in a new scene if the rig came from elsewhere."""
        import bpy

        from ..facial_addon.scene import files, rig_builder

        if self.face is not None:
            return cast("Scene", bpy.context.scene), self.face
        scene, name = files.new_scene(), self.rig.name.removesuffix(".npz")
        return scene, rig_builder.build_face(self.rig, name, scene.collection)


def is_scene_file(path: Path) -> bool:
    return extension(path) in SCENE_EXTENSIONS


def is_rig(path: Path) -> bool:
    return path.is_dir() or extension(path) in RIG_EXTENSIONS


def open_rig(path: Path, controls: Sequence[str] = (), table_file: Path | None = None) -> OpenRig:
    """Read a rig, with any picked controls and rig table. Only a scene file loads Blender."""
    check_exists(path)
    if extension(path) == ".obj":
        raise FacewrightError(
            f"'{path.name}' is one mesh and has no shapes. "
            "Give the folder that holds the neutral and an OBJ for each shape."
        )
    if not is_rig(path):
        raise FacewrightError(
            f"'{path.name}' is not a rig. Give a {either(RIG_EXTENSIONS)} file or a folder of OBJs."
        )
    if table_file is None and (path / FOLDER_TABLE).is_file():
        table_file = path / FOLDER_TABLE
    table = read_rig_table(table_file) if table_file else None
    if not is_scene_file(path):
        if controls:
            raise FacewrightError(
                f"'{path.name}' has no bones or properties, so --control has no use."
            )
        rig = read_obj_folder(path) if path.is_dir() else read_rig(path)
        return OpenRig(apply_table(rig, table) if table else rig)
    require_bpy(f"Reading '{path.name}'")
    from ..facial_addon.scene import files, rig_reader
    from ..facial_addon.scene.controls import pick_controls
    from ..facial_addon.scene.table_drivers import compile_table

    face = files.open_rig(path, will_pick_controls=bool(controls))
    if table:
        compile_table(face, table)
    if controls:
        pick_controls(face, controls)
    rig, warnings = rig_reader.read_face(face)
    return OpenRig(rig, face, tuple(warnings))
