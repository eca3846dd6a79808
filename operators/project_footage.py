"""Bring cameras into the scene with their footage, and project that onto the head."""

import bpy
from bpy.props import IntProperty
from bpy.types import Context

from ..core.errors import FacewrightError
from ..core.progress import Steps
from ..facial_addon import camera_properties
from ..facial_addon.properties import current_face
from ..facial_addon.scene import footage_preview
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.footage_record import preview_object
from .base import FacewrightOperator, LongOperator, need_face


class _ShotOperator(camera_properties.FootageChoices, LongOperator):
    cameras: camera_properties.path_property("Camera File", "Empty for an ordinary clip")
    face: IntProperty(
        name="Face",
        description="Of several in an ordinary clip, the one that was tracked, counted from the "
        "left. 0 is the largest",
        min=0,
        options={"SKIP_SAVE"},
    )
    projects = False

    def steps(self, context: Context) -> Steps[str]:
        from ..pipeline.project_scene import Request, footage_steps

        request = Request(self.sources(), bpy.path.abspath(self.cameras), self.face, self.projects)
        summary, warnings = yield from footage_steps(
            scene_in(context), current_face(context), request
        )
        self.warn(warnings)
        return summary


class FACEWRIGHT_OT_add_cameras(_ShotOperator):
    """Add calibrated cameras with their footage behind them. They follow a solved take's head"""

    bl_idname = "facewright.add_cameras"
    bl_label = "Add Cameras"


class FACEWRIGHT_OT_project_footage(_ShotOperator):
    """Add the cameras, and lay their footage over the head as an animated texture"""

    bl_idname = "facewright.project_footage"
    bl_label = "Project Footage"
    needs = (need_face,)
    projects = True


def _need_preview(context: Context) -> None:
    if preview_object(scene_in(context)) is None:
        raise FacewrightError("No footage is projected.")


class FACEWRIGHT_OT_remove_projection(FacewrightOperator):
    """Take the footage off the head. The cameras stay"""

    bl_idname = "facewright.remove_projection"
    bl_label = "Remove Projection"
    needs = (_need_preview,)

    def run(self, context: Context) -> str:
        footage_preview.remove_preview(scene_in(context))
        return "Removed the projected footage"


CLASSES = (
    *camera_properties.CLASSES,
    FACEWRIGHT_OT_add_cameras,
    FACEWRIGHT_OT_project_footage,
    FACEWRIGHT_OT_remove_projection,
)
POINTERS = ((bpy.types.Scene, "facewright_cameras", camera_properties.FACEWRIGHT_PG_cameras),)
