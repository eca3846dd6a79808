"""The Layers panel's settings. The layers themselves are NLA tracks, which these read and set."""

from contextlib import suppress
from typing import Any

import bpy
from bpy.props import FloatProperty, IntProperty, StringProperty
from bpy.types import Context, PropertyGroup

from ..core.errors import FacewrightError
from .properties import current_face
from .scene import layers

LONGEST_FADE = 10_000


def active_layer(context: Context) -> layers.Layer | None:
    face = current_face(context)
    return next((each for each in layers.list_layers(face) if each.active), None) if face else None


def _getter(field: str, otherwise: Any) -> Any:
    return lambda _: getattr(active_layer(bpy.context), field, otherwise)


def _setter(argument: str) -> Any:
    def set_value(_: Any, value: Any) -> None:
        face, layer = current_face(bpy.context), active_layer(bpy.context)
        if face and layer:
            with suppress(FacewrightError):  # a field cannot report; it keeps its value
                layers.change_layer(face, layer.name, **{argument: value})

    return set_value


def _fade(name: str) -> Any:
    return IntProperty(
        name=name,
        description=f"The frames {name.lower()} a drag over which it fades into the take",
        default=layers.DEFAULT_FADE,
        min=1,
        max=LONGEST_FADE,
        soft_max=100,
        options=set(),
    )


class FACEWRIGHT_PG_layers(PropertyGroup):
    fade_before: _fade("Before")
    fade_after: _fade("After")
    layer_name: StringProperty(
        name="Name",
        description="Rename the chosen layer",
        get=_getter("name", ""),
        set=_setter("new_name"),
    )
    strength: FloatProperty(
        name="Strength",
        description="How much of the layer shows",
        min=0,
        max=1,
        default=1,
        subtype="FACTOR",
        get=_getter("strength", 1.0),
        set=_setter("strength"),
        options=set(),
    )


CLASSES = (FACEWRIGHT_PG_layers,)
POINTERS = ((bpy.types.Scene, "facewright_layers", FACEWRIGHT_PG_layers),)
