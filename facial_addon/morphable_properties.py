"""Choices about morphable models, in `scene.facewright_morphable`."""

from typing import Any

from bpy.props import FloatProperty
from bpy.types import Context, PropertyGroup

from ..core.transfer.morphable_settings import MorphableSettings, MorphFitSettings
from .settings_properties import pointer_to, property_groups

SETTINGS_GROUPS = (*property_groups(MorphableSettings()), *property_groups(MorphFitSettings()))


def morphable_options(context: Context) -> Any:
    return context.scene.facewright_morphable


class FACEWRIGHT_PG_morphable_options(PropertyGroup):
    build: pointer_to(SETTINGS_GROUPS[0])
    fit: pointer_to(SETTINGS_GROUPS[1])
    lens: FloatProperty(
        name="Known Lens",
        description="The picture's focal length in 35 mm terms. 0 solves for it",
        min=0,
        max=2000,
    )
