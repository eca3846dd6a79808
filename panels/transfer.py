"""Moving a rig or a performance to another head."""

from typing import Any

from bpy.types import Context, Object

from ..facial_addon.scene import transfer_marks as marks
from ..facial_addon.scene.correctives import sculpt_copies
from ..facial_addon.scene.storage import solve_info
from ..facial_addon.transfer_properties import (
    chosen_source,
    current_target,
    transfer_options,
)
from .base import SidebarPanel, form_column, main_button, paragraph


class _TransferPanel(SidebarPanel):
    def draw(self, context: Context) -> None:
        if face := current_target(context):
            self.draw_for(context, face, transfer_options(context))
        else:
            paragraph(self.layout, context, "Click the head that is to get shapes.", "INFO")

    def draw_for(self, context: Context, face: Object, options: Any) -> None:
        raise NotImplementedError


class FACEWRIGHT_PT_transfer(_TransferPanel):
    bl_label = "Transfer"

    def draw_for(self, context: Context, face: Object, options: Any) -> None:
        layout, source = self.layout, chosen_source(context)
        row = layout.split(factor=0.22)
        row.label(text="From")
        row.prop(options, "source", text="", placeholder="Sample head (ARKit)")
        row = layout.split(factor=0.22)
        row.label(text="To")
        row.label(text=face.name, icon="OUTLINER_OB_MESH", translate=False)
        name = "facewright.transfer_rig" if source else "facewright.one_click_rig"
        main_button(layout, context, name, icon="SHAPEKEY_DATA")
        form_column(layout).prop(options, "method")
        switches = layout.column(align=True)
        for name in type(options.settings).__annotations__:
            switches.prop(options.settings, name)
        if face.data.shape_keys:
            switches.prop(options, "overwrite")
        if source:
            switches.prop(options, "animation")
            switches.prop(options, "binding")
            layout.separator()
            form_column(layout).prop(options, "performance", placeholder=source.name)
            files = layout.column(align=True)
            files.operator("facewright.transfer_performance", text="Move Performance...")
            if solve_info(source):
                files.operator("facewright.transfer_markers", text="Move Markers...")


class FACEWRIGHT_PT_transfer_match(_TransferPanel):
    bl_label = "Match"

    @classmethod
    def applies(cls, context: Context) -> bool:
        return current_target(context) is not None

    def draw_for(self, context: Context, face: Object, options: Any) -> None:
        layout, source = self.layout, chosen_source(context)
        form_column(layout).prop(options, "match")
        if not source:
            layout.operator("facewright.add_transfer_source", icon="USER")
        row, shown = layout.row(align=True), marks.checker_modifiers(face)
        text = "Update Checker" if shown else "Show Checker"
        row.operator("facewright.show_transfer_checker", text=text, icon="TEXTURE")
        if shown:
            row.operator("facewright.hide_transfer_checker", text="", icon="X")

        row, landmarks = layout.row(align=True), marks.landmarks_of(face)
        row.operator("facewright.place_transfer_landmarks", icon="EMPTY_AXIS")
        if landmarks:
            row.operator("facewright.remove_transfer_landmarks", text="", icon="X")
        if source:
            layout.operator("facewright.add_transfer_landmark", icon="CURSOR")
        if not landmarks:
            return
        row = layout.row(align=True)
        row.prop(options, "symmetric")
        row.operator("facewright.mirror_transfer_landmarks", text="Mirror", icon="MOD_MIRROR")
        corrected = sum(map(marks.is_corrected, landmarks.values()))
        active = context.view_layer.objects.active
        if active and active.get(marks.LANDMARK):
            layout.label(text=active[marks.LANDMARK]["name"], icon="SPHERE", translate=False)
        hint = f"{corrected} of {len(landmarks)} corrected." if corrected else ""
        paragraph(layout, context, hint or "Select a landmark that is off, and move it with G.")


class FACEWRIGHT_PT_transfer_fixes(_TransferPanel):
    bl_label = "Fixes"

    @classmethod
    def applies(cls, context: Context) -> bool:
        face = current_target(context)
        return face is not None and "rig" in (marks.transfer_mark(face) or {})

    def draw_for(self, context: Context, face: Object, options: Any) -> None:
        layout, names = self.layout, list(marks.fix_poses(face))
        if sculpt_copies(face):
            row = layout.row(align=True)
            row.operator("facewright.keep_transfer_fix", icon="CHECKMARK")
            row.operator("facewright.discard_transfer_fix", icon="X")
            return
        if not names:
            paragraph(layout, context, "Pose the head where it looks wrong, then sculpt that.")
        layout.operator("facewright.sculpt_transfer_fix", icon="SCULPTMODE_HLT")
        column = layout.column(align=True)
        for name in names:
            row = column.row(align=True)
            row.operator("facewright.show_transfer_fix", text=name, translate=False).name = name
            row.operator("facewright.remove_transfer_fix", text="", icon="X").name = name
        if len(names) > 1:
            layout.operator("facewright.remove_transfer_fix", text="Remove All").name = ""


CLASSES = (FACEWRIGHT_PT_transfer, FACEWRIGHT_PT_transfer_match, FACEWRIGHT_PT_transfer_fixes)
