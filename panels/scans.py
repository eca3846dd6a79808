"""Scans: loading them, and their list."""

from typing import Any

import bpy
from bpy.types import Context, Object, UILayout

from ..facial_addon.scan_properties import scan_list, scan_options
from ..facial_addon.scene.scan_preview import previewed_scan
from ..facial_addon.scene.scans import RAW_SCAN, scan_head, scan_names
from .base import SidebarPanel, main_button, mirror_names, paragraph, progress_bar


class FACEWRIGHT_UL_scans(bpy.types.UIList):
    def draw_item(
        self,
        context: Context,
        layout: UILayout,
        data: Any,
        item: Any,
        icon: Any,
        active_data: Any,
        active_property: Any,
        index: Any,
        flt_flag: Any,
    ) -> None:
        row = layout.row(align=True)
        row.label(text=item.name, translate=False)
        eye: Any = "HIDE_OFF" if item.name == data.previewed else "HIDE_ON"
        row.operator("facewright.preview_scan", text="", icon=eye, emboss=False).name = item.name


class FACEWRIGHT_PT_scans(SidebarPanel):
    bl_label = "Scans"
    bl_options = set()

    def draw(self, context: Context) -> None:
        layout, head = self.layout, scan_head(context)
        row = layout.split(factor=0.28)
        row.label(text="Neutral")
        hint = head.name if head else "The face at rest"
        row.prop(scan_options(context), "head", text="", placeholder=hint, translate=False)
        look: Any = {"text": "Load Folder...", "icon": "FILE_FOLDER"}
        if head and (names := scan_names(head)):
            _draw_scans(layout, context, head, names)
            row = layout.row(align=True)
            if not progress_bar(row, context):
                row.operator("facewright.load_scans", **look)
                row.operator("facewright.rename_scan", text="", icon="GREASEPENCIL")
                row.operator("facewright.remove_scan", text="", icon="REMOVE")
                row.operator("facewright.remove_scan", text="", icon="TRASH").all = True
        else:
            main_button(layout, context, "facewright.load_scans", **look)
            layout.operator("facewright.add_sample_scans", icon="MONKEY")
        if any(each.get(RAW_SCAN) is not None for each in context.selected_objects):
            paragraph(layout, context, "The selected scans have other vertices.", "INFO")
            layout.operator("facewright.register_scans", icon="MOD_SHRINKWRAP")


class FACEWRIGHT_PT_scan_sources(SidebarPanel):
    bl_label = "Other Sources and Skull"

    @classmethod
    def applies(cls, context: Context) -> bool:
        return scan_head(context) is not None

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        head: Any = scan_head(context)
        column = layout.column(align=True)
        for name, text, icon in (
            ("facewright.scans_from_selection", "From Selection", "RESTRICT_SELECT_OFF"),
            ("facewright.pick_scans", "Pick from Sequence...", "SEQUENCE"),
        ):
            column.operator(name, text=text, icon=icon)
        if scan_names(head):
            row = layout.split(factor=0.28)
            row.label(text="Skull")
            row.prop_search(scan_options(context), "skull_mask", head, "vertex_groups", text="")
            layout.operator("facewright.stabilize_scans", icon="FILE_REFRESH")


def _draw_scans(layout: UILayout, context: Context, head: Object, names: tuple[str, ...]) -> None:
    rows = scan_list(context)
    mirror_names(rows.rows, names)
    if rows.index >= len(names):
        rows.index = len(names) - 1
    if rows.previewed != (previewed := previewed_scan(head)):
        rows.previewed = previewed
    layout.template_list("FACEWRIGHT_UL_scans", "", rows, "rows", rows, "index", rows=3)


CLASSES = (FACEWRIGHT_UL_scans, FACEWRIGHT_PT_scans, FACEWRIGHT_PT_scan_sources)
