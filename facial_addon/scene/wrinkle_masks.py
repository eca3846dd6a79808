"""Give a head live compression and stretch masks, and the cage that they are measured on.

Everything here is in the head's own coordinates, as its tangent space is.
"""

from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.deform.scan_set import ScanSet
from ...core.deform.wrinkles.cage import Cage, bind_cage, make_cage
from ...core.deform.wrinkles.settings import MaskSettings
from ...core.errors import FacewrightError
from ...core.geometry.mesh import Mesh
from . import wrinkle_record as records
from .face_parts import has_shapes, transformed, update_transforms
from .part_meshes import read_neutral
from .posed_mesh import mixed_positions
from .rig_reader import read_rough_rig
from .scans import local_to_rig, read_scan_set, scan_names
from .wrinkle_material import unwire_materials
from .wrinkle_nodes import build_mask_nodes, load_binding, store_binding
from .wrinkle_stack import hide_masks, masks_place


def add_masks(head: Object, count: int = 600) -> Object:
    """Make a cage of about `count` vertices on the face, in place of any other, and bind it."""
    records.check_editable(head)
    masks_place(head)
    old = records.wrinkle_record(head).get("cage") if records.masks_modifier(head) else None
    if old and old.mode == "EDIT":
        raise FacewrightError(f"'{old.name}' is in Edit Mode. Leave it first.")
    neutral = local_mesh(head)
    if not len(neutral.triangles):
        raise FacewrightError(f"'{head.name}' has no faces to wrinkle. Choose the head's mesh.")
    poses = [each.positions for each in (scan_poses(head), control_poses(head)) if each]
    shape = make_cage(neutral, np.concatenate(poses) if poses else None, count)
    bound = bind_cage(neutral, shape)

    mesh = bpy.data.meshes.new(f"{head.name} Wrinkle Cage")
    mesh.from_pydata(shape.positions.tolist(), [], shape.triangles.tolist())
    cage = bpy.data.objects.new(mesh.name, mesh)
    cage.parent, cage.display_type, cage.hide_render = head, "WIRE", True
    head.users_collection[0].objects.link(cage)
    update_transforms(head)
    if cage.name in bpy.context.view_layer.objects:
        cage.hide_set(True)
    _install(head, cage, bound, neutral.positions)
    _delete_cage(old)
    cage.name = mesh.name = f"{head.name} Wrinkle Cage"
    return cage


def rebind_masks(head: Object, present_rest: bool = False) -> None:
    """Follow changes to the cage, the head's mesh, and its modifiers.

    `present_rest` takes the shape keys' present mix as the face at rest, and not the basis.
    """
    records.check_editable(head)
    masks_place(head)
    cage = records.cage_of(head)
    if cage is None:
        raise FacewrightError(f"The wrinkle cage of '{head.name}' was deleted. Make a new cage.")
    if cage.mode == "EDIT":
        cage.update_from_editmode()
    update_transforms(head)
    # By its own transform, which holds even if a copy of the head has gone elsewhere.
    own = cage.matrix_parent_inverse @ cage.matrix_basis
    placed = own if cage.parent else relative_matrix(cage, head)
    neutral, shape = local_mesh(head), local_mesh(cage)
    shape = replace(shape, positions=transformed(np.array(placed), shape.positions))
    bound, rest = bind_cage(neutral, shape), neutral.positions
    if present_rest:
        rest = mixed_positions(head)
        bound = replace(bound, rest=bound.anchors.sample(rest.astype(float)))
    _install(head, cage, bound, rest)


def remove_wrinkles(head: Object) -> None:
    """Take out the masks, the cage, the maps and their nodes in the materials."""
    records.check_editable(head)
    record = records.wrinkle_record(head)
    cage, maps = record.get("cage"), record.get("maps", {})
    if cage and cage.mode == "EDIT":
        raise FacewrightError(f"'{cage.name}' is in Edit Mode. Leave it first.")
    modifier = records.masks_modifier(head)
    blocks = [modifier.node_group, record.get("anchors"), record.get("spread")]
    blocks += [maps.get(name) for name in records.MAPS]
    hide_masks(head)
    unwire_materials(head)
    head.modifiers.remove(modifier)
    records.remove_unused(blocks)
    _delete_cage(cage)


def read_cage(head: Object) -> tuple[Cage, Mesh]:
    """Return the cage as it is bound, and the head at rest."""
    record = records.wrinkle_record(head)
    holders = record.get("anchors"), record.get("spread")
    if not all(holders) or len(holders[1].data.vertices) != len(head.data.vertices):
        raise FacewrightError(f"'{head.name}' has changed since its cage was bound. Press Rebind.")
    cage, rest = load_binding(*holders)
    return cage, replace(local_mesh(head), positions=rest)


def local_mesh(part: Object) -> Mesh:
    return read_neutral([part], [np.eye(4)])


def relative_matrix(other: Object, head: Object) -> Floats:
    return np.array(head.matrix_world.inverted_safe() @ world_matrix(other))


def world_matrix(other: Object) -> Any:
    """Blender leaves a disabled object's `matrix_world` unset after a file is opened."""
    if other.visible_get() or len(other.constraints) or other.parent_type != "OBJECT":
        return other.matrix_world
    if other.parent:
        return world_matrix(other.parent) @ other.matrix_parent_inverse @ other.matrix_basis
    return other.matrix_basis


def scan_poses(head: Object, rest: Mesh | None = None) -> ScanSet | None:
    """Return the head's scans, if it has any."""
    if not scan_names(head):
        return None
    scans = read_scan_set(head)
    return _local_poses(head, rest, scans.names, scans.deltas)


def control_poses(head: Object, rest: Mesh | None = None) -> ScanSet | None:
    """Return the head with each control that moves it at its limit, if it has any."""
    try:
        rig = read_rough_rig(head) if has_shapes(head) else None
    except FacewrightError:  # such as absolute keys; the masks need no controls
        rig = None
    if rig is None:
        return None
    low, high = rig.limits
    count = len(head.data.vertices)
    still = rig.pose(np.zeros(len(low)))[:count]
    deltas = np.empty((len(low), count, 3), np.float32)
    for delta, stroke in zip(deltas, np.diag(np.where(high > 0, high, low)), strict=True):
        delta[:] = rig.pose(stroke)[:count] - still
    moving = np.flatnonzero(deltas.any(axis=(1, 2)))
    names = tuple(rig.control_names[each] for each in moving)
    return _local_poses(head, rest, names, deltas[moving]) if names else None


def _local_poses(head: Object, rest: Mesh | None, names: tuple[str, ...], deltas: Any) -> ScanSet:
    rest = rest or local_mesh(head)
    scale = np.diag(local_to_rig(head))[:3].astype(np.float32)
    if not scale.all():
        raise FacewrightError(f"'{head.name}' has a scale of zero. Give it a size.")
    return ScanSet(rest, names, rest.positions.astype(np.float32) + deltas / scale)


def _install(head: Object, cage: Object, bound: Cage, rest: Floats) -> None:
    """Always with a new node group, since a copy of the head may share the old one."""
    modifier, settings, old, kept = records.masks_modifier(head), MaskSettings(), [], {}
    if modifier:
        settings, kept = records.read_settings(head), records.wrinkle_record(head).to_dict()
        old = [modifier.node_group, kept.get("anchors"), kept.get("spread")]
    anchors, spread = store_binding(bound, rest)
    tree = build_mask_nodes(anchors, spread, settings)
    own = {"version": records.VERSION, "cage": cage, "anchors": anchors, "spread": spread}
    tree[records.RECORD] = kept | own
    place, active = masks_place(head), head.modifiers.active
    if modifier is None:
        modifier = head.modifiers.new("Wrinkle Masks", "NODES")
        modifier.show_expanded = modifier.show_in_editmode = False
    modifier.node_group = tree
    head.modifiers.move(head.modifiers.find(modifier.name), place)
    head.modifiers.active = active
    records.remove_unused(old)
    tree.name = "Wrinkle Masks"


def _delete_cage(cage: Object | None) -> None:
    trees: Any = bpy.data.node_groups
    groups = (group for group in trees if records.RECORD in group)
    if cage and not any(group[records.RECORD].get("cage") == cage for group in groups):
        mesh = cage.data
        bpy.data.objects.remove(cage)
        records.remove_unused([mesh])
