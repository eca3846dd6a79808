"""The Real Time panel: fewer shapes, or bones, for an engine."""

from typing import Any

from bpy.types import Context

from .base import FacePanel, progress_bar


class FACEWRIGHT_PT_realtime(FacePanel):
    bl_label = "Real Time"

    def draw(self, context: Context) -> None:
        scene: Any = context.scene
        layout, settings = self.form(), scene.facewright_compress
        count = layout.row()
        count.active = not settings.max_error
        count.prop(settings, "shapes")
        layout.prop(settings, "max_error", text="Max Error (mm)")
        if progress_bar(layout, context):
            return
        layout.operator("facewright.compress_rig", icon="SHAPEKEY_DATA")
        layout.operator("facewright.export_compressed", icon="EXPORT")
        layout.separator()
        layout.operator("facewright.decompose_skin", icon="ARMATURE_DATA")


CLASSES = (FACEWRIGHT_PT_realtime,)
