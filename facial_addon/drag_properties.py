"""The drag tool's options, in `scene.facewright_drag`, and each face's locked and moved sliders."""

from collections.abc import Iterable
from typing import Any

from bpy.props import BoolProperty
from bpy.types import Context, Object, PropertyGroup

from .scene.record import check_version, stored_record

VERSION = 1
TOOL = "facewright.drag_tool"
REGIONS = ("brows", "eyes", "nose", "cheeks", "mouth", "jaw", "tongue")


def drag_options(context: Context) -> Any:
    return context.scene.facewright_drag


def locked_controls(face: Object) -> set[str]:
    """Return the controls that a drag must leave alone."""
    return _names(face, "locked")


def set_locked(face: Object, name: str, on: bool) -> None:
    locked = locked_controls(face)
    _store_names(face, "locked", locked | {name} if on else locked - {name})


def moved_controls(face: Object) -> set[str]:
    """Return the controls that the last drag changed."""
    return _names(face, "moved")


def set_moved(face: Object, names: Iterable[str]) -> None:
    _store_names(face, "moved", names)


def _names(face: Object, kind: str) -> set[str]:
    record = stored_record(face, create=False).get("drag")
    if record is None:
        return set()
    check_version(record, VERSION, face)
    return set(record.get(kind, ()))


def _store_names(face: Object, kind: str, names: Iterable[str]) -> None:
    record = stored_record(face)
    if "drag" not in record:
        record["drag"] = {"version": VERSION}
    check_version(record["drag"], VERSION, face)
    record["drag"][kind] = sorted(names)


class FACEWRIGHT_PG_drag(PropertyGroup):
    symmetry: BoolProperty(name="Symmetry")


CLASSES = (FACEWRIGHT_PG_drag,)
