"""Stage: the panel that those of props, drift, flights and bodies sit in."""

from bpy.types import Context

from .base import SidebarPanel


class FACEWRIGHT_PT_stage(SidebarPanel):
    bl_label = "Stage"
    bl_order = 17
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        pass


CLASSES = (FACEWRIGHT_PT_stage,)
