"""Blender properties made from the solver's settings dataclasses, and back."""

from dataclasses import fields
from typing import Any

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, PointerProperty
from bpy.types import PropertyGroup

from ..core.settings import Settings

# From Blender 4.5 a path that starts with // is flagged unless its property allows that.
PATH_OPTIONS: Any = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()


def property_groups(defaults: Settings) -> list[type[PropertyGroup]]:
    """Return the groups to register in order; the last mirrors `defaults`.

    Lists of names get no property: the panel has its own way to choose markers and controls.
    """
    groups: list[type[PropertyGroup]] = []
    properties: dict[str, Any] = {}
    for entry in fields(defaults):
        default = getattr(defaults, entry.name)
        if isinstance(default, Settings):
            groups += property_groups(default)
            properties[entry.name] = pointer_to(groups[-1])
        elif not isinstance(default, tuple):
            properties[entry.name] = _property(entry.name, default, entry.metadata)
    name = f"FACEWRIGHT_PG_{type(defaults).__name__}"
    return [*groups, type(name, (PropertyGroup,), {"__annotations__": properties})]


def pointer_to(group: type[PropertyGroup]) -> Any:
    return PointerProperty(type=group)


def setting_values(group: Any) -> dict[str, Any]:
    """Return the group's values as nested tables, for `Settings.from_mapping`."""
    values = {}
    for name in type(group).__annotations__:
        value = getattr(group, name)
        if isinstance(value, PropertyGroup):
            value = setting_values(value)
        elif isinstance(value, float):
            value = float(f"{value:.6g}")  # single precision could step just past a limit
        values[name] = value
    return values


def as_typed(value: float) -> float:
    """Return a float property without the noise of single precision: 59.94, not 59.939999."""
    return float(f"{value:.7g}")


def _property(name: str, default: Any, metadata: Any) -> Any:
    common = {
        "name": name.replace("_", " ").title(),
        "description": metadata["description"],
        "default": default,
        "options": set(),
    }
    if isinstance(default, bool):
        return BoolProperty(**common)
    kind = IntProperty if isinstance(default, int) else FloatProperty
    return kind(**common, min=metadata["low"], max=metadata["high"])
