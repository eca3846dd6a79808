"""The Wrinkles sub-panel."""

from typing import Any

from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..facial_addon.scene import wrinkle_record as records
from ..facial_addon.scene.wrinkle_material import wired
from ..facial_addon.scene.wrinkle_stack import masks_place, masks_shown
from ..facial_addon.wrinkle_properties import wrinkle_head
from .base import SidebarPanel, paragraph


class FACEWRIGHT_PT_wrinkles(SidebarPanel):
    bl_label = "Wrinkles"

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        try:
            head = wrinkle_head(context)
            if head and records.masks_modifier(head):
                self._draw_masks(context, head)
                self._draw_maps(head)
            else:
                layout.operator("facewright.add_wrinkle_masks", icon="ADD")
                layout.operator("facewright.add_sample_scans", icon="MONKEY")
        except FacewrightError as error:
            paragraph(layout, context, str(error), "ERROR")

    def _draw_masks(self, context: Context, head: Any) -> None:
        layout, spread = self.layout, records.wrinkle_record(head).get("spread")
        if (
            not spread
            or len(spread.data.vertices) != len(head.data.vertices)
            or head.modifiers.find(records.masks_modifier(head).name) != masks_place(head)
        ):
            paragraph(layout, context, "The mesh or its modifiers changed. Press Rebind.", "ERROR")
        layout.operator("facewright.preview_wrinkle_masks", depress=masks_shown(head), icon="COLOR")
        column = layout.column(align=True)
        for name in ("gain", "threshold", "smoothing"):
            column.prop(head.facewright_wrinkles, name)
        row = layout.row(align=True)
        row.operator("facewright.edit_wrinkle_cage")
        row.operator("facewright.rebind_wrinkle_cage")
        row.operator("facewright.add_wrinkle_masks", text="New Cage")

    def _draw_maps(self, head: Object) -> None:
        layout: Any = self.layout
        layout.separator()
        row = layout.row(align=True)
        for size, text in ((1024, "Bake 1K"), (2048, "Bake 2K"), (4096, "Bake 4K")):
            row.operator("facewright.bake_wrinkle_maps", text=text).size = size
        if wired(head):
            column = layout.column(align=True)
            for name in ("compression", "stretch"):
                column.prop(head.facewright_wrinkles, name)  # type: ignore[attr-defined]
            layout.operator("facewright.unwire_wrinkle_maps")
        elif records.baked_maps(head):
            layout.operator("facewright.wire_wrinkle_maps", icon="MATERIAL")
        row = layout.row(align=True)
        row.operator("facewright.export_wrinkles", icon="EXPORT")
        row.operator("facewright.remove_wrinkles", text="", icon="X")


CLASSES = (FACEWRIGHT_PT_wrinkles,)
