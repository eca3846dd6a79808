"""A morphable model as shape keys, each of which counts standard deviations.

The keys are the model: nothing else is stored but their names, which keep them out of the rig.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np
from bpy.types import Context, Object
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.geometry.mesh import Mesh
from ...core.geometry.rigid import Similarity
from .editable import check_local
from .face_parts import key_of, meters_per_unit, rig_to_world, transformed
from .key_shapes import clear_shape_keys, positions_of, read_delta, set_positions, write_delta
from .morphable_parts import MEAN_KEY, mean_slider, sliders
from .object_mode import activate
from .overlay_keys import IDENTITY, identity_keys
from .part_meshes import read_neutral
from .posed_mesh import mixed_positions
from .record import check_version
from .rig_builder import build_mesh
from .scans import local_to_rig, read_head

if TYPE_CHECKING:
    from ...core.transfer.morphable import MorphableModel

_VERSION = 1
_LIMIT = 10.0
_SAME = 1e-4  # of the head's size


def new_head(context: Context, model: "MorphableModel", name: str, turn: Floats) -> Object:
    """Add the mean head with its sliders, standing at the 3D cursor, and make it active."""
    head = bpy.data.objects.new(name, build_mesh(model.mean, name))
    context.collection.objects.link(head)
    head.location = context.scene.cursor.location
    head.scale = (1 / meters_per_unit(head),) * 3
    # The mesh keeps the files' axes, so that a saved model has them too.
    head.rotation_euler = Matrix(turn.tolist()).to_euler()
    context.view_layer.update()
    add_sliders(head, model)
    activate(head)
    return head


def add_sliders(head: Object, model: "MorphableModel") -> None:
    """Add a model that is in the head's rig space. The head looks the same until they move."""
    check_local(head, data_only=True)
    own, key = read_head(head).positions, head.data.shape_keys
    deltas = {f"Identity {n + 1:02d}": delta for n, delta in enumerate(model.components)}
    if np.abs(model.mean.positions - own).max() > _SAME * np.ptp(own, axis=0).max():
        deltas = {MEAN_KEY: model.mean.positions - own, **deltas}
    if identity_keys(head):
        raise FacewrightError(f"'{head.name}' has identity sliders. Apply them as neutral first.")
    if key and (taken := next((name for name in deltas if name in key.key_blocks), None)):
        raise FacewrightError(f"'{head.name}' already has a shape key '{taken}'. Rename it.")
    if key and not key.use_relative:
        raise FacewrightError(f"'{head.name}' has absolute shape keys. Turn on Relative.")
    if key is None:
        head.shape_key_add(name="Basis", from_mix=False)
    scale = local_to_rig(head).diagonal()[:3]
    for name, delta in deltas.items():
        write_delta(
            head, name, delta / scale, (0.0, 1.0) if name == MEAN_KEY else (-_LIMIT, _LIMIT)
        )
    key_of(head)[IDENTITY] = {
        "version": _VERSION,
        "keys": list(deltas),
        "explained": model.explained,
        "unit": model.unit,
    }


def read_model(head: Object) -> "MorphableModel":
    """Return the model that the head's sliders make, in rig space."""
    from ...core.transfer.morphable import MorphableModel

    record, mean = _record(head), read_head(head)
    scale = local_to_rig(head).diagonal()[:3]
    if not scale.all():
        raise FacewrightError(f"'{head.name}' is scaled to nothing. Give it a scale above zero.")
    if mean_slider(head):
        mean = replace(mean, positions=mean.positions + read_delta(head, MEAN_KEY) * scale)
    components = np.array([read_delta(head, key.name) * scale for key in sliders(head)], np.float32)
    return MorphableModel(mean, components, record["explained"], record["unit"])


def set_weights(head: Object, weights: Floats, toward_mean: float = 1.0) -> None:
    _record(head)
    for block, weight in zip(sliders(head), weights, strict=True):
        block.value = weight
    if mean := mean_slider(head):
        mean.value = toward_mean


def shown_identity(head: Object) -> Floats:
    """Return the vertices (V, 3) with the identity sliders alone, in the head's own coordinates."""
    positions = positions_of(key_of(head).reference_key.points)
    for block in identity_keys(head):
        if block.value and not block.mute:
            positions += block.value * read_delta(head, block.name)
    return positions


def apply_as_neutral(head: Object) -> None:
    """Make the present identity the basis and remove its sliders. Other keys do what they did."""
    _record(head)
    check_local(head, data_only=True)
    key, neutral = key_of(head), shown_identity(head)
    change = neutral - positions_of(key.reference_key.points)
    for block in key.key_blocks:
        set_positions(block.points, positions_of(block.points) + change)
    ours = identity_keys(head)
    for block in key.key_blocks:
        if block.relative_key in ours and block not in ours:
            set_positions(block.points, neutral + read_delta(head, block.name, masked=False))
            block.relative_key = key.reference_key
    del key[IDENTITY]
    if len(ours) + 1 == len(key.key_blocks):
        clear_shape_keys(head)
    else:
        for block in ours:
            head.shape_key_remove(block)
    set_positions(head.data.vertices, neutral)
    head.data.update()


def shaped_mesh(source: Object) -> Mesh:
    """Return an object's mesh in rig space, with its shape keys as set and no modifiers."""
    mesh = read_head(source)
    if source.data.shape_keys is None or source.mode == "EDIT":
        return mesh
    return replace(mesh, positions=transformed(local_to_rig(source), mixed_positions(source)))


def world_mesh(source: Object) -> Mesh:
    """Return an object's mesh at rest in the world, in meters."""
    read_head(source)
    to_meters = np.diag([*[meters_per_unit(source)] * 3, 1.0])
    return read_neutral([source], [to_meters @ np.array(source.matrix_world)])


def lay_on(head: Object, scan: Object, placement: Similarity) -> None:
    """Move a scan by a placement that takes its `world_mesh` into the head's rig space."""
    ancestor: Any = head
    while ancestor := ancestor.parent:
        if ancestor == scan:  # the head would run away from it
            return
    matrix = np.eye(4)
    matrix[:3, :3] = placement.scale * meters_per_unit(scan) * placement.rotation
    matrix[:3, 3] = placement.translation
    scan.matrix_world = Matrix((rig_to_world(head) @ matrix).tolist()) @ scan.matrix_world


def _record(head: Object) -> Any:
    record = key_of(head)[IDENTITY]
    check_version(record, _VERSION, head)
    return record
