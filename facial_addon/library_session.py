"""The scene's library: its takes, those of its folder, and its clips.

What is costly to learn about a folder is kept until one of its files changes.
"""

from collections import ChainMap
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar, cast

import bpy
from bpy.types import Context

from ..core.motion.clips import Library
from ..core.motion.search import MotionIndex, index_steps
from ..core.progress import Steps
from ..formats.library_files import FileLibrary, open_library
from .library_properties import library_of, listed_clips
from .properties import current_face
from .scene.face_parts import scene_in
from .scene.library_takes import scene_takes

T = TypeVar("T")
_kept: dict[str, tuple[Hashable, Any]] = {}


def scene_library(context: Context) -> Library:
    """Return all the takes, and the clips of the scene's list. The scene's own takes win."""
    own = own_library(context)
    return Library(
        ChainMap(cast(Any, own.takes), cast(Any, folder_library(context).takes)), own.clips
    )


def own_library(context: Context) -> Library:
    takes = scene_takes(scene_in(context), current_face(context), library_of(context).use_layers)
    return Library(takes, listed_clips(context))


def folder_library(context: Context) -> FileLibrary:
    folder = library_of(context).folder
    return open_library(*([bpy.path.abspath(folder)] if folder else []))


def folder_index(folder: FileLibrary, names: Sequence[str]) -> Steps[MotionIndex]:
    key = folder.takes.stamps, tuple(names)
    return remembered("index", key, lambda: index_steps(folder.takes, names))


def remembered(kind: str, key: Hashable, make: Callable[[], Steps[T]]) -> Steps[T]:
    """Return the last thing of this kind that was made, if it was for the same key."""
    if kind not in _kept or _kept[kind][0] != key:
        _kept.pop(kind, None)  # an index can be too large to hold two
        _kept[kind] = key, (yield from make())
    return cast(T, _kept[kind][1])


def forget_folder() -> None:
    _kept.clear()
