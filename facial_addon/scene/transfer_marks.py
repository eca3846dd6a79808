"""What a transfer leaves on a mesh's shape keys: whose they are, and what it wrote in each."""

import json
from typing import Any

from bpy.types import Object

from .record import check_version

_MARK = "facewright_transfer"
_VERSION = 1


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
        part.data.shape_keys[_MARK] = {"version": _VERSION, "prints": {}, "sources": {}}
    mark = transfer_mark(part)
    mark["character"] = character
    return mark


def on_opposite_ends(other: Object, face: Object) -> bool:
    """Whether two meshes share key names only by a transfer. They often stand in one place."""
    theirs, own = transfer_mark(other), transfer_mark(face)
    if theirs is not None and own is not None:
        return bool(theirs["character"] != own["character"])
    if theirs is not None:
        return face.name in theirs["sources"]
    return own is not None and other.name in own["sources"]


def fix_poses(face: Object) -> dict[str, dict[str, float]]:
    """Return the sliders' values in each of the head's sculpted fixes, by its name."""
    poses: dict[str, dict[str, float]] = json.loads((transfer_mark(face) or {}).get("fixes", "{}"))
    return poses
