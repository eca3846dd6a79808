"""Add, switch and remove the drag tool's pins."""

from dataclasses import replace
from typing import Any

import numpy as np
from bpy.props import BoolProperty, IntProperty, StringProperty
from bpy.types import Context, Event

from ..core.errors import FacewrightError
from ..core.geometry.surface_points import SurfacePoints
from ..facial_addon import drag_overlay
from ..facial_addon.drag_targets import mouse_pixel, need_posed_face, vertex_point
from ..facial_addon.scene import pins
from ..facial_addon.scene.rig_cache import cached_rig
from .base import FacewrightOperator, need_face

_FRESH: Any = {"SKIP_SAVE"}


def _hold_property(default: bool) -> Any:
    description = "Keep the point still while others are dragged. Otherwise it is only a handle"
    return BoolProperty(name="Hold", description=description, default=default, options=_FRESH)


def _state(pin: pins.Pin) -> str:
    return f"'{pin.name}' {'holds still' if pin.holds else 'is a handle that follows the face'}"


class FACEWRIGHT_OT_add_pin(FacewrightOperator):
    """Pin a vertex of the active mesh"""

    bl_idname = "facewright.add_pin"
    bl_label = "Add Pin"
    bl_options = {"UNDO", "INTERNAL"}

    vertex: IntProperty(name="Vertex", default=-1, options=_FRESH)
    name: StringProperty(name="Name", description="A pin of this name is moved", options=_FRESH)
    hold: _hold_property(True)

    def run(self, context: Context) -> str:
        face, point = vertex_point(context, self.vertex)
        pin = pins.new_pin(face, point, self.name, self.hold)
        pins.put_pins(face, [pin])
        return _state(pin)


class FACEWRIGHT_OT_hold_pin(FacewrightOperator):
    """Switch between holding the point still and being only a handle"""

    bl_idname = "facewright.hold_pin"
    bl_label = "Hold Pin"
    bl_options = {"UNDO", "INTERNAL"}
    needs = (need_face,)

    name: StringProperty(name="Name", options=_FRESH)
    hold: _hold_property(True)

    def run(self, context: Context) -> str:
        face = need_posed_face(context)
        pin = replace(pins.find_pin(face, self.name), holds=self.hold)
        pins.put_pins(face, [pin])
        return _state(pin)


class FACEWRIGHT_OT_remove_pin(FacewrightOperator):
    """Remove this pin"""

    bl_idname = "facewright.remove_pin"
    bl_label = "Remove Pin"
    bl_options = {"UNDO", "INTERNAL"}
    needs = (need_face,)

    name: StringProperty(name="Name", options=_FRESH)

    def run(self, context: Context) -> str:
        pins.remove_pin(need_posed_face(context), self.name)
        return f"Removed '{self.name}'"


class FACEWRIGHT_OT_clear_pins(FacewrightOperator):
    """Remove all pins and handles of the face"""

    bl_idname = "facewright.clear_pins"
    bl_label = "Clear Pins"
    needs = (need_face,)

    def run(self, context: Context) -> str:
        pins.store_pins(need_posed_face(context), [])
        return "Removed all pins"


class FACEWRIGHT_OT_add_key_handles(FacewrightOperator):
    """Put handles on the lip corners, lips, chin, brows, lids and cheeks"""

    bl_idname = "facewright.add_key_handles"
    bl_label = "Add Key Handles"
    needs = (need_face,)

    hold: _hold_property(False)  # a dozen pins that all held would freeze the face

    def run(self, context: Context) -> str:
        from ..core.rig.handles import key_handles

        face = need_posed_face(context)
        handles = [
            pins.new_pin(face, SurfacePoints.at_vertices(np.array([vertex])), name, self.hold)
            for name, vertex in key_handles(cached_rig(face)).items()
        ]
        pins.put_pins(face, handles)
        return f"Placed {len(handles)} handles. Ctrl-Shift-click one to make it hold"


class FACEWRIGHT_OT_click_pin(FacewrightOperator):
    """Pin the point under the mouse, or remove or switch the pin that is there"""

    bl_idname = "facewright.click_pin"
    bl_label = "Pin"
    bl_options = {"UNDO", "INTERNAL"}

    switch: BoolProperty(
        name="Switch",
        description="Switch whether the pin holds, instead of removing it",
        options=_FRESH,
    )

    def run(self, context: Context) -> str:
        raise FacewrightError("This needs a click in the 3D view. From a script, use add_pin.")

    def invoke(self, context: Context, event: Event) -> Any:
        if not context.region_data:
            return self.execute(context)
        try:
            if (target := drag_overlay.target_at(context, mouse_pixel(event))) is None:
                return {"PASS_THROUGH"}
            drag_overlay.show_hover(context, None)
            if target.pin is None:
                pin = pins.new_pin(target.face, target.point, holds=not self.switch)
            elif self.switch:
                pin = replace(target.pin, holds=not target.pin.holds)
            else:
                pins.remove_pin(target.face, target.pin.name)
                return self.succeed(context, f"Removed '{target.pin.name}'")
            pins.put_pins(target.face, [pin])
            return self.succeed(context, _state(pin))
        except FacewrightError as error:
            return self.fail(context, error)


CLASSES = (
    FACEWRIGHT_OT_add_pin,
    FACEWRIGHT_OT_hold_pin,
    FACEWRIGHT_OT_remove_pin,
    FACEWRIGHT_OT_clear_pins,
    FACEWRIGHT_OT_add_key_handles,
    FACEWRIGHT_OT_click_pin,
)
