"""The dotted footage, and the sample under review, in `scene.facewright_dots`."""

from typing import Any

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, PropertyGroup

from ..core.errors import FacewrightError
from ..core.vision.dots.settings import DotSettings
from .scene.dots_record import tracks_info
from .scene.face_parts import scene_in
from .settings_properties import PATH_OPTIONS, pointer_to, property_groups

_SETTINGS = property_groups(DotSettings())
_FOOTAGE = "A movie, or any image of a sequence"


def _search_markers(_: Any, context: Context, __: str) -> list[str]:
    info = tracks_info(scene_in(context))
    return list(info["names"]) if info else []


def _show(_: Any, context: Context) -> None:
    show = bpy.ops.facewright.show_dots  # type: ignore[attr-defined]
    if show.poll():
        show()


class FACEWRIGHT_PG_dots(PropertyGroup):
    left: StringProperty(
        name="Left", description=_FOOTAGE, subtype="FILE_PATH", options=PATH_OPTIONS
    )
    right: StringProperty(
        name="Right",
        description=f"{_FOOTAGE}. Empty for one camera",
        subtype="FILE_PATH",
        options=PATH_OPTIONS,
    )
    cameras: StringProperty(
        name="Cameras",
        description="The calibration, needed to train",
        subtype="FILE_PATH",
        options=PATH_OPTIONS,
    )
    rate: FloatProperty(name="Image Rate", description="Of images", default=30, min=1, max=1000)
    use_head: BoolProperty(
        name="Fit the Scene's Head",
        description="The scene's head is the actor's. Otherwise the sample head stands in",
    )
    settings: pointer_to(_SETTINGS[-1])
    frame: IntProperty(name="Frame", description="Of the footage, from 0", min=0, update=_show)
    marker: StringProperty(
        name="Marker",
        description="The marker to check or correct",
        search=_search_markers,
        update=_show,
    )


def dots_of(context: Context) -> Any:
    return scene_in(context).facewright_dots  # type: ignore[attr-defined]


def footage_of(context: Context) -> list[str]:
    options = dots_of(context)
    if paths := [bpy.path.abspath(path) for path in (options.left, options.right) if path]:
        return paths
    raise FacewrightError("There is no footage. Choose the Left clip.")


GROUPS = (*_SETTINGS, FACEWRIGHT_PG_dots)
