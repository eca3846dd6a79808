"""Video: the panel that the cameras' and the trackers' panels sit in."""

from bpy.types import Context

from .base import SidebarPanel


class FACEWRIGHT_PT_video(SidebarPanel):
    bl_label = "Video"
    bl_order = 14
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        pass


CLASSES = (FACEWRIGHT_PT_video,)
