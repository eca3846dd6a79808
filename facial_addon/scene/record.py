"""Where our ID properties on a face or a scene are."""

from typing import Any

import bpy
from bpy.types import ID

from ...core.errors import FacewrightError

VERSION = 1
_RECORD = "facewright_data"


def stored_record(owner: ID, create: bool = True) -> Any:
    """Return the property group that holds our data on a face or a scene."""
    holder = _holder(owner, create)
    if holder.get(_RECORD) is None:
        if not create:
            return {}
        holder[_RECORD] = {"version": VERSION}
    check_version(holder[_RECORD], VERSION, owner)
    return holder[_RECORD]


def record_section(owner: ID, key: str, version: int, new: dict[str, Any] | None = None) -> Any:
    """Return a part of the record that has its own version. If absent: None, or made of `new`."""
    record = stored_record(owner, create=new is not None)
    if key not in record:
        if new is None:
            return None
        record[key] = {"version": version, **new}
    check_version(record[key], version, owner)
    return record[key]


def check_version(record: Any, known: int, owner: ID) -> None:
    if record["version"] > known:
        raise FacewrightError(
            f"'{owner.name}' was saved by a newer Facewright. Update the add-on to work on it."
        )


def _holder(owner: Any, create: bool) -> Any:
    """A library's object is read afresh with every file load, so the scene keeps its record."""
    if not isinstance(owner, bpy.types.Object) or not (owner.library or owner.override_library):
        return owner
    # By name, which an override shares: a pointer would keep a deleted character in the file.
    source = owner.override_library.reference if owner.override_library else owner
    record = stored_record(bpy.context.scene, create)  # type: ignore[arg-type]
    entries = record.get("linked", {})
    for entry in entries.values():
        if entry["object"] == owner.name and entry["source"] == source.name:
            return entry
    if not create:
        return owner  # what its library has, if anything
    if "linked" not in record:
        record["linked"] = {}
    number = str(len(record["linked"]))
    record["linked"][number] = {"object": owner.name, "source": source.name}
    entry = record["linked"][number]
    if owner.get(_RECORD) is not None:
        entry[_RECORD] = owner[_RECORD].to_dict()
    return entry
