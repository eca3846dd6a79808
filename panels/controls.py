"""The bones and properties that are solved beside the shape keys."""

import math
from typing import Any

from bpy.types import Context, Object, UILayout

from ..core.rig.rig_sampling import Match
from ..facial_addon.properties import current_face, session_of
from ..facial_addon.scene.channels import Channel, stored_channels
from ..facial_addon.scene.controls import face_channels, unpicked_drivers
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.linked import linked_characters
from ..facial_addon.scene.rig_notes import describe_match
from .base import FacePanel, SidebarPanel, paragraph


class FACEWRIGHT_PT_controls(FacePanel):
    bl_label = "Bones and Properties"

    def draw(self, context: Context) -> None:
        if face := current_face(context):
            _draw_controls(self.layout, context, face)


class FACEWRIGHT_PT_linked(SidebarPanel):
    bl_label = "Linked Character"
    bl_options = set()

    @classmethod
    def applies(cls, context: Context) -> bool:
        return bool(linked_characters(scene_in(context))) and current_face(context) is None

    def draw(self, context: Context) -> None:
        paragraph(self.layout, context, "A linked collection must be overridden to be keyed.")
        self.layout.operator("facewright.override_face", icon="LIBRARY_DATA_OVERRIDE")


def _draw_controls(layout: UILayout, context: Context, face: Object) -> None:
    channels, is_picked = face_channels(face), stored_channels(face) is not None
    if not channels:
        paragraph(layout, context, "Only shape keys are solved. Add a jaw bone or a face board.")
    elif not is_picked:
        paragraph(layout, context, "Found automatically", "INFO")
    rows = layout.column(align=True)
    for channel in channels:
        _draw_channel(rows.row(align=True), channel)
    add = layout.row(align=True)
    add.operator("facewright.add_selected_controls", icon="ADD")
    add.operator("facewright.add_control", text="By Name...")
    if is_picked:
        add.operator("facewright.reset_controls", text="", icon="LOOP_BACK")
    if unpicked_drivers(face):
        layout.operator("facewright.add_driving_controls", icon="DRIVER")
    if channels:
        layout.operator("facewright.check_controls", icon="CHECKMARK")
        if (session := session_of(context)).match_face == face.name:
            paragraph(layout, context, describe_match(Match(*session.match)))


def _draw_channel(row: UILayout, channel: Channel) -> None:
    address = channel.address
    row.alert = bool(address.problem())
    icon: Any = "BONE_DATA" if address.bone else "PROPERTIES"
    row.label(text=address.label, icon=icon, translate=False)
    low, high = channel.minimum, channel.maximum
    text = f"{low:.3g} to {high:.3g}"
    if address.is_angle:
        text = f"{math.degrees(low):.3g}° to {math.degrees(high):.3g}°"
    row.operator("facewright.set_control_limits", text=text).control = channel.name
    row.operator("facewright.remove_control", text="", icon="X").control = channel.name


CLASSES = (FACEWRIGHT_PT_linked, FACEWRIGHT_PT_controls)
