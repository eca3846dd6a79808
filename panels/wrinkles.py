"""The Wrinkles sub-panels."""

from typing import Any

from bpy.types import Context, Object

from ..facial_addon.scene import wrinkle_record as records
from ..facial_addon.scene.face_parts import has_shapes
from ..facial_addon.scene.scans import scan_names
from ..facial_addon.scene.wrinkle_material import wired
from ..facial_addon.scene.wrinkle_stack import masks_place, masks_shown
from ..facial_addon.wrinkle_properties import wrinkle_head
from .base import SidebarPanel, fields, main_button, paragraph, progress_bar


class FACEWRIGHT_PT_wrinkles(SidebarPanel):
    bl_label = "Wrinkles"
    bl_options = set()

    @classmethod
    def applies(cls, context: Context) -> bool:
        return wrinkle_head(context) is not None

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        head: Any = wrinkle_head(context)
        masked = records.masks_modifier(head) is not None
        if masked and _needs_rebinding(head):
            paragraph(layout, context, "The mesh or its modifiers changed.", "ERROR")
            layout.operator("facewright.rebind_wrinkle_cage")
        if not (masked and records.baked_maps(head)):
            if scan_names(head) or has_shapes(head):
                main_button(layout, context, "facewright.add_wrinkles", icon="MOD_NOISE")
            else:
                paragraph(layout, context, "Wrinkles are baked from scans or shape keys.")
        elif wired(head):
            fields(layout, head.facewright_wrinkles, ("compression", "stretch"))
        else:
            layout.operator("facewright.wire_wrinkle_maps", icon="MATERIAL")
        if masked and not progress_bar(row := layout.row(align=True), context):
            row.operator("facewright.export_wrinkles", icon="EXPORT")
            row.operator("facewright.remove_wrinkles", text="", icon="X")


class FACEWRIGHT_PT_wrinkle_masks(SidebarPanel):
    bl_label = "Masks and Baking"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        head: Any = wrinkle_head(context)
        if head is None or not records.masks_modifier(head):
            layout.operator("facewright.add_wrinkle_masks", text="Add Masks Only", icon="ADD")
            return
        layout.operator("facewright.preview_wrinkle_masks", depress=masks_shown(head), icon="COLOR")
        fields(layout, head.facewright_wrinkles, ("gain", "threshold", "smoothing"))
        row = layout.row(align=True)
        row.operator("facewright.edit_wrinkle_cage")
        row.operator("facewright.rebind_wrinkle_cage")
        row.operator("facewright.add_wrinkle_masks", text="New Cage")
        row = layout.row(align=True)
        for size, text in ((1024, "Bake 1K"), (2048, "Bake 2K"), (4096, "Bake 4K")):
            row.operator("facewright.bake_wrinkle_maps", text=text).size = size
        if wired(head):
            layout.operator("facewright.unwire_wrinkle_maps")


def _needs_rebinding(head: Object) -> bool:
    spread = records.wrinkle_record(head).get("spread")
    return (
        not spread
        or len(spread.data.vertices) != len(head.data.vertices)
        or head.modifiers.find(records.masks_modifier(head).name) != masks_place(head)
    )


CLASSES = (FACEWRIGHT_PT_wrinkles, FACEWRIGHT_PT_wrinkle_masks)
