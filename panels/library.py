"""The take library."""

from bpy.types import Context

from .base import FacePanel


class FACEWRIGHT_PT_library(FacePanel):
    bl_label = "Take Library"
    bl_order = 16

    def draw(self, context: Context) -> None:
        self.layout.prop(context.scene.facewright_library, "folder")


CLASSES = (FACEWRIGHT_PT_library,)
