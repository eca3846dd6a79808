"""The Batch panel's choices as a recipe, with the head as it now stands in the scene."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..formats.binding_file import write_binding
from ..formats.c3d import write_c3d
from ..formats.recipe_file import write_recipe
from ..formats.rig_file import write_rig
from .batch_properties import absolute, batch_options
from .scene import storage
from .scene.face_parts import scene_in
from .scene.rig_reader import read_face
from .solve_setup import read_settings

FOLDER, RECIPE = "from_blender", "recipe.toml"


def write_panel_recipe(context: Context, face: Object, out: Path) -> tuple[Path, list[str]]:
    """Write the recipe and the files that it names. Return its path, and warnings."""
    options, folder = batch_options(context), out / FOLDER
    takes = _take_tables(options)
    rig, warnings = read_face(face)
    settings = asdict(read_settings(context, rig))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FacewrightError(
            f"Cannot write in '{out}': {error.strerror}. Choose another."
        ) from None
    write_rig(folder / "rig.npz", rig)
    tables: dict[str, Any] = {"name": face.name, "out": "..", "rig": "rig.npz"}
    tables["formats"] = ["csv", "live_link"] if options.live_link else ["csv"]
    if options.use_binding and (binding := storage.load_binding(face)):
        write_binding(folder / "binding.json", binding, storage.load_examples(face))
        tables["binding"] = "binding.json"
        for number, take in enumerate(storage.load_takes(scene_in(context), "TRAINING"), 1):
            write_c3d(folder / f"training{number}.c3d", take)
            tables.setdefault("training_take", []).append(f"training{number}.c3d")
    write_recipe(folder / RECIPE, {**tables, **settings, "take": takes})
    return folder / RECIPE, list(warnings)


def _take_tables(options: Any) -> dict[str, dict[str, str]]:
    tables = {}
    for take in options.takes:
        if take.name in tables:
            raise FacewrightError(
                f"Two takes are called '{take.name}'. Double-click one to rename it."
            )
        tables[take.name] = {"source": str(absolute(take.path))}
    return tables
