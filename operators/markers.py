"""Correct single markers, and give landmarks."""

from typing import Any

import numpy as np
from bpy.props import EnumProperty, FloatProperty, FloatVectorProperty, StringProperty
from bpy.types import Context, Event
from bpy_extras import view3d_utils
from mathutils import Vector

from ..core.errors import FacewrightError
from ..core.settings import did_you_mean
from ..core.solve.binding import Role
from ..facial_addon.properties import active_marker, options_of
from ..facial_addon.scene import storage
from ..facial_addon.scene.face_parts import rig_to_world, transformed, update_transforms
from ..facial_addon.scene.rig_reader import read_rough_rig
from ..facial_addon.scene.skin_picking import pick_neutral_point
from .base import NAVIGATION, FacewrightOperator, need_binding, need_face, need_take


class _MarkerOperator(FacewrightOperator):
    marker: StringProperty(
        name="Marker", description="By default the one selected in the list", options={"SKIP_SAVE"}
    )

    def chosen(self, context: Context) -> str:
        if name := self.marker or active_marker(context):
            return str(name)
        raise FacewrightError("No marker is selected. Select one in the list.")


class _PickOperator(_MarkerOperator):
    """Takes `location` from a click on the face when invoked without one."""

    location: FloatVectorProperty(
        name="Location",
        description="A world position on the face with its sliders at rest",
        subtype="TRANSLATION",
        options={"SKIP_SAVE"},
    )

    def picked(self) -> Vector:
        if not self.properties.is_property_set("location"):
            raise FacewrightError("No location was given. Give a world position on the face.")
        return Vector(self.location)

    def invoke(self, context: Context, event: Event) -> Any:
        in_view = context.area is not None and context.area.type == "VIEW_3D"
        if self.properties.is_property_set("location") or not in_view:
            return self.execute(context)
        try:
            self.marker = self.chosen(context)
        except FacewrightError as error:
            return self.fail(context, error)
        context.area.header_text_set(f"Click where '{self.marker}' is on the face. Esc cancels.")
        context.window.cursor_modal_set("CROSSHAIR")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> Any:
        if event.type in {"ESC", "RIGHTMOUSE"}:
            self.cancel(context)
            return {"CANCELLED"}
        if event.type != "LEFTMOUSE" or event.value != "PRESS":
            navigating = event.type in NAVIGATION or event.type.startswith("NUMPAD")
            return {"PASS_THROUGH" if navigating else "RUNNING_MODAL"}
        try:
            point = _clicked_point(context, event)
        except FacewrightError as error:
            self.cancel(context)
            return self.fail(context, error)
        if point is None:
            return {"RUNNING_MODAL"}
        self.cancel(context)
        self.location = point
        return self.execute(context)

    def cancel(self, context: Context) -> None:
        if context.area:
            context.area.header_text_set(None)
        context.window.cursor_modal_restore()


def _clicked_point(context: Context, event: Event) -> Vector | None:
    # The operator starts in the sidebar, so the view under the pointer is not the context's.
    for region in context.area.regions:
        x, y = event.mouse_x - region.x, event.mouse_y - region.y
        if region.type == "WINDOW" and 0 <= x < region.width and 0 <= y < region.height:
            view: Any = region.data
            origin = view3d_utils.region_2d_to_origin_3d(region, view, (x, y))
            direction = view3d_utils.region_2d_to_vector_3d(region, view, (x, y))
            return pick_neutral_point(need_face(context), origin, direction)
    return None


class FACEWRIGHT_OT_move_marker(_PickOperator):
    """Click on the face to bind the selected marker there"""

    bl_idname = "facewright.move_marker"
    bl_label = "Move Marker"
    needs = (need_face, need_binding)

    def run(self, context: Context) -> str:
        from ..core.solve.binding_edits import move_marker

        face, name = need_face(context), self.chosen(context)
        rig = read_rough_rig(face)
        position = transformed(np.linalg.inv(rig_to_world(face)), np.array(self.picked()))
        storage.store_binding(face, move_marker(need_binding(context), rig, name, position))
        return f"Moved '{name}'. Solve again to use its new place."


class FACEWRIGHT_OT_set_marker_role(_MarkerOperator):
    """Choose what the selected marker is used for"""

    bl_idname = "facewright.set_marker_role"
    bl_label = "Set Marker Role"
    needs = (need_face, need_binding)

    role: EnumProperty(
        name="Role",
        items=[
            ("FACE", "Face", "Drives the sliders"),
            ("HEAD", "Head", "Only tracks the head, as on a headband"),
            ("EXCLUDED", "Excluded", "Is left out"),
        ],
    )

    def run(self, context: Context) -> str:
        from ..core.solve.binding_edits import set_role

        name = self.chosen(context)
        binding = set_role(need_binding(context), name, Role[self.role])
        storage.store_binding(need_face(context), binding)
        return f"Changed the role of '{name}'. Solve again to use it."


class FACEWRIGHT_OT_set_marker_confidence(_MarkerOperator):
    """Give the selected marker more or less say"""

    bl_idname = "facewright.set_marker_confidence"
    bl_label = "Set Marker Confidence"
    needs = (need_face, need_binding)

    confidence: FloatProperty(name="Confidence", default=1, soft_min=0, soft_max=1)

    def run(self, context: Context) -> str:
        from ..core.solve.binding_edits import set_confidence

        name = self.chosen(context)
        binding = set_confidence(need_binding(context), name, self.confidence)
        storage.store_binding(need_face(context), binding)
        return f"Changed the confidence of '{name}'. Solve again to use it."


class FACEWRIGHT_OT_add_landmark(_PickOperator):
    """Click where the selected marker is on the face. Three landmarks fix the take's orientation"""

    bl_idname = "facewright.add_landmark"
    bl_label = "Add Landmark"
    needs = (need_face, need_take)

    def run(self, context: Context) -> str:
        face, take, name = need_face(context), need_take(context), self.chosen(context)
        if name not in take.names:
            raise FacewrightError(
                f"'{take.name}' has no marker '{name}'.{did_you_mean(name, take.names)}"
            )
        update_transforms(face)
        position = face.matrix_world.inverted_safe() @ self.picked()
        landmarks = options_of(context).landmarks
        landmark = landmarks.get(name) or landmarks.add()
        landmark.name, landmark.position = name, position
        return f"Landmarks given: {len(landmarks)}. Bind when there are three or more."


class FACEWRIGHT_OT_clear_landmarks(FacewrightOperator):
    """Remove all landmarks"""

    bl_idname = "facewright.clear_landmarks"
    bl_label = "Clear Landmarks"

    def run(self, context: Context) -> str:
        options_of(context).landmarks.clear()
        return "Removed the landmarks"


CLASSES = (
    FACEWRIGHT_OT_move_marker,
    FACEWRIGHT_OT_set_marker_role,
    FACEWRIGHT_OT_set_marker_confidence,
    FACEWRIGHT_OT_add_landmark,
    FACEWRIGHT_OT_clear_landmarks,
)
