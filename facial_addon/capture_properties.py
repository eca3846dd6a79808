"""The options for importing captured curves, in `scene.facewright_capture`."""

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    StringProperty,
)
from bpy.types import Context, PropertyGroup, UILayout

from .settings_properties import PATH_OPTIONS

_METHODS = [
    ("AUTO", "Automatic", "By name, or through geometry if few names match"),
    ("NAMES", "By Name", "Drive only the controls whose names match"),
    ("GEOMETRY", "Through Geometry", "Solve the controls that no name matches from their shapes"),
]


def capture_options(context: Context) -> Any:
    return context.scene.facewright_capture


class FACEWRIGHT_PG_capture_gain(PropertyGroup):
    gain: FloatProperty(
        name="Gain",
        description="Multiplies this channel on import",
        default=1,
        min=-100,
        max=100,
        soft_min=0,
        soft_max=3,
        options=set(),
    )


class FACEWRIGHT_PG_capture_name(PropertyGroup):
    """A channel or control in a list."""

    action_unit: StringProperty()


class FACEWRIGHT_PG_capture(PropertyGroup):
    mirror: BoolProperty(
        name="Mirror", description="Swap left and right, head and eyes too", options=set()
    )
    use_head: BoolProperty(
        name="Head Rotation", description="Key the head's rotation", default=True, options=set()
    )
    method: EnumProperty(name="Match", items=_METHODS, options=set())
    neutral_path: StringProperty(
        name="Neutral",
        description="A recording of the actor at rest, to subtract",
        subtype="FILE_PATH",
        options=PATH_OPTIONS,
    )
    neutral_frame: IntProperty(
        name="Neutral Frame",
        description="The sample to subtract, counted from 0 in the neutral recording or else in "
        "the capture. -1 chooses none",
        default=-1,
        min=-1,
        options=set(),
    )
    name_map_path: StringProperty(
        name="Name Map",
        description="A JSON file that sends channels to controls",
        subtype="FILE_PATH",
        options=PATH_OPTIONS,
    )
    gains: CollectionProperty(type=FACEWRIGHT_PG_capture_gain)

    # What the last import found.
    source_path: StringProperty()
    summary: StringProperty()
    preset: StringProperty()
    channels: CollectionProperty(type=FACEWRIGHT_PG_capture_name)
    unmatched_channels: CollectionProperty(type=FACEWRIGHT_PG_capture_name)
    unmatched_controls: CollectionProperty(type=FACEWRIGHT_PG_capture_name)


def draw_switches(layout: UILayout, context: Context) -> None:
    """Draw the options that need no file browser of their own."""
    layout.use_property_split, layout.use_property_decorate = True, False
    for name in ("method", "mirror", "neutral_frame", "use_head"):
        layout.prop(capture_options(context), name)


CLASSES = (FACEWRIGHT_PG_capture_gain, FACEWRIGHT_PG_capture_name, FACEWRIGHT_PG_capture)
POINTERS = ((bpy.types.Scene, "facewright_capture", FACEWRIGHT_PG_capture),)
