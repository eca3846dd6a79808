"""Moving a rig or a performance to another head."""

from bpy.types import Context

from .base import SidebarPanel


class FACEWRIGHT_PT_transfer(SidebarPanel):
    bl_label = "Transfer"
    bl_order = 12
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        pass


CLASSES = (FACEWRIGHT_PT_transfer,)
