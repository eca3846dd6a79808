"""Changing modes and the selection inside an operator."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Object


def leave_mode() -> None:
    """Go to Object Mode, which also writes what was sculpted or edited to the mesh."""
    active = bpy.context.view_layer.objects.active
    if active and active.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
        # Undoing straight to a stroke would replay it on whatever is active by then.
        if not bpy.app.background:
            bpy.ops.ed.undo_push(message="Object Mode")


def leave_mesh_mode() -> None:
    """Leave Edit or Sculpt Mode, which hold changes that the mesh does not have yet."""
    if bpy.context.mode in {"EDIT_MESH", "SCULPT"}:
        leave_mode()


@contextmanager
def editing(data: Any) -> Iterator[None]:
    """Hold a mesh or an armature alone in Edit Mode, through an object that is sure to be seen."""
    context: Any = bpy.context
    objects = context.view_layer.objects
    active = objects.active
    mode: Any = active.mode if active else "OBJECT"
    if mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    selected = list(objects.selected)
    editor = bpy.data.objects.new("Facewright editing", data)
    try:
        for each in selected:  # or they would enter Edit Mode too
            each.select_set(False)
        context.scene.collection.objects.link(editor)
        objects.active = editor
        with context.temp_override(active_object=editor, object=editor):
            bpy.ops.object.mode_set(mode="EDIT")
            try:
                yield
            finally:
                bpy.ops.object.mode_set(mode="OBJECT")
    finally:
        bpy.data.objects.remove(editor)
        for each in selected:
            each.select_set(True)
        objects.active = active
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)


def activate(chosen: Object) -> None:
    """Make the object active, and the only one that is selected."""
    objects = bpy.context.view_layer.objects
    for each in filter(None, list(objects.selected)):
        each.select_set(False)
    chosen.select_set(True)
    objects.active = chosen
