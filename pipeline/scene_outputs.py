"""The outputs that only Blender can write."""

from pathlib import Path

from .blender_access import require_bpy
from .paths import extension

SCENE_OUTPUTS = (".blend", ".glb", ".gltf", ".fbx", ".usd", ".usda", ".usdc", ".abc")


def check_scene_output(path: Path) -> None:
    """Refuse a file for which there is no Blender, or no exporter in it."""
    require_bpy(f"Writing '{path.name}'")
    if extension(path) != ".blend":
        from ..facial_addon.scene.export import check_exportable

        check_exportable(path)
