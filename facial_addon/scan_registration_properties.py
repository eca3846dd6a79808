"""Choices about registering scans, in `scene.facewright_register`."""

from typing import Any

from bpy.props import BoolProperty, IntProperty, StringProperty
from bpy.types import Context, PropertyGroup

from ..core.deform.registration.settings import RegisterSettings
from .settings_properties import pointer_to, property_groups

SETTINGS_GROUPS = property_groups(RegisterSettings())


def register_options(context: Context) -> Any:
    return context.scene.facewright_register


class FACEWRIGHT_PG_register_options(PropertyGroup):
    settings: pointer_to(SETTINGS_GROUPS[-1])
    mask: StringProperty(
        name="Protect",
        description="A vertex group that only rides along, such as the scalp under hair",
    )
    use_markers: BoolProperty(
        name="Markers as Landmarks",
        description="Guide one scan by the frame of the bound take that shows its expression",
    )
    marker_frame: IntProperty(name="Take Frame", description="Counted from 0", min=0)
