"""Whether Blender is at hand, asked without paying for its import."""

import importlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import FacewrightError

if TYPE_CHECKING:
    from ..core.sync.sound_clap import Sound

_BPY_FOR_PYTHON = {(3, 11): "4.5", (3, 13): "5.2"}


def require_bpy(purpose: str) -> None:
    """Import bpy, or say what to install. `purpose` starts the sentence."""
    try:
        importlib.import_module("bpy")
    except ImportError as error:
        raise FacewrightError(f"{purpose} needs Blender. {_remedy(error)}") from None


def _remedy(error: ImportError) -> str:
    if not (isinstance(error, ModuleNotFoundError) and error.name == "bpy"):
        return f"Its Python module bpy is installed but does not load ({error}). Install that."
    if version := _BPY_FOR_PYTHON.get(sys.version_info[:2]):
        install = f'Install its Python module with: pip install "bpy=={version}.*"'
    else:
        install = 'Its Python module bpy needs Python 3.11 or 3.13: pip install ".[all]" there'
    return f"{install} (or run 'blender -c facewright ...' with the extension installed)."


def open_blend_file() -> Path | None:
    """Return the scene file of `blender scene.blend -c facewright`, if that is how we run."""
    bpy = sys.modules.get("bpy")
    return Path(bpy.data.filepath) if bpy and bpy.app.binary_path and bpy.data.filepath else None


def decode_with_blender(path: Path) -> "Sound":
    require_bpy(f"Reading the sound of '{path.name}'")
    from ..facial_addon.scene.sound_decoding import decode_sound

    return decode_sound(path)
