"""Keep the rigs that were read last, for as long as their faces stay the same."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import bpy
from bpy.types import Object

from ...core.rig.face_rig import FaceRig
from .face_parts import check_face, face_parts, update_transforms
from .rig_fingerprint import Fingerprint, fingerprint
from .rig_inspection import Reading, inspect_rig
from .surface_parts import remember_parts

_MAX_RIGS = 4
_MAX_BYTES = 2**30  # of deltas; the latest rig is kept whatever its size
_Made = TypeVar("_Made")


@dataclass
class _Entry:
    fingerprint: Fingerprint
    reading: Reading
    derived: dict[Hashable, Any] = field(default_factory=dict)


# By `session_uid`, which undo keeps and loading a file does not. The latest used comes last.
_entries: dict[int, _Entry] = {}


def cached_rig(face: Object) -> FaceRig:
    """Return what `read_rig` would, quickly if the rig is unchanged. Its arrays are read-only."""
    return cached_reading(face).rig


def cached_reading(face: Object) -> Reading:
    """Return what `inspect_rig` would, quickly if the rig is unchanged."""
    return _current(face).reading


def derived(face: Object, key: Hashable, make: Callable[[], _Made]) -> _Made:
    """Return `make()`, which is kept as long as the rig that `cached_rig` last gave for the face.

    It does not check the rig again, so call `cached_rig` first. Keep no Blender data in it.
    """
    made = (_entries.get(face.session_uid) or _current(face)).derived
    if key not in made:
        made[key] = make()
    return cast(_Made, made[key])


def forget_rig(face: Object) -> None:
    _entries.pop(face.session_uid, None)


def _current(face: Object) -> _Entry:
    entry = _entries.pop(face.session_uid, None)
    update_transforms(face)
    check_face(face)
    parts = face_parts(face)
    remember_parts(parts)
    for part in parts:
        if part.mode == "EDIT":
            part.update_from_editmode()
    now = fingerprint(parts)
    if entry is None or not entry.fingerprint.matches(now):
        entry = None  # free its arrays before reading new ones
        entry = _Entry(now, inspect_rig(face))
        rig = entry.reading.rig
        rig.deltas.flags.writeable = rig.neutral.positions.flags.writeable = False
    _entries[face.session_uid] = entry
    _trim()
    return entry


def _trim() -> None:
    for gone in _entries.keys() - {each.session_uid for each in bpy.data.objects}:
        del _entries[gone]
    while len(_entries) > _MAX_RIGS or (
        len(_entries) > 1
        and sum(each.reading.rig.deltas.nbytes for each in _entries.values()) > _MAX_BYTES
    ):
        del _entries[next(iter(_entries))]
