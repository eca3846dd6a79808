"""The parent of the panels for scans, deformers and wrinkles."""

from bpy.types import Context

from .base import SidebarPanel


class FACEWRIGHT_PT_deformer(SidebarPanel):
    """Has no poll: a plain mesh can be the neutral, and loading scans makes one."""

    bl_label = "Scans and Deformers"
    bl_order = 10
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        pass


CLASSES = (FACEWRIGHT_PT_deformer,)
