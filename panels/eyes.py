"""Eyelids and gaze."""

from typing import Any

from bpy.types import Context

from ..facial_addon.eyes_properties import eyes_of
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.footage_record import tracked_footage
from ..facial_addon.scene.gaze_record import gaze_summary
from .base import SidebarPanel, fields, footage_fields, paragraph


class FACEWRIGHT_PT_eyes(SidebarPanel):
    bl_label = "Eyes"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        scene, options = scene_in(context), eyes_of(context)
        tracked, summary = tracked_footage(scene), gaze_summary(scene)
        if not summary:
            paragraph(layout, context, "Add blinks and gaze from footage.")
        if options.left or options.right or not tracked:
            footage_fields(layout, options)
        fields(layout, options, ("ahead", "overlay"))
        layout.operator("facewright.track_eyes", icon="HIDE_OFF")
        if summary:
            paragraph(layout, context, f"{summary}. Solve follows this gaze.")
            row = layout.row(align=True)
            row.operator("facewright.key_gaze")
            row.operator("facewright.forget_gaze", text="", icon="X")
        layout.operator("facewright.remove_dots", icon="FILE_MOVIE")


CLASSES = (FACEWRIGHT_PT_eyes,)
