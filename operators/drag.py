"""Pose the face by dragging a point: with the mouse, from the redo panel or from a script."""

from typing import TYPE_CHECKING, Any

import bpy
import numpy as np
from bpy.props import FloatVectorProperty, IntProperty, IntVectorProperty, StringProperty
from bpy.types import Context, Event, Object

from ..core.errors import FacewrightError
from ..core.geometry.surface_points import SurfacePoints
from ..core.solve.drag.settings import DragSettings
from ..facial_addon import drag_overlay, drag_properties, drag_status
from ..facial_addon.drag_overlay import Grab, feedback
from ..facial_addon.drag_pointer import Pointer
from ..facial_addon.drag_properties import region_choice, switch
from ..facial_addon.drag_targets import mouse_pixel, pin_point, vertex_point
from ..facial_addon.scene.face_parts import meters_per_unit
from .base import FacewrightOperator

if TYPE_CHECKING:
    from ..facial_addon.drag_session import DragSession

_FRESH: Any = {"SKIP_SAVE"}  # a script gets the defaults, whatever was used last
_INTERNAL: Any = {"SKIP_SAVE", "HIDDEN"}
_INFINITE = 1e30  # Blender turns an infinite argument into the largest float
_CLICK_PIXELS = 2


class FACEWRIGHT_OT_drag_point(FacewrightOperator):
    """Move a point of the face, and let the sliders follow"""

    bl_idname = "facewright.drag_point"
    bl_label = "Drag Face"
    bl_options = {"REGISTER", "UNDO", "BLOCKING"}

    vertex: IntProperty(
        name="Vertex", description="Its index in the active mesh", default=-1, options=_FRESH
    )
    translation: FloatVectorProperty(
        name="Move",
        description="How far to move the point, in world space",
        subtype="TRANSLATION",
        step=0.1,
        precision=4,
        options=_FRESH,
    )
    pin: StringProperty(name="Pin", description="A pin to drag instead", options=_FRESH)
    exact: switch("exact", True, *_FRESH)
    natural: switch("natural", False, *_FRESH)
    symmetry: switch("symmetry", False, *_FRESH)
    free_depth: switch("free_depth", False, *_FRESH)
    depth_axis: FloatVectorProperty(
        name="Depth Axis",
        description="The world direction that Free Depth leaves free",
        default=(0, 1, 0),
        options=_FRESH,
    )
    regions: region_choice(*_FRESH)
    # Where the mouse took hold, for the redo panel.
    face: StringProperty(options=_INTERNAL)
    triangle: IntVectorProperty(options=_INTERNAL)
    weights: FloatVectorProperty(options=_INTERNAL)

    def draw(self, context: Context) -> None:
        self.layout.use_property_split = True
        self.layout.prop(self, "translation")
        drag_properties.draw_options(self.layout.column(), self)

    def run(self, context: Context) -> str:
        translation, depth_axis = np.array(self.translation), np.array(self.depth_axis)
        if not (np.abs(translation) < _INFINITE).all():
            raise FacewrightError("The translation is not finite. Give three ordinary numbers.")
        if self.free_depth and not 0 < np.abs(depth_axis).max() < _INFINITE:
            raise FacewrightError("The depth axis has no direction. Give one such as (0, 1, 0).")
        session = self._begin(*self._grabbed(context))
        try:
            session.move(translation, depth_axis if self.free_depth else None)
        except BaseException:
            session.cancel()
            raise
        return self._finish(session)

    def invoke(self, context: Context, event: Event) -> Any:
        if self.pin or self.properties.is_property_set("vertex") or not context.region_data:
            return self.execute(context)
        try:
            target = drag_overlay.target_at(context, mouse_pixel(event))
        except FacewrightError as error:
            self.warn([str(error)])
            target = None
        if target is None:
            return {"PASS_THROUGH"}
        for name in drag_properties.OPTIONS:
            if not self.properties.is_property_set(name):
                setattr(self, name, getattr(drag_properties.drag_options(context), name))
        self.face = target.face.name
        self.triangle = target.point.triangles[0].tolist()
        self.weights = target.point.weights[0].tolist()
        self._target, self._press = target, mouse_pixel(event)
        self._session: DragSession | None = None
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> Any:
        try:
            return self._handle(context, event)
        except BaseException as error:
            self.cancel(context)
            if isinstance(error, ReferenceError):
                error = FacewrightError("The face was deleted during the drag.")
            if not isinstance(error, FacewrightError):
                raise
            self.warn([str(error)])  # an error would open a pop-up under the moving mouse
            return {"CANCELLED"}

    def cancel(self, context: Context) -> None:
        drag_overlay.cancel_grab()
        drag_status.clear(context)

    def _handle(self, context: Context, event: Event) -> set[str]:
        pressed, pixel = event.value == "PRESS", mouse_pixel(event)
        released = event.type == "LEFTMOUSE" and event.value == "RELEASE"
        if (pressed and event.type in ("ESC", "RIGHTMOUSE")) or event.type == "WINDOW_DEACTIVATE":
            self.cancel(context)
            return {"CANCELLED"}
        constrains = pressed and event.type in ("X", "Y", "Z") and not event.is_repeat
        confirms = released or (pressed and event.type in ("RET", "NUMPAD_ENTER"))
        if not (constrains or confirms or event.type == "MOUSEMOVE"):
            return {"RUNNING_MODAL"}
        if self._session is None:
            if not constrains and np.abs(pixel - self._press).max() < _CLICK_PIXELS:
                return self._select(event) if confirms else {"RUNNING_MODAL"}
            self._session = self._take_hold(context)
        self._pointer.move(pixel, precise=event.shift)
        if constrains:
            self._pointer.constrain("XYZ".index(event.type), plane=event.shift)
        self._follow(context, self._session)
        if not confirms:
            return {"RUNNING_MODAL"}
        self.free_depth = self.free_depth and self._pointer.constraint is None
        self.translation = self._pointer.translation().tolist()
        self.depth_axis = self._pointer.sight().tolist()
        feedback.grab = None
        drag_status.clear(context)
        return self.succeed(context, self._finish(self._session))

    def _select(self, event: Event) -> set[str]:
        """A click that goes nowhere selects, so that bones over the face stay within reach."""
        location = self._press.astype(int).tolist()
        bpy.ops.view3d.select(
            "EXEC_DEFAULT",
            True,
            location=location,
            toggle=event.shift,
            deselect_all=not event.shift,
        )
        return {"CANCELLED"}

    def _take_hold(self, context: Context) -> "DragSession":
        if context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        session = self._begin(self._target.face, self._target.point)
        view = drag_overlay.view_of(context)
        self._pointer = Pointer(view, session.origin, self._press, session.to_world)
        feedback.hover, feedback.grab = None, Grab(self._target, session, self._pointer)
        drag_status.show_keys(context)
        return session

    def _follow(self, context: Context, session: "DragSession") -> None:
        pointer = self._pointer
        free = self.free_depth and pointer.constraint is None
        translation = pointer.translation()
        step = session.move(translation, pointer.sight() if free else None)
        distance = float(np.linalg.norm(translation)) * meters_per_unit(session.face)
        drag_status.show_progress(context, distance, pointer.constraint, step.miss)
        context.area.tag_redraw()

    def _grabbed(self, context: Context) -> tuple[Object, SurfacePoints]:
        if not self.face:
            return pin_point(context, self.pin) if self.pin else vertex_point(context, self.vertex)
        if (face := context.scene.objects.get(self.face)) is None:
            raise FacewrightError(f"'{self.face}' is no longer in the scene. Drag again.")
        weights = np.array([self.weights])
        return face, SurfacePoints(np.array([self.triangle]), weights)

    def _begin(self, face: Object, point: SurfacePoints) -> "DragSession":
        from ..facial_addon.drag_session import DragSession

        settings = DragSettings(exact=self.exact, natural=self.natural, symmetry=self.symmetry)
        return DragSession(face, point, settings, [name.lower() for name in self.regions])

    def _finish(self, session: "DragSession") -> str:
        outcome = session.finish()
        self.warn([*session.warnings, *(outcome.shortfalls() if self.exact else ())])
        return outcome.summary()


class FACEWRIGHT_OT_hover_face(bpy.types.Operator):
    """Mark the point that a click would grab"""

    bl_idname = "facewright.hover_face"
    bl_label = "Highlight"
    bl_options = {"INTERNAL"}

    def execute(self, context: Context) -> Any:
        return {"PASS_THROUGH"}

    def invoke(self, context: Context, event: Event) -> Any:
        if context.region_data and not context.screen.is_animation_playing:
            try:
                target = drag_overlay.target_at(context, mouse_pixel(event))
            except FacewrightError:  # a click says why
                target = None
            drag_overlay.show_hover(context, target)
        return {"PASS_THROUGH"}


CLASSES = (drag_properties.FACEWRIGHT_PG_drag, FACEWRIGHT_OT_drag_point, FACEWRIGHT_OT_hover_face)
POINTERS = ((bpy.types.Scene, "facewright_drag", drag_properties.FACEWRIGHT_PG_drag),)
