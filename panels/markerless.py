"""Markerless tracking of bare skin."""

from bpy.types import Context

from ..facial_addon.markerless_properties import markerless_of
from .base import SidebarPanel, fields


class FACEWRIGHT_PT_markerless(SidebarPanel):
    bl_label = "Bare Skin"

    def draw(self, context: Context) -> None:
        fields(self.layout, markerless_of(context), ("left", "right", "cameras"))
        self.layout.operator("facewright.track_markerless", icon="TRACKER")


class FACEWRIGHT_PT_markerless_options(SidebarPanel):
    bl_label = "Options"

    def draw(self, context: Context) -> None:
        names = "neutral_frame", "rate", "constraints", "overlay", "use_head"
        fields(self.layout, markerless_of(context), names)


CLASSES = (FACEWRIGHT_PT_markerless, FACEWRIGHT_PT_markerless_options)
