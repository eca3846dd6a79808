"""Open and save scene files, for work without a window."""

from pathlib import Path

import bpy
from bpy.types import Object

from ...core.errors import FacewrightError
from ...formats.output import whole_file
from ...formats.scene_extensions import SCENE_EXTENSIONS
from .face_parts import could_be_face, find_face, scene_in
from .linked import is_linked, linked_characters, override_character, override_face


def new_scene() -> bpy.types.Scene:
    """Replace the open file with an empty one, and return its scene."""
    # Not `read_factory_settings`: that would also disable the add-on that is running.
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return scene_in(bpy.context)


def open_scene(path: Path | str) -> bpy.types.Scene:
    """Replace the open file with this one, and return its scene. The file's scripts do not run."""
    path = Path(path)
    kind, location = path.suffix.lower(), str(path.absolute())
    if kind not in SCENE_EXTENSIONS:
        raise FacewrightError(
            f"'{path.name}' is not a scene file. Choose one of {', '.join(SCENE_EXTENSIONS)}."
        )
    if not path.is_file():
        raise FacewrightError(f"There is no file '{path}'. Check its name and folder.")
    try:
        if kind == ".blend":
            bpy.ops.wm.open_mainfile(filepath=location, use_scripts=False)
        elif kind == ".fbx":
            new_scene()
            bpy.ops.import_scene.fbx(filepath=location)
        else:
            new_scene()
            # glTF splits vertices along seams, which would cut the skin into pieces.
            bpy.ops.import_scene.gltf(filepath=location, merge_vertices=True)
    except RuntimeError as error:
        raise FacewrightError(
            f"Blender {bpy.app.version_string} cannot read '{path.name}' "
            f"({failure_reason(error)}). Save or export it again."
        ) from None
    return scene_in(bpy.context)


def open_rig(path: Path | str, *, will_pick_controls: bool = False) -> Object:
    """Do `open_scene`, and return the file's face."""
    scene, path = open_scene(path), Path(path)
    try:
        face = find_face(scene)
    except FacewrightError:
        if characters := linked_characters(scene):
            return override_character(scene, characters[0])
        if will_pick_controls and (skinned := list(filter(could_be_face, scene.objects))):
            return max(skinned, key=lambda mesh: len(mesh.data.vertices))
        raise FacewrightError(
            f"No mesh in '{path.name}' has shape keys. Choose a head with shape keys to solve onto."
        ) from None
    return override_face(face) if is_linked(face) else face


def save_blend(path: Path | str) -> None:
    """Save a copy of the open file, whole or not at all."""
    with whole_file(path) as temporary:
        try:
            bpy.ops.wm.save_as_mainfile(filepath=str(temporary), copy=True, compress=True)
        except RuntimeError as error:
            raise FacewrightError(f"Cannot write '{path}': {failure_reason(error)}.") from None


def failure_reason(error: RuntimeError) -> str:
    """Return the report of a failed operator, without the traceback that importers add."""
    lines = [line for line in str(error).splitlines() if line and "Location:" not in line]
    return lines[-1].removeprefix("Error: ").rstrip(".") if lines else "no reason given"
