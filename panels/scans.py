"""Scans: loading them, and their list."""

from typing import Any

import bpy
from bpy.types import Context, Object, UILayout

from ..core.errors import FacewrightError
from ..facial_addon.properties import session_of
from ..facial_addon.scan_properties import scan_list, scan_options
from ..facial_addon.scene.scan_preview import previewed_scan
from ..facial_addon.scene.scans import scan_head, scan_names
from .base import SidebarPanel, paragraph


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

    def draw(self, context: Context) -> None:
        layout, head = self.layout, scan_head(context)
        row = layout.split(factor=0.28)
        row.label(text="Neutral")
        hint = head.name if head else "The face at rest"
        row.prop(scan_options(context), "head", text="", placeholder=hint, translate=False)
        session = session_of(context)
        if session.progress_label:
            layout.progress(factor=session.progress, text=session.progress_label)
        else:
            column = layout.column(align=True)
            column.operator("facewright.load_scans", text="Load Folder...", icon="FILE_FOLDER")
            if head:
                column.operator(
                    "facewright.scans_from_selection",
                    text="From Selection",
                    icon="RESTRICT_SELECT_OFF",
                )
                column.operator(
                    "facewright.pick_scans", text="Pick from Sequence...", icon="SEQUENCE"
                )
        try:
            if head and (names := scan_names(head)):
                _draw_scans(layout, context, head, names)
        except FacewrightError as error:
            paragraph(layout, context, str(error), "ERROR")


def _draw_scans(layout: UILayout, context: Context, head: Object, names: tuple[str, ...]) -> None:
    rows = scan_list(context)  # not scene data, so drawing may refresh it
    if tuple(row.name for row in rows.rows) != names:
        rows.rows.clear()
        for name in names:
            rows.rows.add().name = name
        rows.index = min(rows.index, len(names) - 1)
    if rows.previewed != (previewed := previewed_scan(head)):
        rows.previewed = previewed
    layout.template_list("FACEWRIGHT_UL_scans", "", rows, "rows", rows, "index", rows=4)
    buttons = layout.row(align=True)
    buttons.label(text=f"{len(names)} scan{'s' * (len(names) > 1)}")
    buttons.operator("facewright.rename_scan", text="", icon="GREASEPENCIL")
    buttons.operator("facewright.remove_scan", text="", icon="REMOVE")
    buttons.operator("facewright.remove_scan", text="", icon="TRASH").all = True
    row = layout.split(factor=0.28)
    row.label(text="Skull")
    row.prop_search(scan_options(context), "skull_mask", head, "vertex_groups", text="")
    layout.operator("facewright.stabilize_scans", icon="FILE_REFRESH")


CLASSES = (FACEWRIGHT_UL_scans, FACEWRIGHT_PT_scans)
