"""The marker rig: building it, its level of detail, and its animatable settings."""

from typing import Any

from bpy.types import Context

from ..facial_addon.scene.deformer_rig_parts import (
    CORRECTION,
    HANDLE,
    PULL,
    REACH,
    USE_SIGNALS,
    bones_in_role,
    correction_modifier,
    marker_armature,
    property_path,
    rig_record,
    rigged_head,
    signal_properties,
)
from ..facial_addon.scene.deformer_storage_info import deformer_block
from ..facial_addon.scene.scans import scan_head
from .base import SidebarPanel, paragraph


def _head(context: Context) -> Any:
    return rigged_head(context.view_layer.objects.active) or scan_head(context)


class FACEWRIGHT_PT_marker_rig(SidebarPanel):
    bl_label = "Marker Rig"

    @classmethod
    def applies(cls, context: Context) -> bool:
        head = _head(context)
        return head is not None and bool(marker_armature(head) or deformer_block(head))

    def draw(self, context: Context) -> None:
        head, layout = _head(context), self.layout
        if (armature := marker_armature(head)) is None:
            layout.operator("facewright.build_marker_rig", icon="ARMATURE_DATA")
            return
        record = rig_record(armature)
        if armature.animation_data:
            layout.prop(armature.animation_data, "action", text="")
        row = layout.row(align=True)
        row.operator("facewright.build_marker_rig", text="Rebuild", icon="FILE_REFRESH")
        row.prop(armature, "hide_viewport", text="")
        row.operator("facewright.remove_marker_rig", text="", icon="X")

        nodes = correction_modifier(head)
        full = nodes is not None and nodes.show_viewport
        row = layout.row(align=True)
        for detail, text in (("FULL", "Full Detail"), ("BONES", "Bones Only")):
            chosen = full == (detail == "FULL")
            button: Any = row.operator("facewright.set_rig_detail", text=text, depress=chosen)
            button.detail = detail
        if full:
            _draw_settings(layout, context, armature)
        else:
            mean, worst = 1000 * record["mean_error"], 1000 * record["worst_error"]
            paragraph(layout, context, f"{mean:.2f} mm from the scans, {worst:.1f} at most", "INFO")
        if bones_in_role(armature, HANDLE):
            layout.operator("facewright.remove_marker_handles", icon="X")
        else:
            layout.operator("facewright.add_marker_handles", icon="ADD")
        layout.operator_menu_enum(
            "facewright.export_animation", "file_format", text="Export", icon="EXPORT"
        )


def _draw_settings(layout: Any, context: Context, armature: Any) -> None:
    column = layout.column()
    column.use_property_split = True
    labels = {REACH: "Reach", CORRECTION: "Correction"}
    if signals := signal_properties(armature):
        labels[USE_SIGNALS] = "Eye Inputs"
        if armature.get(USE_SIGNALS, 0.0) > 0.5:
            labels |= {name: name for name in signals}
    for name, label in labels.items():
        if name in armature:
            column.prop(armature, property_path(name), text=label, slider=name not in signals)
    bone: Any = context.active_pose_bone
    if bone and bone.id_data == armature and PULL in bone:
        column.prop(bone, property_path(PULL), text=f"Pull {bone.name}", slider=True)
    row = layout.row(align=True)
    row.operator("facewright.pull_to_markers").amount = 1.0
    row.operator("facewright.pull_to_markers", text="Release").amount = 0.0


CLASSES = (FACEWRIGHT_PT_marker_rig,)
