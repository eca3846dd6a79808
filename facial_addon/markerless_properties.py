"""The choices of the Bare Skin panel, in `scene.facewright_markerless`."""

from typing import Any

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty
from bpy.types import Context, PropertyGroup

from ..core.errors import FacewrightError
from .camera_properties import path_property
from .scene.face_parts import scene_in

_FOOTAGE = "A movie, or the first image of a sequence"


class FACEWRIGHT_PG_markerless(PropertyGroup):
    left: path_property("Left", f"The calibration's first camera. {_FOOTAGE}")
    right: path_property("Right", f"The calibration's second camera. {_FOOTAGE}")
    cameras: path_property("Cameras", "What calibration wrote")
    neutral_frame: IntProperty(
        name="Neutral Frame",
        description="A frame of the footage, from 0, with the face at rest and the eyes open. "
        "-1 takes the first that shows a face",
        default=-1,
        min=-1,
        options=set(),
    )
    use_head: BoolProperty(
        name="Fit the Scene's Head",
        description="Register the scene's head, which is best if it is the actor's. Otherwise "
        "the sample head stands in",
        options=set(),
    )
    rate: FloatProperty(
        name="Image Rate", description="Of images", default=30, min=1, max=1000, options=set()
    )
    constraints: path_property(
        "Constraints",
        "A table of pixels that markers must pass. Tracks in the Movie Clip Editor that are "
        "named after a marker, such as Skin042, count too",
    )
    overlay: path_property("Overlay Film", "Where to write a film for checking, such as skin.mp4")


def markerless_of(context: Context) -> Any:
    return scene_in(context).facewright_markerless  # type: ignore[attr-defined]


def stereo_footage(context: Context) -> tuple[tuple[str, str], str]:
    """Return the two clips and their camera file."""
    options = markerless_of(context)
    for name, what in (("left", "Left clip"), ("right", "Right clip"), ("cameras", "Cameras file")):
        if not getattr(options, name):
            raise FacewrightError(f"Depth needs two calibrated cameras. Choose the {what}.")
    left, right, cameras = map(bpy.path.abspath, (options.left, options.right, options.cameras))
    return (left, right), cameras
