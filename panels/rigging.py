"""The rig table and the shape tools."""

from typing import Any

import bpy
from bpy.types import Context, UILayout

from ..facial_addon import rigging_properties as rigging
from ..facial_addon.properties import current_face
from ..facial_addon.scene.correctives import sculpt_copies
from .base import FacePanel, paragraph

_ICONS: dict[Any, Any] = {kind[0]: kind[3] for kind in rigging.KINDS}


class FACEWRIGHT_UL_rig_rows(bpy.types.UIList):
    show_kind: bpy.props.EnumProperty(
        name="Show",
        items=[
            ("ALL", "All Kinds", "", "NONE", len(rigging.KINDS)),
            *rigging.KINDS,
        ],
        default="ALL",
    )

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
        row = layout.split(factor=0.78)
        row.label(text=item.name, icon=_ICONS[item.kind], translate=False)
        figure = row.row()
        figure.alignment, figure.active = "RIGHT", False
        if item.kind == "IN_BETWEEN":
            figure.label(text=f"{item.at:.0%}")
        elif item.kind == "COMBINATION":
            figure.label(text="min" if item.combine == "MINIMUM" else "\N{MULTIPLICATION SIGN}")

    def draw_filter(self, context: Context, layout: UILayout) -> None:
        row = layout.row(align=True)
        row.prop(self, "filter_name", text="", icon="VIEWZOOM")
        row.prop(self, "show_kind", text="")

    def filter_items(self, context: Context, data: Any, property: str) -> Any:
        text = self.filter_name.lower()

        def is_shown(row: Any) -> bool:
            return self.show_kind in ("ALL", row.kind) and text in row.name.lower()

        return [self.bitflag_filter_item * is_shown(row) for row in data.rows], []


class FACEWRIGHT_PT_rigging(FacePanel):
    bl_label = "Shapes and Correctives"

    def draw(self, context: Context) -> None:
        layout, face = self.layout, current_face(context)
        assert face is not None
        group, is_sculpting = rigging.table_group(face), bool(sculpt_copies(face))
        if is_sculpting:
            paragraph(layout, context, "Sculpt or edit the copy. Leave the pose as it is.", "INFO")
            row = layout.row(align=True)
            row.operator("facewright.make_corrective", icon="CHECKMARK")
            row.operator("facewright.discard_sculpt", text="", icon="X")
            return
        row = layout.row(align=True)
        row.operator_menu_enum("facewright.propose_rig_table", "combine", text="Names")
        row.operator("facewright.read_rig_table", text="Drivers")
        row.operator("facewright.load_rig_table", text="", icon="FILEBROWSER")
        row.operator("facewright.save_rig_table", text="", icon="FILE_TICK")
        if group.rows:
            _draw_table(layout, group, rigging.active_row(face))
        else:
            paragraph(layout, context, "Fill the table from names, drivers or a file.", "INFO")

        layout.separator()
        row = layout.row(align=True)
        row.operator("facewright.start_sculpt", text="Sculpt Corrective", icon="SCULPTMODE_HLT")
        row.operator("facewright.make_corrective", text="", icon="OBJECT_DATA")
        row = layout.row(align=True)
        row.operator("facewright.split_shape", text="Split...")
        row.operator("facewright.mirror_shape", text="Mirror...")


def _draw_table(layout: UILayout, group: Any, active: Any) -> None:
    layout.template_list("FACEWRIGHT_UL_rig_rows", "", group, "rows", group, "row_index", rows=7)
    column = layout.column(align=True)
    row = column.row(align=True)
    if active:
        row.prop(active, "kind", text="")
    row.operator("facewright.add_rig_row", text="", icon="ADD")
    row.operator("facewright.remove_rig_row", text="", icon="REMOVE")
    if active:
        column.prop(active, "name", text="")
        _draw_fields(layout.column(align=True), active)
    layout.operator("facewright.compile_rig_table", icon="DRIVER")


def _draw_fields(column: UILayout, active: Any) -> None:
    if active.kind == "SLIDER":
        column.prop(active, "minimum")
        column.prop(active, "maximum")
    elif active.kind == "IN_BETWEEN":
        column.prop(active, "slider")
        column.prop(active, "at")
    else:
        column.row(align=True).prop(active, "combine", expand=True)
        for index, each in enumerate(active.inputs):
            row = column.row(align=True)
            row.prop(each, "name", text="")
            row.prop(each, "use_at", text="", icon="IPO_LINEAR")
            row.operator("facewright.remove_rig_input", text="", icon="X").index = index
            if each.use_at:
                column.prop(each, "at")
        column.operator("facewright.add_rig_input", icon="ADD")


CLASSES = (FACEWRIGHT_UL_rig_rows, FACEWRIGHT_PT_rigging)
