"""The scene's library: its takes, those of its folder, and its clips."""

from collections import ChainMap
from typing import Any, cast

import bpy
from bpy.types import Context

from ..core.motion.clips import Library
from ..formats.library_files import FileLibrary, open_library
from .library_properties import library_of, listed_clips
from .properties import current_face
from .scene.face_parts import scene_in
from .scene.library_takes import scene_takes


def scene_library(context: Context) -> Library:
    """Return all the takes, and the clips of the scene's list. The scene's own takes win."""
    return Library(
        joined(own_library(context), folder_library(context)).takes, listed_clips(context)
    )


def own_library(context: Context) -> Library:
    takes = scene_takes(scene_in(context), current_face(context), library_of(context).use_layers)
    return Library(takes, listed_clips(context))


def folder_library(context: Context) -> FileLibrary:
    folder = library_of(context).folder
    return open_library(*([bpy.path.abspath(folder)] if folder else []))


def joined(own: Library, other: Library) -> Library:
    takes = ChainMap(cast(Any, own.takes), cast(Any, other.takes))
    return Library(takes, tuple(dict.fromkeys(own.clips + other.clips)))
