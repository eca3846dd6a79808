"""Set, reset, key and lock the face's sliders."""

import math
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.rig.places import GROUPS
from ..core.settings import did_you_mean
from ..facial_addon import slider_properties
from ..facial_addon.drag_properties import locked_controls, posed_face, set_locked
from ..facial_addon.scene.controls import control_names
from ..facial_addon.scene.layers import takes_layers
from ..facial_addon.scene.slider_edits import key_sliders, move_sliders
from ..facial_addon.scene.slider_list import SliderList, list_sliders, peek_sliders
from .base import FacewrightOperator, counted, need_face, redraw

_REGIONS = [("ALL", "All", ""), *((name.upper(), name.title(), "") for name in GROUPS)]


def face_sliders(context: Context, afresh: bool = False) -> tuple[Object, SliderList]:
    """Return the face that is being posed, and its sliders."""
    from ..facial_addon.scene.control_places import control_places

    face = posed_face(context) or need_face(context)
    sliders = None if afresh else peek_sliders(face)
    sliders = sliders or list_sliders(face, control_places(face, control_names(face)))
    slider_properties.show_sliders(context, sliders)
    return face, sliders


def _checked(name: str, face: Object, sliders: SliderList) -> str:
    if name not in sliders.places:
        raise FacewrightError(
            f"'{face.name}' has no slider '{name}'.{did_you_mean(name, sliders.names)}"
        )
    return name


class SlidersOperator(FacewrightOperator):
    """Acts on one slider, on those of a region, or on all."""

    needs = (need_face,)
    control: StringProperty(name="Slider", description="One slider alone", options={"SKIP_SAVE"})
    region: EnumProperty(name="Region", items=_REGIONS, options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        which = "all sliders" if properties.region == "ALL" else "this region's sliders"
        return cls.tooltip.format(f"'{properties.control}'" if properties.control else which)

    tooltip = "{}"

    def chosen(self, context: Context) -> tuple[Object, list[str]]:
        face, sliders = face_sliders(context)
        if self.control:
            return face, [_checked(self.control, face, sliders)]
        places = sliders.places
        names = [n for n in sliders.names if self.region in ("ALL", places[n].group.upper())]
        if not names:
            raise FacewrightError(f"'{face.name}' has no sliders in that region. Choose another.")
        return face, names


class FACEWRIGHT_OT_reset_sliders(SlidersOperator):
    """Put sliders back at rest"""

    bl_idname = "facewright.reset_sliders"
    bl_label = "Reset Sliders"
    tooltip = "Put {} back at rest"

    def run(self, context: Context) -> str:
        face, names = self.chosen(context)
        move_sliders(face, dict.fromkeys(names, 0.0))
        return f"Reset {counted(len(names), 'slider')}."


class FACEWRIGHT_OT_key_sliders(SlidersOperator):
    """Key sliders at this frame"""

    bl_idname = "facewright.key_sliders"
    bl_label = "Key Sliders"
    tooltip = "Key {} at this frame. On a take, what you changed goes on the edit layer"

    def run(self, context: Context) -> str:
        face, names = self.chosen(context)
        count = key_sliders(face, names)
        if not takes_layers(face):
            return f"Keyed {counted(count, 'slider')}."
        if not count:
            return "Nothing differs from the take, so nothing was keyed. Move a slider first."
        return f"Keyed {counted(count, 'slider')} on the edit layer."


class FACEWRIGHT_OT_lock_sliders(SlidersOperator):
    """Keep the drag tool from moving sliders, or free them again"""

    bl_idname = "facewright.lock_sliders"
    bl_label = "Lock Sliders"
    tooltip = "Keep the drag tool from moving {}, or let it again"
    lock: BoolProperty(name="Lock", default=True, options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        face, names = self.chosen(context)
        locked = locked_controls(face)
        for name in names:
            if (name in locked) != self.lock:
                set_locked(face, name, self.lock)
        return f"{'Locked' if self.lock else 'Unlocked'} {counted(len(names), 'slider')}."


class FACEWRIGHT_OT_set_slider(FacewrightOperator):
    """Set a slider on all parts of the face"""

    bl_idname = "facewright.set_slider"
    bl_label = "Set Slider"
    needs = (need_face,)
    control: StringProperty(name="Slider")
    value: FloatProperty(name="Value")

    def run(self, context: Context) -> str:
        face, sliders = face_sliders(context)
        low, high = sliders.limits(_checked(self.control, face, sliders))
        if math.isnan(self.value):
            raise FacewrightError(f"'{self.control}' needs a number from {low:g} to {high:g}.")
        value = min(max(self.value, low), high)
        move_sliders(face, {self.control: value})
        return f"Set '{self.control}' to {value:.3f}."


class FACEWRIGHT_OT_refresh_sliders(FacewrightOperator):
    """List the face's sliders and find their regions again, as after sculpting its shapes"""

    bl_idname = "facewright.refresh_sliders"
    bl_label = "Refresh Sliders"
    bl_options: set[Any] = set()
    needs = (need_face,)
    quietly: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})  # the panel's own request

    def run(self, context: Context) -> str:
        return f"Listed {counted(len(face_sliders(context, not self.quietly)[1].names), 'slider')}."

    def succeed(self, context: Context, message: str) -> set[str]:
        if not self.quietly:
            return super().succeed(context, message)
        redraw(context)
        return {"FINISHED"}


CLASSES = (
    slider_properties.FACEWRIGHT_PG_slider,
    slider_properties.FACEWRIGHT_PG_sliders,
    FACEWRIGHT_OT_reset_sliders,
    FACEWRIGHT_OT_key_sliders,
    FACEWRIGHT_OT_lock_sliders,
    FACEWRIGHT_OT_set_slider,
    FACEWRIGHT_OT_refresh_sliders,
)
POINTERS = ((bpy.types.Scene, "facewright_sliders", slider_properties.FACEWRIGHT_PG_sliders),)
