"""What a transfer leaves on a head, read cheaply: its keys' owner, fixes, landmarks, checker."""

import json
from collections.abc import Iterable
from typing import Any

from bpy.types import Object

from .record import check_version

_MARK = "facewright_transfer"
_VERSION = 1
LANDMARK, LANDMARK_VERSION = "facewright_landmark", 1
CHECKER = "facewright_checker"


def transfer_mark(part: Object) -> Any:
    """Return the mark of a mesh that a transfer gave shape keys, or None."""
    key = part.data.shape_keys if part.type == "MESH" else None
    mark = key.get(_MARK) if key else None
    if mark is not None:
        check_version(mark, _VERSION, part)
    return mark


def ensure_mark(part: Object, character: str) -> Any:
    """Return the mark of a mesh with shape keys, as one of this character's parts."""
    if transfer_mark(part) is None:
        key: Any = part.data.shape_keys
        key[_MARK] = {"version": _VERSION, "prints": {}}
    mark = transfer_mark(part)
    mark["character"] = character
    return mark


def note_source(face: Object, source_parts: Iterable[Object]) -> None:
    """Remember the source's meshes by their vertex counts, which outlast their names."""
    mark = transfer_mark(face)
    sizes = {*mark.get("source_sizes", ()), *(len(part.data.vertices) for part in source_parts)}
    if sizes:
        mark["source_sizes"] = sorted(sizes)


def on_opposite_ends(other: Object, face: Object) -> bool:
    """Whether two meshes share key names only by a transfer. They often stand in one place."""
    theirs, own = transfer_mark(other), transfer_mark(face)
    if theirs is not None and own is not None:
        return bool(theirs["character"] != own["character"])
    if own is None or other.data.shape_keys is None:
        return theirs is not None
    return len(other.data.vertices) in list(own.get("source_sizes", ()))


def fix_poses(face: Object) -> dict[str, dict[str, float]]:
    """Return the sliders' values in each of the head's sculpted fixes, by its name."""
    poses: dict[str, dict[str, float]] = json.loads((transfer_mark(face) or {}).get("fixes", "{}"))
    return poses


def landmarks_of(head: Object) -> dict[str, Object]:
    """Return the head's landmark empties by landmark name, which renaming them does not change."""
    found: dict[str, Object] = {}
    for child in head.children:
        if (record := child.get(LANDMARK)) is not None and child.users_collection:
            check_version(record, LANDMARK_VERSION, child)
            found.setdefault(record["name"], child)
    return found


def was_moved(landmark: Object) -> bool:
    """Whether the user has moved it since we last placed it."""
    return landmark.location[:] != tuple(landmark[LANDMARK]["location"])


def is_corrected(landmark: Object) -> bool:
    return bool(landmark[LANDMARK]["by_user"]) or was_moved(landmark)


def checker_modifiers(mesh: Object) -> list[Any]:
    groups = ((each, getattr(each, "node_group", None)) for each in mesh.modifiers)
    return [each for each, group in groups if group and group.get(CHECKER)]
