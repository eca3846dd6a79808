"""A face's parts and their vertices' numbers in its rig, quickly enough for draw code."""

from collections.abc import Sequence
from typing import Any

from bpy.types import Object

from ...core.errors import FacewrightError
from .face_parts import face_parts, scene_of

_MAX_FACES = 16
_known: dict[int, tuple[list[Any], list[int]]] = {}  # a scene's outline, and the parts' places


def known_parts(face: Object) -> list[Object]:
    """Return `face_parts` as last found, unless meshes or keys have since come or gone."""
    meshes = _meshes(face)
    outline, places = _known.get(face.session_uid, (None, []))
    if outline == _outline(meshes):
        return [meshes[place] for place in places]
    parts = face_parts(face)
    remember_parts(parts)
    return parts


def remember_parts(parts: Sequence[Object]) -> None:
    meshes = _meshes(parts[0])
    if len(_known) >= _MAX_FACES:
        _known.clear()
    if parts[0] in meshes:
        _known[parts[0].session_uid] = _outline(meshes), [meshes.index(part) for part in parts]


def part_spans(face: Object) -> list[tuple[Object, int, int]]:
    """Return each part with the first of its vertices in the rig, and one past its last."""
    spans, start = [], 0
    for part in known_parts(face):
        spans.append((part, start, start + len(part.data.vertices)))
        start = spans[-1][2]
    return spans


def rig_vertex(face: Object, part: Object, vertex: int) -> int:
    """Return the number in the face's rig of a vertex of one of its parts."""
    for each, start, end in part_spans(face):
        if each == part:
            if not 0 <= vertex < end - start:
                raise FacewrightError(
                    f"'{part.name}' has no vertex {vertex}. Give 0 to {end - start - 1}."
                )
            return start + vertex
    raise FacewrightError(f"'{part.name}' is not a part of '{face.name}'. Pick the face itself.")


def part_vertex(face: Object, rig_vertex: int) -> tuple[Object, int]:
    """Return the part that has this vertex of the rig, and its number there."""
    for part, start, end in part_spans(face):
        if start <= rig_vertex < end:
            return part, int(rig_vertex - start)
    raise FacewrightError(f"'{face.name}' has no vertex {rig_vertex}. Pick the point again.")


def _meshes(face: Object) -> list[Object]:
    return [each for each in scene_of(face).objects if each.type == "MESH"]


def _outline(meshes: Sequence[Object]) -> list[Any]:
    return [
        (
            *(each.session_uid, each.name, len(each.modifiers), len(each.data.vertices)),
            each.data.shape_keys and len(each.data.shape_keys.key_blocks),
        )
        for each in meshes
    ]
