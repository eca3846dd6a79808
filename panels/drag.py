"""The Pose panel: the drag tool's options, and its pins."""

from typing import Any

from bpy.types import Context, UILayout

from ..facial_addon import drag_properties
from ..facial_addon.scene import pins
from .base import FacePanel, paragraph


class FACEWRIGHT_PT_pose(FacePanel):
    bl_label = "Pose"

    def draw(self, context: Context) -> None:
        if context.mode not in ("OBJECT", "POSE"):
            paragraph(self.layout, context, "Go to Object or Pose Mode to drag the face.", "INFO")
            return
        button = self.layout.row()
        button.scale_y = 1.5
        button.operator(
            "wm.tool_set_by_id",
            text="Drag Face",
            icon="VIEW_PAN",
            depress=drag_properties.tool_is_active(context),
        ).name = drag_properties.TOOL
        drag_properties.draw_options(self.layout, drag_properties.drag_options(context))


class FACEWRIGHT_PT_pins(FacePanel):
    bl_label = "Pins"

    def draw(self, context: Context) -> None:
        layout, face = self.layout, drag_properties.posed_face(context)
        if face is None:
            return
        stored, problems = pins.load_pins(face), pins.place_pins(face).problems
        buttons = layout.row(align=True)
        buttons.operator("facewright.add_key_handles", icon="ADD")
        if not stored:
            paragraph(layout, context, "Ctrl-click the face with the drag tool to pin a point.")
            return
        buttons.operator("facewright.clear_pins", text="", icon="TRASH")
        if problems:
            paragraph(layout, context, pins.lost_message(problems), "ERROR")
        rows = layout.column(align=True)
        for pin in stored:
            _draw_pin(rows.row(align=True), pin, lost=pin.name in problems)


def _draw_pin(row: UILayout, pin: pins.Pin, lost: bool) -> None:
    icon: Any = "ERROR" if lost else "PINNED" if pin.holds else "UNPINNED"
    switch = row.operator("facewright.hold_pin", text="", icon=icon, emboss=False)
    switch.name, switch.hold = pin.name, not pin.holds
    row.label(text=pin.name, translate=False)
    row.operator("facewright.remove_pin", text="", icon="X", emboss=False).name = pin.name


CLASSES = (FACEWRIGHT_PT_pose, FACEWRIGHT_PT_pins)
