"""The parent of the panels for scans, deformers and wrinkles; training; and its quality."""

from dataclasses import asdict
from statistics import fmean
from typing import Any

import bpy
from bpy.types import Context, Object

from ..facial_addon.deformer_properties import deformer_options, deformer_settings
from ..facial_addon.properties import current_take
from ..facial_addon.scene.deformer_rig_doubling import doubled_motion
from ..facial_addon.scene.deformer_rig_parts import marker_armature
from ..facial_addon.scene.deformer_storage_info import (
    deformer_block,
    deformer_head,
    open_fix,
    stored_holes,
    why_out_of_date,
)
from ..facial_addon.scene.face_parts import has_shapes
from ..facial_addon.scene.heat_map_legend import COLORS, shown_heat_map
from ..facial_addon.scene.scans import scan_names
from .base import SidebarPanel, fields, paragraph, progress_bar, result_box


class FACEWRIGHT_PT_deformer(SidebarPanel):
    """Always applies: a plain mesh can be the neutral, and loading scans makes one."""

    bl_label = "Scans and Deformers"

    def draw(self, context: Context) -> None:
        """An open fix is shown here, so that it is found whichever panels are closed."""
        head = deformer_head(context)
        if head and (fix := open_fix(head)):
            box = self.layout.box()
            paragraph(box, context, f"Sculpting '{fix.name}'", "SCULPTMODE_HLT")
            if not progress_bar(box, context):
                _draw_fix_buttons(box)


class FACEWRIGHT_PT_train(SidebarPanel):
    bl_label = "Train"
    bl_options = set()

    def draw(self, context: Context) -> None:
        layout, head = self.layout, deformer_head(context)
        block = deformer_block(head) if head else None
        if head is None or not (block or scan_names(head)):
            paragraph(layout, context, "Load scans, or import a model.")
            layout.operator("facewright.import_deformer", text="Import Model...", icon="IMPORT")
            return
        options, take = deformer_options(context), current_take(context)
        row = layout.row()
        row.scale_y = 1.0 if block else 1.5
        if not progress_bar(row, context):
            text = "Train Again" if block else "Train"
            button: Any = row.operator(
                "facewright.train_deformer", text=text, icon="MOD_MESHDEFORM"
            )
            button.sliders = options.sliders
        if has_shapes(head):
            layout.prop(options, "sliders")
        if block:
            _draw_trained(layout, context, head, block["info"])
        if take and block:
            text = f"Play {take.name}"
            layout.operator("facewright.upres_take", text=text, icon="PLAY", translate=False)


class FACEWRIGHT_PT_train_settings(SidebarPanel):
    bl_label = "Markers and Settings"

    @classmethod
    def applies(cls, context: Context) -> bool:
        head = deformer_head(context)
        return head is not None and bool(scan_names(head) or deformer_block(head))

    def draw(self, context: Context) -> None:
        head: Any = deformer_head(context)
        layout, options, block = self.layout, deformer_options(context), deformer_block(head)
        form = fields(layout, options, ["markers"])
        from_take = current_take(context) or (block and block["info"]["take"])
        if options.markers == "DEFAULT" or (options.markers == "AUTO" and not from_take):
            form.prop(options, "marker_count")
        layout.operator("facewright.import_take", text="Import Take...", icon="FILEBROWSER")
        fields(layout, options.settings)
        row = layout.row(align=True)
        row.operator("facewright.import_deformer", text="Import Model")
        if block:
            row.operator("facewright.export_deformer", text="Export Model")


class FACEWRIGHT_UL_scan_errors(bpy.types.UIList):
    def draw_item(
        self,
        context: Context,
        layout: Any,
        data: Any,
        item: Any,
        icon: Any,
        active_data: Any,
        active_property: Any,
        index: Any,
        flt_flag: Any,
    ) -> None:
        row = _error_row(layout, item.name, f"{item.error:.2f}", f"{item.laplacian_error:.2f}")
        button = row.operator("facewright.show_error_map", text="", icon="COLOR", emboss=False)
        button.scan = item.name


class FACEWRIGHT_PT_quality(SidebarPanel):
    bl_label = "Quality"

    @classmethod
    def applies(cls, context: Context) -> bool:
        head = deformer_head(context)
        return head is not None and deformer_block(head) is not None

    def draw(self, context: Context) -> None:
        head: Any = deformer_head(context)
        layout = self.layout
        _draw_errors(layout, context, deformer_block(head)["info"])
        _draw_heat_map(layout, head)
        layout.operator("facewright.key_random_blends", icon="ANIM")
        if armature := marker_armature(head):
            layout.separator()
            if not progress_bar(layout, context):
                layout.operator("facewright.find_pose_holes", icon="VIEWZOOM")
            _draw_holes(layout, head, armature)
            if open_fix(head):
                _draw_fix_buttons(layout)
            else:
                layout.label(text="In the present pose")
                layout.operator("facewright.sculpt_fix", icon="SCULPTMODE_HLT")


def _draw_fix_buttons(layout: Any) -> None:
    row = layout.row(align=True)
    row.operator("facewright.add_sculpted_fix", icon="CHECKMARK")
    row.operator("facewright.discard_sculpted_fix", icon="X")


def _draw_trained(layout: Any, context: Context, head: Object, info: Any) -> None:
    origin = f"markers of '{info['take']}'" if info["take"] else "default markers"
    summary = (
        f"{len(info['scans'])} scans, {info['markers']} {origin}\n"
        f"{1000 * fmean(info['errors']):.2f} mm on a scan left out"
    )
    warnings = [*doubled_motion(head), *info["warnings"]]
    if reason := why_out_of_date(head):
        warnings.insert(0, f"Out of date. {reason}")
    elif info["settings"].to_dict() != asdict(deformer_settings(context)):
        warnings.insert(0, "It was trained with other settings.")
    result_box(layout, context, summary, warnings)


def _error_row(layout: Any, name: str, error: str, laplacian: str) -> Any:
    """Draw three columns, and return the last."""
    split = layout.split(factor=0.42, align=True)
    split.label(text=name, translate=False)
    split = split.split(factor=0.4, align=True)
    split.label(text=error)
    last = split.row(align=True)
    last.label(text=laplacian)
    return last


def _draw_errors(layout: Any, context: Context, info: Any) -> None:
    table = sorted(
        zip(info["errors"], info["laplacian_errors"], info["scans"], strict=True), reverse=True
    )
    shown = context.window_manager.facewright_errors  # not scene data, so drawing may refresh it
    rows = [(name, round(1000 * error, 2), round(1000 * base, 2)) for error, base, name in table]
    if rows != [(r.name, round(r.error, 2), round(r.laplacian_error, 2)) for r in shown.rows]:
        shown.rows.clear()
        for values in rows:
            row = shown.rows.add()
            row.name, row.error, row.laplacian_error = values
    column = layout.column(align=True)
    column.label(text="Leave-one-out error, in mm")
    _error_row(column, "Scan", "Error", "Laplacian")
    column.template_list("FACEWRIGHT_UL_scan_errors", "", shown, "rows", shown, "index", rows=4)
    means = (f"{1000 * fmean(info[kind]):.2f}" for kind in ("errors", "laplacian_errors"))
    _error_row(column, "Mean", *means)


def _draw_heat_map(layout: Any, head: Object) -> None:
    row = layout.row(align=True)
    row.operator("facewright.show_error_map", text="Heat Map of All Scans", icon="COLOR")
    if (shown := shown_heat_map(head)) is None:
        return
    row.operator("facewright.remove_error_map", text="", icon="X")
    box = layout.box().column(align=True)
    box.label(text=f"{shown['scan'] or 'All scans'}, in mm", translate=False)
    legend = box.grid_flow(columns=len(COLORS), even_columns=True, align=True)
    for step, color in enumerate(COLORS):
        stop = legend.column(align=True)
        stop.template_node_socket(color=(*color, 1.0))
        stop.label(text=f"{1000 * shown['top'] * step / (len(COLORS) - 1):.3g}")


def _draw_holes(layout: Any, head: Object, armature: Any) -> None:
    holes, animation = stored_holes(head), armature.animation_data
    action = animation.action.name if animation and animation.action else ""
    if holes is None or holes["action"] != action:
        return
    if not len(holes["found"]):
        layout.label(text="Every pose is near a scan.", icon="CHECKMARK")
    for key, hole in holes["found"].items():
        column = layout.column(align=True)
        text = f"{hole['marker']}: {1000 * hole['gap']:.1f} mm, {hole['frames']} frames"
        column.label(text=text, translate=False)
        row = column.split(factor=0.3, align=True)
        jump = row.operator("facewright.jump_to_hole", text=str(hole["frame"]), icon="TIME")
        jump.hole = row.operator("facewright.sculpt_fix").hole = int(key)


CLASSES = (
    FACEWRIGHT_PT_deformer,
    FACEWRIGHT_PT_train,
    FACEWRIGHT_PT_train_settings,
    FACEWRIGHT_UL_scan_errors,
    FACEWRIGHT_PT_quality,
)
