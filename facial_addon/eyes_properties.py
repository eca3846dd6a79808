"""The choices of the Eyes panel, in `scene.facewright_eyes`."""

from typing import Any

import bpy
from bpy.props import IntProperty
from bpy.types import Context, PropertyGroup

from ..core.errors import FacewrightError
from .camera_properties import path_property
from .scene.face_parts import scene_in
from .scene.footage_record import tracked_footage

_FOOTAGE = "A movie, or any image of a sequence"


class FACEWRIGHT_PG_eyes(PropertyGroup):
    left: path_property("Left", f"{_FOOTAGE}. Empty for the footage that the take was tracked from")
    right: path_property("Right", f"{_FOOTAGE}. Empty for one camera")
    cameras: path_property("Cameras", "What calibration wrote. One camera can do without")
    ahead: IntProperty(
        name="Looks Ahead",
        description="A frame of the footage, from 0, in which the actor looks straight ahead. "
        "With -1, the head's shape decides",
        default=-1,
        min=-1,
        options=set(),
    )
    overlay: path_property("Overlay Film", "Where to write a film for checking, such as eyes.mp4")


def eyes_of(context: Context) -> Any:
    return scene_in(context).facewright_eyes  # type: ignore[attr-defined]


def eye_footage(context: Context) -> tuple[tuple[str, ...], str]:
    """Return the panel's footage and camera file, or else the take's."""
    options = eyes_of(context)
    if sources := tuple(bpy.path.abspath(path) for path in (options.left, options.right) if path):
        return sources, options.cameras and bpy.path.abspath(options.cameras)
    if tracked := tracked_footage(scene_in(context)):
        return tracked.sources, tracked.cameras
    raise FacewrightError("There is no footage. Track the face first, or choose the Left clip.")
