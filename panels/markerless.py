"""Markerless tracking of bare skin."""

from bpy.types import Context

from ..facial_addon.markerless_properties import markerless_of
from .base import SidebarPanel, fields, footage_fields, paragraph


class FACEWRIGHT_PT_markerless(SidebarPanel):
    bl_label = "Bare Skin"

    def draw(self, context: Context) -> None:
        paragraph(self.layout, context, "Track skin in two calibrated cameras.")
        footage_fields(self.layout, markerless_of(context))
        self.layout.operator("facewright.track_markerless", icon="TRACKER")


class FACEWRIGHT_PT_markerless_options(SidebarPanel):
    bl_label = "Options"

    def draw(self, context: Context) -> None:
        options = markerless_of(context)
        fields(self.layout, options, ("neutral_frame", "rate", "constraints", "overlay"))
        self.layout.prop(options, "use_head")


CLASSES = (FACEWRIGHT_PT_markerless, FACEWRIGHT_PT_markerless_options)
