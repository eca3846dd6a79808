"""Stand-ins for a face's objects that hold only what files can: plain shapes, skin and keys.

Drivers, constraints, NLA strips, parents, masks and relative keys all become linear keys on them.
"""

from collections import defaultdict
from contextlib import ExitStack
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import ID, Object, Scene
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.progress import Progress, Steps
from .bulk import float_array, group_weights
from .export_sampling import Sampler, deforming_armature, temporary
from .face_parts import value_path
from .fcurves import ensure_curve, set_keys

_STILL = 1e-7  # a channel that changes by less gets only its first and last keys
_SLIDER_LIMIT = 10.0  # Blender's own
_LEAST_WEIGHT = 1e-4  # Blender ignores a vertex whose bones weigh less in all
_LENT = "Facewright original"
_STILL_BONE = "Unweighted"


class Recording(NamedTuple):
    """World matrices, bones' matrices and shape weights over time, by object."""

    worlds: dict[Object, Floats]
    poses: dict[Object, Floats]
    weights: dict[Object, Floats]


def _take_name(cleanup: ExitStack, stand_in: ID, original: ID) -> None:
    """Lend the original's name to its stand-in, since exporters write the names they find."""
    name = original.name
    if not original.library:
        cleanup.callback(setattr, original, "name", name)
        original.name = _LENT
    cleanup.callback(setattr, stand_in, "name", "Facewright stand-in")
    stand_in.name = name


def add_stand_in(cleanup: ExitStack, stage: Scene, original: Any, data: Any) -> Object:
    """Add an object with the original's name and materials, and this temporary data."""
    temporary(cleanup, data).animation_data_clear()
    stand_in = temporary(cleanup, bpy.data.objects.new("Facewright stand-in", data))
    _take_name(cleanup, stand_in, original)
    if original.data.name.startswith(_LENT):  # shared with an earlier object
        data.name = stand_in.name
    else:
        _take_name(cleanup, data, original.data)
    for index, slot in enumerate(original.material_slots[: len(getattr(data, "materials", ()))]):
        data.materials[index] = slot.material
    stage.collection.objects.link(stand_in)
    return stand_in


def bake_rig(
    cleanup: ExitStack,
    stage: Scene,
    sampler: Sampler,
    recording: Recording,
    frames: Floats,
    strict: bool,
) -> list[Object]:
    """Return stand-ins for the sampler's meshes, in meters, with each sample keyed at its frame.

    `stage` must be the context's scene. If `strict`, every weight stays from 0 to 1, and every
    vertex of a skinned mesh has a bone.
    """
    skeletons = {mesh: deforming_armature(mesh) for mesh in sampler.meshes}
    worlds, poses, weights = recording
    loose = {m: _loose_vertices(m, a) if a and strict else [] for m, a in skeletons.items()}
    rigs, stand_ins = {}, []
    for mesh, armature in skeletons.items():
        stand_in = add_stand_in(cleanup, stage, mesh, mesh.data.copy())
        stand_ins.append(stand_in)
        if mesh in weights:
            _bake_shapes(cleanup, stand_in, frames, weights[mesh], strict)
        if armature is None:
            _key_transform(cleanup, stand_in, stand_in, frames, worlds[mesh])
            continue
        placements = np.linalg.pinv(worlds[armature]) @ worlds[mesh]
        if armature not in rigs:
            rig = rigs[armature] = add_stand_in(cleanup, stage, armature, armature.data.copy())
            _simplify_bones(stage, rig, any(loose.values()))
            # Files fix a skin to its skeleton. Where the two move apart, move the bones instead.
            slip = placements[0] @ np.linalg.pinv(placements)
            _key_transform(cleanup, rig, rig, frames, worlds[armature] @ np.linalg.pinv(slip))
            _bake_pose(cleanup, rig, armature, frames, poses[armature], slip)
        _skin(stand_in, rigs[armature], placements[0], loose[mesh])
    return stand_ins


def record_steps(sampler: Sampler, times: Floats) -> Steps[Recording]:
    """Play the sampler's meshes and their armatures at these times."""
    armatures = filter(None, dict.fromkeys(map(deforming_armature, sampler.meshes)))
    played = (*sampler.meshes, *armatures)
    tracks: list[dict[Object, list[Floats]]] = [defaultdict(list) for _ in range(3)]
    worlds, poses, weights = tracks
    to_meters = np.diag([*[sampler.meters] * 3, 1.0])
    with sampler.unmixed():
        for number, time in enumerate(times):
            yield Progress(number / len(times), "Playing the animation")
            sampler.go_to(time)
            for each in played:
                evaluated = sampler.evaluated(each)
                worlds[each].append(to_meters @ np.array(evaluated.matrix_world))
                if each.type == "ARMATURE":
                    matrices = float_array(evaluated.pose.bones, "matrix", 4, 4)
                    poses[each].append(matrices.swapaxes(1, 2))
                elif each.data.shape_keys:
                    weights[each].append(sampler.weights(each))
    return Recording(*({each: np.array(rows) for each, rows in t.items()} for t in tracks))


def _bake_shapes(
    cleanup: ExitStack, stand_in: Object, frames: Floats, weights: Floats, strict: bool
) -> None:
    key = stand_in.data.shape_keys
    key.animation_data_clear()
    blocks = list(key.key_blocks)
    shapes = {block.name: float_array(block.points, "co", 3) for block in blocks}
    basis = shapes[blocks[0].name]
    groups = group_weights(stand_in, {block.vertex_group for block in blocks})
    for block, values in zip(blocks[1:], weights.T[1:], strict=True):
        delta = shapes[block.name] - shapes[block.relative_key.name]
        if block.vertex_group in groups:
            delta *= groups[block.vertex_group][:, None]
        values = values * (not block.mute)
        block.relative_key, block.vertex_group, block.mute = blocks[0], "", False
        pieces = [(block, delta, np.clip(values, 0, 1) if strict else values)]
        excesses = {"below": np.minimum(values, 0), "above": np.maximum(values - 1, 0)}
        for suffix, excess in excesses.items() if strict else ():
            if abs(peak := excess[np.abs(excess).argmax()]) > _STILL:
                extra = stand_in.shape_key_add(name=f"{block.name}_{suffix}", from_mix=False)
                pieces.append((extra, peak * delta, excess / peak))
        for piece, offsets, curve in pieces:
            piece.points.foreach_set("co", (basis + offsets).astype(np.float32).ravel())
            piece.slider_min, piece.slider_max, piece.value = -_SLIDER_LIMIT, _SLIDER_LIMIT, 0.0
            set_keys(_curve(cleanup, key, value_path(piece.name)), frames, curve)


def key_shape(
    cleanup: ExitStack, frames: Floats, stand_in: Object, name: str, offsets: Floats, curve: Floats
) -> None:
    """Add a shape to a stand-in, with its weight at each frame."""
    if stand_in.data.shape_keys is None:
        stand_in.shape_key_add(name="Basis")
    key, block = stand_in.data.shape_keys, stand_in.shape_key_add(name=name, from_mix=False)
    basis = float_array(key.reference_key.points, "co", 3)
    block.points.foreach_set("co", (basis + offsets).astype(np.float32).ravel())
    block.value = 0.0
    set_keys(_curve(cleanup, key, value_path(block.name)), frames, curve)


def _loose_vertices(mesh: Object, armature: Any) -> list[int]:
    """Return the vertices that no bone moves."""
    deforming = {bone.name for bone in armature.data.bones if bone.use_deform}
    total = sum(group_weights(mesh, deforming).values(), np.zeros(len(mesh.data.vertices)))
    return list(map(int, np.flatnonzero(total <= _LEAST_WEIGHT)))


def _simplify_bones(stage: Scene, rig: Any, add_still_bone: bool) -> None:
    """Make every bone a rigid child of its parent that is free to move."""
    rig.data.pose_position = "POSE"
    stage.view_layers[0].objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    try:
        for bone in rig.data.edit_bones:
            bone.use_connect, bone.bbone_segments, bone.inherit_scale = False, 1, "FULL"
            bone.use_inherit_rotation = bone.use_local_location = True
        if add_still_bone:
            rig.data.edit_bones.new(_STILL_BONE).tail = (0, 0.01, 0)
    finally:
        bpy.ops.object.mode_set(mode="OBJECT")


def _bake_pose(
    cleanup: ExitStack, rig: Any, original: Any, frames: Floats, poses: Floats, slip: Floats
) -> None:
    unslip = np.linalg.pinv(slip)
    motions = {
        posed.name: slip @ poses[:, index] @ np.linalg.inv(posed.bone.matrix_local) @ unslip
        for index, posed in enumerate(original.pose.bones)
    }
    for name, motion in motions.items():
        posed = rig.pose.bones[name]
        if posed.parent:
            motion = np.linalg.pinv(motions[posed.parent.name]) @ motion
        rest = np.array(posed.bone.matrix_local)
        _key_transform(cleanup, rig, posed, frames, np.linalg.inv(rest) @ motion @ rest)


def _skin(stand_in: Any, rig: Any, placement: Floats, loose: list[int]) -> None:
    stand_in.data.transform(Matrix(placement.tolist()), shape_keys=True)
    if np.linalg.det(placement) < 0:
        stand_in.data.flip_normals()
    stand_in.parent = rig
    stand_in.modifiers.new("Armature", "ARMATURE").object = rig
    deforming = {bone.name for bone in rig.data.bones if bone.use_deform}
    for group in [group for group in stand_in.vertex_groups if group.name not in deforming]:
        stand_in.vertex_groups.remove(group)
    if loose:
        stand_in.vertex_groups.new(name=_STILL_BONE).add(loose, 1.0, "REPLACE")


def _key_transform(
    cleanup: ExitStack, owner: Object, holder: Any, frames: Floats, matrices: Floats
) -> None:
    """Key an object's or bone's location, rotation and scale."""
    if np.ptp(matrices, axis=0).max() < _STILL:
        frames, matrices = frames[[0, -1]], matrices[[0, -1]]
    parts = zip(*(Matrix(matrix).decompose() for matrix in matrices.tolist()), strict=True)
    locations, turns, scales = (np.array([value[:] for value in part]) for part in parts)
    turns[1:] *= np.cumprod(np.where((turns[1:] * turns[:-1]).sum(axis=1) < 0, -1, 1))[:, None]
    holder.rotation_mode = "QUATERNION"
    channels = {"location": locations, "rotation_quaternion": turns, "scale": scales}
    for field, values in channels.items():
        setattr(holder, field, values[0])
        for index, column in enumerate(values.T):
            set_keys(_curve(cleanup, owner, holder.path_from_id(field), index), frames, column)


def _curve(cleanup: ExitStack, owner: Any, path: str, index: int = 0) -> bpy.types.FCurve:
    if owner.animation_data is None:
        owner.animation_data_create().action = temporary(cleanup, bpy.data.actions.new("Baked"))
    return ensure_curve(owner, path, index)
