"""The wrinkle settings of a head. Their values live in its nodes, which need no add-on."""

from dataclasses import fields
from typing import Any

from bpy.props import FloatProperty, IntProperty
from bpy.types import Context, Object, PropertyGroup

from ..core.deform.wrinkles.settings import MaskSettings
from ..core.errors import FacewrightError
from .scene.scans import scan_head
from .scene.wrinkle_material import STRENGTHS, wired
from .scene.wrinkle_record import head_of_cage, masks_modifier, setting_socket


def wrinkle_head(context: Context) -> Object | None:
    """Return the head being worked on, also while its cage or a dense scan is active."""

    active = context.view_layer.objects.active
    if active and masks_modifier(active):
        return active
    head = head_of_cage(active) or scan_head(context)
    if head == active:  # such as a dense sculpt, selected along with its head
        return next(filter(masks_modifier, context.view_layer.objects.selected), head)
    return head


def _mask_property(entry: Any) -> Any:
    name, kind = entry.name, type(entry.default)

    def read(group: Any) -> Any:
        try:
            if masks_modifier(group.id_data):
                return kind(setting_socket(group.id_data, name).default_value)
        except FacewrightError:  # the node was deleted, which any operator reports
            pass
        return entry.default

    def write(group: Any, value: float) -> None:
        if masks_modifier(group.id_data):
            setting_socket(group.id_data, name).default_value = value

    return (IntProperty if kind is int else FloatProperty)(
        name=name.title(),
        description=entry.metadata["description"],
        default=entry.default,
        min=entry.metadata["low"],
        max=entry.metadata["high"],
        options=set(),
        get=read,
        set=write,
    )


def _strength_property(name: str) -> Any:
    def read(group: Any) -> float:
        return next((node.inputs[name].default_value for node in wired(group.id_data)), 1.0)

    def write(group: Any, value: float) -> None:
        for node in wired(group.id_data):
            node.inputs[name].default_value = value

    limits: Any = {"default": 1.0, "min": 0.0, "max": 10.0, "soft_max": 2.0, "options": set()}
    description = f"Strength of the {name.lower()} map"
    return FloatProperty(name=name, description=description, get=read, set=write, **limits)


class FACEWRIGHT_PG_wrinkles(PropertyGroup):
    pass


FACEWRIGHT_PG_wrinkles.__annotations__ = {
    **{entry.name: _mask_property(entry) for entry in fields(MaskSettings)},
    **{name.lower(): _strength_property(name) for name in STRENGTHS},
}
