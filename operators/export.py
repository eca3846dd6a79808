"""Export the animated face for another program."""

from pathlib import Path

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy.types import Context, Menu, Object, TOPBAR_MT_file_export

from ..core.progress import Progress, Steps
from ..facial_addon.properties import current_face
from ..facial_addon.scene.deformer_rig_parts import has_rig, rigged_head
from ..facial_addon.scene.face_parts import has_shapes, scene_in
from ..facial_addon.scene.layer_takes import present_take
from ..facial_addon.scene.layer_targets import face_owners
from .base import PromptedOperator, SaveOperator, need_face

_FORMATS = (
    ("GLB", "glTF Binary (.glb)", "Shapes and bones, in one file"),
    ("GLTF", "glTF Separate (.gltf)", "Shapes and bones, with data and textures beside the file"),
    ("FBX", "FBX (.fbx)", "Shapes and bones, in one file"),
    ("USD", "USD (.usd)", "Shapes and bones, with textures beside the file"),
    ("ABC", "Alembic (.abc)", "Every vertex over time, with all modifiers"),
    ("PC2", "Point Cache (.pc2)", "Every vertex of the cage over time, in one file for each mesh"),
)
_EXTENSIONS = (*(f".{name.lower()}" for name, _, _ in _FORMATS), ".usda", ".usdc")


def _exported_face(context: Context) -> Object:
    """Return the face, or a head with a marker rig if it is active or there is no other."""
    rigged = next(filter(has_rig, scene_in(context).objects), None)
    active = rigged_head(context.view_layer.objects.active)
    return active or current_face(context) or rigged or need_face(context)


class FACEWRIGHT_OT_export_animation(SaveOperator, PromptedOperator):
    """Export the face with its armature and present animation, with driven shapes baked"""

    bl_idname = "facewright.export_animation"
    bl_label = "Export Face Animation"
    needs = (_exported_face,)

    file_format: EnumProperty(
        name="Format", description="Used if the file's name has no extension", items=_FORMATS
    )
    filter_glob: StringProperty(
        default=";".join(f"*{extension}" for extension in _EXTENSIONS), options={"HIDDEN"}
    )

    def suggested_name(self, context: Context) -> str:
        self._shown_format = self.file_format
        face = _exported_face(context)
        take = present_take(face, face_owners(face)) if has_shapes(face) else None
        name = f"{face.name} {take['name']}" if take else face.name
        return f"{bpy.path.clean_name(name)}.{self.file_format.lower()}"

    def check(self, context: Context) -> bool:
        """In the file browser, keep the name's extension in step with the chosen format."""
        path, shown = Path(self.filepath), getattr(self, "_shown_format", self.file_format)
        self._shown_format = self.file_format
        known = path.suffix.lower() in _EXTENSIONS
        if not path.name or self.filepath.endswith(("/", "\\")):
            return False
        if known and shown == self.file_format:
            return False
        stem = self.filepath.removesuffix(path.suffix) if known else self.filepath
        self.filepath = f"{stem}.{self.file_format.lower()}"
        return True

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the animation")
        from ..facial_addon.scene.export import export_animation_steps

        face, path = _exported_face(context), Path(self.path())
        if not path.suffix and not path.is_dir():
            path = path.with_suffix(f".{self.file_format.lower()}")
        self.warn((yield from export_animation_steps(scene_in(context), face, path)))
        return f"Exported '{face.name}' to '{path}'"


def _draw_export_entry(menu: Menu, _: Context) -> None:
    menu.layout.operator_menu_enum(
        FACEWRIGHT_OT_export_animation.bl_idname, "file_format", text="Face Animation"
    )


MENU_ENTRIES = ((TOPBAR_MT_file_export, _draw_export_entry),)
CLASSES = (FACEWRIGHT_OT_export_animation,)
