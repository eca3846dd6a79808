"""A skinning as plain Blender data: an armature with keyed bones, and meshes with no shapes."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix
from scipy.spatial.transform import Rotation

from ...core.arrays import Floats, Ints
from ...core.rig.face_rig import FaceRig
from ...core.transfer.realtime.skin import Skinning
from ...core.transfer.realtime.skin_sliders import bone_heads, head_shifts
from .channels import Address, Channel, store_channels
from .face_parts import face_parts, meshes_beside
from .fcurves import key_columns, start_action
from .marker_bones import editing_bones
from .placement import placements
from .rig_builder import build_mesh

SUFFIX = " Skinned"
KEPT_MODIFIERS = ("SUBSURF", "MIRROR", "SOLIDIFY", "TRIANGULATE", "EDGE_SPLIT", "WEIGHTED_NORMAL")
_BONE_LENGTH, _REACH = 0.03, 0.2  # of the mesh's size


def build_decomposed(
    scene: Scene,
    rig: FaceRig,
    skinning: Skinning,
    frames: Floats | None = None,
    original: Object | None = None,
) -> Object:
    """Add the skinned face to the scene, in rig space under its armature, and return it.

    The skinning's transforms are keyed at `frames`, by default one to a frame from the scene's
    first. With the `original` that the rig was read from, the meshes are copies of its parts.
    """
    name = original.name if original else rig.name.removesuffix(".npz")
    if frames is None:
        frames = scene.frame_start + np.arange(len(skinning.transforms), dtype=float)
    size = float(np.ptp(skinning.rest, axis=0).max()) or 1.0
    armature = _add_armature(scene, f"{name} Bones", skinning, size)
    shifts = head_shifts(skinning.transforms, bone_heads(skinning))
    for index, bone in enumerate(armature.pose.bones if len(shifts) else ()):
        key_motion(armature, bone, frames, skinning.transforms[:, index, :, :3], shifts[:, index])

    if original is None:
        meshes, beside = [bpy.data.objects.new(name + SUFFIX, build_mesh(rig.neutral, name))], []
    else:
        parts = face_parts(original)
        sources = [*parts, *meshes_beside(original, parts)]
        copies = list(map(_bare_copy, sources, placements(original, sources)))
        meshes, beside = copies[: len(parts)], copies[len(parts) :]
    start = 0
    for mesh in meshes:
        own = slice(start, start := start + len(mesh.data.vertices))
        mesh.data.vertices.foreach_set("co", skinning.rest[own].astype(np.float32).ravel())
        mesh.data.update()
        _weigh(mesh, armature, skinning.bones[own], skinning.steps[own], skinning.weight_bits)
    for mesh in (*meshes, *beside):
        mesh.parent = armature
        scene.collection.objects.link(mesh)
    # With its bones as controls it is a face like any other, which the exports take.
    addresses = [Address(armature, b.name, f"l{a}") for b in armature.pose.bones for a in "xyz"]
    reach = _REACH * size
    store_channels(meshes[0], [Channel(each, each.label, -reach, reach, 0.0) for each in addresses])
    return meshes[0]


def key_motion(owner: Object, holder: Any, frames: Floats, turns: Floats, shifts: Floats) -> None:
    """Key an object's or a bone's rotations (F, 3, 3) and locations (F, 3)."""
    quaternions = np.roll(Rotation.from_matrix(turns).as_quat(canonical=True), 1, axis=1)
    flips = np.where((quaternions[1:] * quaternions[:-1]).sum(axis=1) < 0, -1, 1)
    quaternions[1:] *= np.cumprod(flips)[:, None]
    if owner.animation_data is None or owner.animation_data.action is None:
        start_action(owner, owner.name, ())
    holder.rotation_mode = "QUATERNION"
    for field, values in (("location", shifts), ("rotation_quaternion", quaternions)):
        setattr(holder, field, values[0])
        key_columns(owner, holder.path_from_id(field), frames, values)


def name_poses(armature: Object, names: Sequence[str], first_frame: int) -> None:
    """Mark which shape each frame of the armature's action shows."""
    for frame, name in enumerate(names, first_frame):
        armature.animation_data.action.pose_markers.new(name).frame = frame


def _add_armature(scene: Scene, name: str, skinning: Skinning, size: float) -> Any:
    """Each bone sits amid its vertices and has the armature's axes, so its keys are its motion."""
    data = bpy.data.armatures.new(name)
    data.display_type = "STICK"
    with editing_bones(data) as bones:
        for index, head in enumerate(bone_heads(skinning)):
            is_root = index == 0 and not skinning.moving.all()
            bone = bones.new("Still" if is_root else f"Skin_{index:03}")
            bone.head, bone.tail = head, head + np.array([0, _BONE_LENGTH * size, 0])
    armature = bpy.data.objects.new(name, data)
    scene.collection.objects.link(armature)
    scene.view_layers[0].update()  # which gives it its pose
    return armature


def _bare_copy(source: Any, to_rig: Floats) -> Any:
    """Return a copy in rig space with the source's looks, but no shapes, groups or animation."""
    copy: Any = bpy.data.objects.new(source.name + SUFFIX, source.data.copy())
    copy.data.name = copy.name
    copy.shape_key_clear()
    copy.vertex_groups.clear()
    copy.data.animation_data_clear()
    copy.data.transform(Matrix(to_rig.tolist()))
    if np.linalg.det(to_rig) < 0:
        copy.data.flip_normals()
    for index, slot in enumerate(source.material_slots):
        copy.data.materials[index] = slot.material
    for modifier in (each for each in source.modifiers if each.type in KEPT_MODIFIERS):
        added = copy.modifiers.new(modifier.name, modifier.type)
        for field in modifier.bl_rna.properties:
            if not field.is_readonly and field.type != "POINTER":
                setattr(added, field.identifier, getattr(modifier, field.identifier))
    return copy


def _weigh(mesh: Any, armature: Any, bones: Ints, steps: Ints, bits: int) -> None:
    groups = [mesh.vertex_groups.new(name=bone.name) for bone in armature.pose.bones]
    vertices = np.nonzero(steps)[0]
    codes = (bones.astype(np.int64) << bits | steps)[steps > 0]
    order = np.argsort(codes, kind="stable")
    unique, starts = np.unique(codes[order], return_index=True)
    # Blender takes many vertices at once only if they have the same weight.
    for code, members in zip(unique.tolist(), np.split(vertices[order], starts[1:]), strict=False):
        bone, step = divmod(code, 2**bits)
        groups[bone].add(members.tolist(), step / (2**bits - 1), "REPLACE")
    mesh.modifiers.new("Armature", "ARMATURE").object = armature
    mesh.modifiers.move(len(mesh.modifiers) - 1, 0)
