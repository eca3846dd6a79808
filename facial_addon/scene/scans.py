"""A head's scans, kept in the .blend.

Each scan is a hidden mesh of loose vertices that holds its offsets from the neutral. Blender
shares a mesh's arrays between undo steps and evaluates nothing of a mesh that no object uses.
Such a mesh is never edited, so copies of the head can share it. The neutral of the time is kept
too, so that the scans follow when the head's rotation or scale is applied.
"""

import uuid
from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object

from ...core.arrays import Floats
from ...core.deform.scan_checks import check_positions
from ...core.deform.scan_set import ScanSet
from ...core.errors import FacewrightError
from ...core.geometry.mesh import Mesh
from ...core.geometry.rigid import fit_similarity
from .bulk import group_weights, mesh_positions
from .face_parts import find_face, has_shapes, rig_to_world, scene_in, update_transforms
from .part_meshes import read_neutral
from .record import record_section, stored_record

VERSION = 1
RAW_SCAN = "facewright_raw_scan"  # marks an object that a folder had in another topology


def scan_head(context: Context) -> Object | None:
    """Return the neutral being worked on.

    That is the panel's choice, or else a mesh with scans, the active mesh, or the rigged head.
    """
    scene = scene_in(context)
    options = getattr(scene, "facewright_scans", None)
    if options and options.head and scene.objects.get(options.head.name) == options.head:
        chosen: Object = options.head
        return chosen
    active = context.view_layer.objects.active
    meshes = [each for each in (active, *scene.objects) if each and each.type == "MESH"]
    if scanned := next(filter(_has_scans, meshes), None):
        return scanned
    if active and active.type == "MESH":
        return active
    return find_face(scene) if any(map(has_shapes, meshes)) else None


def scan_names(head: Object) -> tuple[str, ...]:
    return tuple(entry["name"] for entry in _entries(head))


def scans_token(head: Object) -> str:
    """Return text that changes whenever a scan is added, replaced, renamed or removed."""
    return ",".join(f"{entry['name']}:{entry['serial']}" for entry in _entries(head))


def read_head(head: Object) -> Mesh:
    """Return the head's own mesh at rest, in rig space."""
    if head.type != "MESH" or not len(head.data.vertices):
        raise FacewrightError(f"'{head.name}' is not a mesh with vertices. Choose the neutral.")
    if head.mode == "EDIT":
        head.update_from_editmode()
    update_transforms(head)
    return read_neutral([head], [local_to_rig(head)])


def local_to_rig(head: Object) -> Floats:
    """Return the matrix (4, 4) from the head's own coordinates to rig space: only a scale."""
    scale = np.array(head.matrix_world.decompose()[2]) / np.linalg.norm(rig_to_world(head)[:3, 0])
    return np.diag([*scale, 1.0])


def read_scan_set(head: Object, names: Iterable[str] | None = None) -> ScanSet:
    """Return the head's scans, or those named, stabilized and in rig space."""
    neutral = read_head(head)
    entries = _entries(head) if names is None else [scan_entry(head, name) for name in names]
    positions = np.empty((len(entries), len(neutral.positions), 3), np.float32)
    if entries:
        to_present = _stored_to_present(head, neutral)
        for row, entry in zip(positions, entries, strict=True):
            row[:] = neutral.positions + _unpack(head, entry.get("offsets")) @ to_present
    return ScanSet(neutral, tuple(entry["name"] for entry in entries), positions)


def add_scan(head: Object, name: str, positions: Floats, source: Object | None = None) -> None:
    """Keep a stabilized scan (V, 3) in rig space. It replaces any scan of the same name.

    `source` is the raw scan that it was registered from, placed to match it.
    """
    add_scans(head, ScanSet(read_head(head), (name,), np.asarray(positions)[None]))
    if source:
        scan_entry(head, name)["source"] = source


def add_scans(head: Object, scans: ScanSet) -> None:
    """Keep stabilized scans whose neutral is `read_head(head)`."""
    for name, positions in zip(scans.names, scans.positions, strict=True):
        _check_name(name)
        check_positions(name, positions, len(head.data.vertices))
    if not scans.names:
        return
    if not _entries(head):
        rest = _pack(scans.neutral.positions)
        stored_record(head)["scans"] = {"version": VERSION, "neutral": rest, "entries": {}}
    to_stored = np.linalg.inv(_stored_to_present(head, scans.neutral))
    entries = stored_record(head)["scans"]["entries"]
    for name, positions in zip(scans.names, scans.positions, strict=True):
        if name not in scan_names(head):
            entries[str(max(map(int, entries.keys()), default=-1) + 1)] = {"name": name}
        entry = scan_entry(head, name)
        old = entry.get("offsets")
        entry["offsets"] = _pack((positions - scans.neutral.positions) @ to_stored)
        entry["serial"] = uuid.uuid4().hex
        _release(old)


def remove_scan(head: Object, name: str) -> None:
    blocks = [scan_entry(head, name).get("offsets")]
    record = stored_record(head)
    entries = record["scans"]["entries"]
    del entries[next(key for key, entry in entries.items() if entry["name"] == name)]
    if not len(entries):
        blocks.append(record["scans"].get("neutral"))
        del record["scans"]
    for block in blocks:
        _release(block)


def rename_scan(head: Object, name: str, new_name: str) -> None:
    _check_name(new_name)
    if new_name != name and new_name in scan_names(head):
        raise FacewrightError(f"There already is a scan '{new_name}'. Choose another name.")
    stored_record(head)  # a linked head's record is copied to where it can be changed
    scan_entry(head, name)["name"] = new_name


def source_object(head: Object, name: str) -> Object | None:
    """Return the raw scan that this one was registered from, if it is still in a scene."""
    source: Object | None = scan_entry(head, name).get("source")
    return source if source and source.users_scene else None


def painted_mask(head: Object, group_name: str) -> Floats | None:
    """Return a vertex group's weights (V,), or None for no name."""
    if not group_name:
        return None
    group = head.vertex_groups.get(group_name)
    if group is None:
        raise FacewrightError(
            f"'{head.name}' has no vertex group '{group_name}'. Choose another as the skull mask."
        )
    return group_weights(head, [group_name])[group_name]


def _has_scans(candidate: Object) -> bool:
    try:
        return "scans" in stored_record(candidate, create=False)
    except FacewrightError:  # from a newer version, which the panel then says
        return True


def _entries(head: Object) -> list[Any]:
    record = record_section(head, "scans", VERSION)
    if record is None:
        return []
    return list(record["entries"].values())


def scan_entry(head: Object, name: str) -> Any:
    for entry in _entries(head):
        if entry["name"] == name:
            return entry
    raise FacewrightError(f"'{head.name}' has no scan '{name}'. Choose one from its list.")


def _check_name(name: str) -> None:
    if not name.strip():
        raise FacewrightError("A scan needs a name. Give it one.")


def _stored_to_present(head: Object, neutral: Mesh) -> Floats:
    """Return the matrix (3, 3) that takes stored offsets, as rows, to the head as it is now."""
    stored = _unpack(head, stored_record(head, create=False)["scans"].get("neutral"))
    if len(stored) != len(neutral.positions):
        raise FacewrightError(
            f"'{head.name}' has {len(neutral.positions):,} vertices, but its scans have "
            f"{len(stored):,}. Undo the change to its mesh, or remove the scans."
        )
    if np.array_equal(stored, neutral.positions.astype(np.float32)):
        return np.eye(3)
    old, new = (each - each.mean(axis=0) for each in (stored.astype(float), neutral.positions))
    # The similarity settles the direction that a flat mesh leaves open.
    similar = fit_similarity(old, new).turn(np.eye(3))
    matrix: Floats = similar + np.linalg.lstsq(old, new - old @ similar, rcond=1e-4)[0]
    return matrix


def _pack(vectors: Floats) -> bpy.types.Mesh:
    block = bpy.data.meshes.new(".Facewright scan")
    block.vertices.add(len(vectors))
    block.vertices.foreach_set("co", vectors.astype(np.float32).ravel())
    return block


def _unpack(head: Object, block: Any) -> Floats:
    if block is None:
        raise FacewrightError(
            f"A scan of '{head.name}' has lost its data. Remove the scans and load them again."
        )
    return mesh_positions(block)


def _release(block: Any) -> None:
    """Remove the mesh, unless a copy of the head still has it."""
    if block and not block.users:
        bpy.data.meshes.remove(block)
