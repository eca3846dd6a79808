"""The Batch panel's takes and choices, in `scene.facewright_batch`."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, StringProperty
from bpy.types import Context, PropertyGroup

from .settings_properties import PATH_OPTIONS


def batch_options(context: Context) -> Any:
    return context.scene.facewright_batch


def absolute(text: str) -> Path:
    return Path(bpy.path.abspath(text)).expanduser().resolve()


def output_folder(context: Context) -> Path | None:
    """Return the chosen folder, or by default `batch` beside the saved file."""
    text = batch_options(context).out or "//batch"
    return absolute(text) if bpy.data.filepath or not text.startswith("//") else None


def chosen_take(context: Context) -> Any:
    options = batch_options(context)
    return options.takes[options.index] if 0 <= options.index < len(options.takes) else None


class FACEWRIGHT_PG_batch_take(PropertyGroup):
    """Its name is that of its deliveries."""

    path: StringProperty(
        name="File", description="Where the take is", subtype="FILE_PATH", options=PATH_OPTIONS
    )


class FACEWRIGHT_PG_batch(PropertyGroup):
    takes: CollectionProperty(type=FACEWRIGHT_PG_batch_take)
    index: IntProperty(
        name="Take", description="Click a take to see how it went, or to load it", options=set()
    )
    out: StringProperty(
        name="Output",
        description="The folder for the curves and the report; by default 'batch' beside this file",
        subtype="DIR_PATH",
        options=PATH_OPTIONS,
    )
    use_binding: BoolProperty(
        name="Use the Head's Binding",
        description="Solve every marker take with this head's binding and taught examples. "
        "Turn it off for other actors or marker sets, and each take is bound by itself",
        default=True,
        options=set(),
    )
    live_link: BoolProperty(
        name="Live Link CSV", description="Also deliver curves for Unreal", options=set()
    )
    workers: IntProperty(
        name="Workers",
        description="Processes on this machine; with 0, as many as pay",
        min=0,
        max=1024,
        soft_max=64,
        options=set(),
    )
    scheduler: StringProperty(
        name="Scheduler",
        description="The address of a Dask scheduler, like tcp://farm:8786",
        options=set(),
    )
