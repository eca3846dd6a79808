"""Choices about creatures, in `scene.facewright_creature`. The pairs are on the creature."""

from typing import Any

from bpy.props import PointerProperty, StringProperty
from bpy.types import Context, Object, PropertyGroup

from .settings_properties import PATH_OPTIONS


def creature_options(context: Context) -> Any:
    return context.scene.facewright_creature


class FACEWRIGHT_PG_creature_options(PropertyGroup):
    creature: PointerProperty(
        type=Object,
        name="Creature",
        description="Any rig: an armature, a mesh with shape keys, or the parent of its controls",
    )
    actor: PointerProperty(
        type=Object,
        name="Actor",
        description="The face that plays the take",
        poll=lambda _, candidate: candidate.type == "MESH",
    )
    curves_path: StringProperty(
        name="Curves",
        description="Captured curves to use in place of a face. They start at the first frame",
        subtype="FILE_PATH",
        options=PATH_OPTIONS,
    )
