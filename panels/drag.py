"""The Pose panel: the drag tool's options, and its pins."""

from bpy.types import Context

from .base import FacePanel


class FACEWRIGHT_PT_pose(FacePanel):
    bl_label = "Pose"
    bl_order = 8

    def draw(self, context: Context) -> None:
        self.form()


CLASSES = (FACEWRIGHT_PT_pose,)
