"""Blender's importers take a file's numbers for meters, so a head can arrive 27 m tall."""

from bpy.types import Object
from mathutils import Matrix

from ...formats import mesh_file
from .face_parts import meters_per_unit, update_transforms
from .scans import read_head, scan_names, source_object
from .transfer_target import head_parts

FEWEST_VERTICES = 100  # of a head, so that the default cube is not taken for one
_PLAUSIBLE = (0.03, 4.0)  # meters across, from a doll's head to a whole body


def across(head: Object) -> float:
    return float(max(head.dimensions[:])) * meters_per_unit(head)


def has_odd_size(head: Object) -> bool:
    """Whether it seems to be in another unit, and is free to be scaled. Safe in draw code."""
    placed = head.parent or head.find_armature() not in (None, *head.children)
    keyed = head.animation_data and head.animation_data.action
    if placed or keyed or head.library or head.override_library:
        return False
    low, high = _PLAUSIBLE
    size = across(head)
    return len(head.data.vertices) >= FEWEST_VERTICES and size > 0 and not low < size < high


def scale_to_life_size(head: Object) -> float:
    """Scale the head about the world's origin, with its parts and raw scans. Return by how much."""
    factor = mesh_file.meters_per_unit(read_head(head))
    sources = filter(None, (source_object(head, name) for name in scan_names(head)))
    for each in {*head_parts(head), *sources}:
        if each.parent is None:
            each.matrix_basis = Matrix.Scale(factor, 4) @ each.matrix_basis
    update_transforms(head)
    return factor
