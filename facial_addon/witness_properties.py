"""The choices of the Witness Cameras and Props panels, in `scene.facewright_witness`."""

from typing import Any

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    StringProperty,
)
from bpy.types import Context, PropertyGroup

from ..core.vision.props.settings import ColorRange, PropSettings
from .camera_properties import path_property
from .settings_properties import pointer_to, property_groups

_COLOR, _SETTINGS = property_groups(ColorRange()), property_groups(PropSettings())


def witness_of(context: Context) -> Any:
    return context.scene.facewright_witness


def active(items: Any, index: int) -> Any:
    """Return a list's highlighted item, or None if it is empty."""
    return items[min(max(index, 0), len(items) - 1)] if len(items) else None


def click_of(camera: Any, point: Any) -> Any:
    return camera.clicks.get(str(point.number))


class FACEWRIGHT_PG_set_click(PropertyGroup):
    """Named by its point's number, which outlasts renaming."""

    pixel: FloatVectorProperty(
        name="Pixel", description="From the top left", size=2, step=10, options=set()
    )


class FACEWRIGHT_PG_set_point(PropertyGroup):
    number: IntProperty(options={"HIDDEN"})
    position: FloatVectorProperty(
        name="Position (m)",
        description="Where the point is on the set, in meters, with Z up",
        precision=3,
        options=set(),
    )


class FACEWRIGHT_PG_witness_camera(PropertyGroup):
    path: path_property("Footage", "A movie, one image of a sequence, a folder or a pattern")
    frame: IntProperty(
        name="Frame", description="Of the footage, from 0, to click in", min=0, options=set()
    )
    rate: FloatProperty(
        name="Image Rate",
        description="The frames a second of an image sequence; a movie has its own",
        default=30,
        min=0.1,
        options=set(),
    )
    focal: FloatProperty(
        name="Focal Length",
        description="In pixels, if it is known; 0 finds it from the points",
        min=0,
        options=set(),
    )
    clap: IntProperty(
        name="Clap Frame",
        description="The footage's frame of the clap, from 0; -1 finds it in the sound",
        default=-1,
        min=-1,
        options=set(),
    )
    clicks: CollectionProperty(type=FACEWRIGHT_PG_set_click)


class FACEWRIGHT_PG_witness(PropertyGroup):
    cameras: CollectionProperty(type=FACEWRIGHT_PG_witness_camera)
    camera_index: IntProperty(
        name="Camera", description="The camera that points are clicked in", options=set()
    )
    points: CollectionProperty(type=FACEWRIGHT_PG_set_point)
    point_index: IntProperty(
        name="Point", description="The known point to edit, or to click next", options=set()
    )
    sync: EnumProperty(
        name="Sync By",
        items=[
            ("AUTO", "Automatic", "Timecode, or else a clap, or else the prop's motion"),
            ("TIMECODE", "Timecode", "Each movie's start timecode"),
            ("CLAP", "Clap", "A clap in each camera's sound, or at its Clap Frame"),
            ("MOTION", "Motion", "The prop's own, if the cameras started within two seconds"),
        ],
        options=set(),
    )
    summary: StringProperty()  # of the last calibration, a line for each camera
    notes: StringProperty()  # its warnings, one a line

    prop_name: StringProperty(
        name="Name",
        description="Tracking again under one name keys the same object",
        default="Prop",
    )
    color: pointer_to(_COLOR[-1])
    settings: pointer_to(_SETTINGS[-1])
    picked_camera: StringProperty()  # where the eyedropper was used
    picked_footage: StringProperty()  # so that another take does not inherit the place
    picked_frame: IntProperty()
    picked_pixel: FloatVectorProperty(size=2)
    physics: BoolProperty(
        name="Ball Physics",
        description="Bridge gaps as a flying ball, with the fit from Ball Flight",
        options=set(),
    )
    overlay: BoolProperty(
        name="Overlay Film",
        description="Write a film of all cameras with the track, beside the first one's footage",
        options=set(),
    )
    prop_summary: StringProperty()
    prop_notes: StringProperty()


CLASSES = (
    *_COLOR,
    *_SETTINGS,
    FACEWRIGHT_PG_set_click,
    FACEWRIGHT_PG_set_point,
    FACEWRIGHT_PG_witness_camera,
    FACEWRIGHT_PG_witness,
)
