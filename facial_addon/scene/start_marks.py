"""The arrow on the floor that says where a performer starts, and which way they face."""

from typing import Any

import bpy
from bpy.types import Object, Scene

MARK = "facewright_start_mark"
_ARROW = ((0, 0), (0, -0.4), (-0.08, -0.28), (0.08, -0.28), (-0.12, 0), (0.12, 0))
_ARROW_EDGES = ((0, 1), (1, 2), (1, 3), (4, 5))


def mark_of(armature: Object) -> Object | None:
    """Return the armature's start mark, unless it has been deleted."""
    mark: Any = armature.get(MARK)
    return mark if isinstance(mark, Object) and mark.users_scene else None


def add_mark(scene: Scene, armature: Object, x: float, y: float, turn: float, size: float) -> None:
    arrow = bpy.data.meshes.new("Start Mark")
    arrow.from_pydata([(a * size, b * size, 0) for a, b in _ARROW], _ARROW_EDGES, [])
    mark = bpy.data.objects.new(f"{armature.name} Mark", arrow)
    mark.location, mark.rotation_euler = (x, y, 0), (0, 0, turn)
    mark.show_name = mark.show_in_front = mark.hide_render = True
    scene.collection.objects.link(mark)
    armature[MARK] = mark
