"""Panels that only hold others."""

from bpy.types import Context

from .base import SidebarPanel


class _Group(SidebarPanel):
    def draw(self, context: Context) -> None:
        pass


class FACEWRIGHT_PT_rig(_Group):
    bl_label = "Rig"


class FACEWRIGHT_PT_video(_Group):
    bl_label = "Video"


class FACEWRIGHT_PT_stage(_Group):
    bl_label = "Stage"


CLASSES = (FACEWRIGHT_PT_rig, FACEWRIGHT_PT_video, FACEWRIGHT_PT_stage)
