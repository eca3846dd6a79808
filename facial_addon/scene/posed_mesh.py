"""Blender's posed vertices, and the shape that would take them to a sculpt."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from .deformer_rig_parts import in_marker_rig
from .face_parts import free_keys, key_of
from .key_shapes import positions_of, set_positions
from .rig_builder import add_key
from .table_drivers import remove_key

# The modifiers that move vertices without adding or removing any.
DEFORMERS = frozenset(
    {
        *("ARMATURE", "CAST", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LAPLACIANDEFORM"),
        *("LAPLACIANSMOOTH", "LATTICE", "MESH_DEFORM", "SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH"),
        *("SURFACE_DEFORM", "WARP", "WAVE"),
    }
)
_PROBE = 0.01  # of the mesh's size
_MAX_STEPS = 60


def posed_positions(part: Object) -> Floats:
    """Return the mesh's own vertices (V, 3) after its keys and deformers, in object space."""
    with only_modifiers(part, DEFORMERS):
        return evaluated_positions(part)


def mixed_positions(part: Object) -> Floats:
    """Return the vertices (V, 3) after the shape keys alone."""
    with only_modifiers(part, frozenset()):
        return evaluated_positions(part)


def unposed(part: Object, sculpt: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """Return the mix of keys (V, 3) that the deformers take to the sculpt, and the miss (V, 3).

    Skinning is linear in each vertex, so three probes give its matrix. Further steps with the
    same matrices settle deformers that are not.
    """
    mix, basis = mixed_positions(part), positions_of(key_of(part).reference_key.points)
    with pose_kept([part]):
        probe = add_key(part, "Facewright probe", 0.0, 1.0)
        probe.value = 1.0

    def posed(offset: Floats) -> Floats:
        set_positions(probe.points, basis + offset)
        part.data.update()
        return evaluated_positions(part)

    try:
        with only_modifiers(part, DEFORMERS):
            offset, step = np.zeros_like(basis), _PROBE * np.ptp(basis, axis=0).max()
            start = posed(offset)
            matrices = np.stack([posed(step * axis) - start for axis in np.eye(3)], axis=2) / step
            if not np.abs(matrices).max() > 0:
                raise FacewrightError(
                    f"'{part.name}' does not respond to its shape keys. Show it in the viewport."
                )
            inverses, miss = np.linalg.pinv(matrices, rcond=1e-3), sculpt - start
            for _ in range(_MAX_STEPS):
                trial = offset + np.einsum("vij,vj->vi", inverses, miss)
                left = sculpt - posed(trial)
                if not np.linalg.norm(left) < np.linalg.norm(miss):
                    break
                offset, miss = trial, left
                if np.abs(miss).max() <= tolerance:
                    break
    finally:
        with pose_kept([part]):
            remove_key(part, probe)
    return mix + offset, miss


@contextmanager
def pose_kept(parts: Sequence[Object]) -> Iterator[None]:
    """Put back sliders that were set by hand: a new key or driver makes their animation play."""
    values = [(part, block.name, block.value) for part in parts for block in free_keys(part)]
    yield
    bpy.context.evaluated_depsgraph_get()
    for part, name, value in values:
        if (block := key_of(part).key_blocks.get(name)) and block.value != value:
            block.value = value


def evaluated_positions(part: Object) -> Floats:
    return positions_of(part.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices)


@contextmanager
def only_modifiers(part: Object, kinds: frozenset[str]) -> Iterator[None]:
    """Have Blender evaluate the object, with no modifiers but these kinds."""
    others = [m for m in part.modifiers if m.show_viewport and m.type not in kinds]
    if "ARMATURE" in kinds:  # a marker rig's nodes are a part of its skinning
        others = [each for each in others if not in_marker_rig(each)]
    hidden = part.hide_viewport
    try:
        if hidden:
            part.hide_viewport = False
        for modifier in others:
            modifier.show_viewport = False
        yield
    finally:
        for modifier in others:
            modifier.show_viewport = True
        if hidden:
            part.hide_viewport = True
