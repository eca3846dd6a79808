"""The first panel: which head, and what to do when there is none."""

from bpy.types import Context, Object

from ..facial_addon.properties import current_face, current_take, options_of
from ..facial_addon.scan_properties import oddly_sized_head
from ..facial_addon.scene.face_parts import has_shapes
from ..facial_addon.scene.life_size import FEWEST_VERTICES, across
from ..facial_addon.scene.storage import stored_record
from ..facial_addon.transfer_properties import current_target
from .base import SidebarPanel, main_button, paragraph


class FACEWRIGHT_PT_main(SidebarPanel):
    bl_label = "Facewright"
    bl_options = set()

    def draw(self, context: Context) -> None:
        layout, face = self.layout, current_face(context)
        row = layout.split(factor=0.22)
        row.label(text="Head")
        hint = face.name if face else "None yet"
        row.prop(options_of(context), "face", text="", placeholder=hint, translate=False)
        if face:
            stored_record(face, create=False)  # raises if it is from a newer version
        if odd := oddly_sized_head(context):
            paragraph(layout, context, f"'{odd.name}' is {across(odd):.3g} m across.", "INFO")
            layout.operator("facewright.scale_to_life_size", icon="FULLSCREEN_EXIT")
        if bare := _bare_head(context, face):
            paragraph(layout, context, f"'{bare.name}' has no shape keys yet.")
            main_button(layout, context, "facewright.one_click_rig", icon="SHAPEKEY_DATA")
        elif face is None:
            paragraph(layout, context, "Import or select a head, with or without shape keys.")
        if face is None or current_take(context) is None:
            layout.operator("facewright.open_sample_scene", icon="USER")


def _bare_head(context: Context, face: Object | None) -> Object | None:
    """Return the active mesh if it may be a head that wants shapes."""
    mesh = current_target(context)
    if mesh is None or has_shapes(mesh) or len(mesh.data.vertices) < FEWEST_VERTICES:
        return None
    # Beside a rigged head, a child is its hair or eyes, and a marked mesh is a copy to sculpt.
    is_ours = any(key.startswith("facewright") for key in mesh.keys())  # noqa: SIM118
    return None if face and (mesh.parent or is_ours) else mesh


CLASSES = (FACEWRIGHT_PT_main,)
