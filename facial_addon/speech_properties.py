"""The settings of lip sync, in `scene.facewright_speech`, and what a phone's marker remembers."""

from typing import Any

from bpy.props import FloatProperty, IntProperty, StringProperty
from bpy.types import Context, PropertyGroup

from ..core.speech.settings import LipSyncSettings
from .settings_properties import property_groups, setting_values

GROUPS = property_groups(LipSyncSettings())


class FACEWRIGHT_PG_phone(PropertyGroup):
    line: StringProperty(description="The key of the line that the marker belongs to")
    time: FloatProperty(description="Seconds from the line's start to the phone's")
    frame: IntProperty(description="Where the marker was put")


def options_of(context: Context) -> Any:
    return context.scene.facewright_speech


def lip_sync_settings(context: Context) -> LipSyncSettings:
    return LipSyncSettings.from_mapping(setting_values(options_of(context)))
