"""Lend Blender's exporters an empty scene, and come back to the user's as it was."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import bpy
from bpy.types import Scene

from ...core.errors import FacewrightError
from .export_sampling import temporary
from .fcurves import action_curves

_LAST_FRAME = 1_048_574  # Blender's own


def check_length(last_frame: float) -> None:
    if last_frame - 1 > _LAST_FRAME:
        raise FacewrightError("The take is longer than Blender's timeline. Export it in parts.")


def open_stage(cleanup: ExitStack, name: str, fps: float, last_frame: float) -> Scene:
    """Make a new scene the context's, which is the one that exporters write, until cleanup."""
    check_length(last_frame)
    stage = temporary(cleanup, bpy.data.scenes.new(name))
    stage.render.fps = math.ceil(fps)
    stage.render.fps_base = stage.render.fps / fps
    stage.frame_start, stage.frame_end = 0, math.ceil(last_frame - 1e-6)
    context: Any = bpy.context
    if window := context.window:
        cleanup.callback(setattr, window, "view_layer", window.view_layer)
        cleanup.callback(setattr, window, "scene", window.scene)
        window.scene = stage
    cleanup.enter_context(context.temp_override(scene=stage, view_layer=stage.view_layers[0]))
    return stage


@contextmanager
def unkeyed_changes_kept(scene: Scene) -> Iterator[None]:
    """Restore animated properties, which Blender sets from their keys on returning to a scene."""
    data = {each.data for each in scene.objects}
    owners: set[Any] = {
        *scene.objects,
        *data,
        *(getattr(each, "shape_keys", None) for each in data),
    }
    saved = []
    for owner in (owner for owner in owners if hasattr(owner, "animation_data")):
        for path in {curve.data_path for curve in action_curves(owner)}:
            with suppress(ValueError):  # a curve whose property is gone
                saved.append((owner, path, _value(owner, path)))
    try:
        yield
    finally:
        bpy.context.view_layer.update()
        for owner, path, value in saved:
            if _value(owner, path) != value:
                _assign(owner, path, value)
                owner.update_tag()
        bpy.context.view_layer.update()


def _value(owner: Any, path: str) -> Any:
    value = owner.path_resolve(path)
    return value if isinstance(value, int | float | str) else tuple(value)


def _assign(owner: Any, path: str, value: Any) -> None:
    if path.endswith('"]'):  # a custom property
        start = path.rindex('["')
        holder = owner.path_resolve(path[:start]) if start else owner
        holder[bpy.utils.unescape_identifier(path[start + 2 : -2])] = value
    elif not path.endswith("]"):
        parent, _, field = path.rpartition(".")
        setattr(owner.path_resolve(parent) if parent else owner, field, value)
