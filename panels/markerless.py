"""Markerless tracking of bare skin."""

from typing import Any

from bpy.types import Context

from ..facial_addon.markerless_properties import markerless_of
from .base import SidebarPanel, form_column


class FACEWRIGHT_PT_markerless(SidebarPanel):
    bl_label = "Bare Skin"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        options, form = markerless_of(context), form_column(layout)
        for name in ("left", "right", "cameras"):
            form.prop(options, name)
        layout.operator("facewright.track_markerless", icon="TRACKER")


class FACEWRIGHT_PT_markerless_options(SidebarPanel):
    bl_label = "Options"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        options, form = markerless_of(context), form_column(layout)
        for name in ("neutral_frame", "rate", "constraints", "overlay"):
            form.prop(options, name)
        layout.prop(options, "use_head")


CLASSES = (FACEWRIGHT_PT_markerless, FACEWRIGHT_PT_markerless_options)
