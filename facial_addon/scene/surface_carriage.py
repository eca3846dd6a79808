"""How the body carries the face at this frame: its objects, and the bones that are not controls."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Matrix, Quaternion

from ...core.arrays import Floats
from .channel_search import bones_following_keys, bones_moved_by
from .controls import face_channels
from .placement import bone_motion, carrying_bone, placements, unposed_matrix
from .surface_parts import known_parts


class Carriage:
    def __init__(self, face: Object) -> None:
        self._addresses = [channel.address for channel in face_channels(face)]
        self._addresses += bones_following_keys(known_parts(face))
        self._moved: dict[Object, set[str]] = {}
        self._motions: dict[Any, Floats] = {}
        unposed = unposed_matrix(face)[:3, :3]
        placed = placements(face, [face])[0][:3, :3]
        if self._addresses:  # it was sampled at rest, where a bone that carries it has no scale
            posed = np.linalg.norm(np.array(face.matrix_world)[:3, :3], axis=0)
            placed = placed * np.linalg.norm(unposed, axis=0) / posed
        self._at_rest = unposed @ np.linalg.pinv(placed)

    def to_world(self, part: Object, stencil: Mapping[int, float]) -> Floats:
        """Return the matrix (3, 3) from rig space to the world for a blend of its vertices."""
        matrix: Floats = self._motion(self._carrier(carrying_bone(part))) @ self._at_rest
        modifiers: list[Any] = [each for each in part.modifiers if each.type == "ARMATURE"]
        for modifier in modifiers:
            skeleton = modifier.object
            if modifier.show_viewport and modifier.use_vertex_groups and skeleton and skeleton.pose:
                skinning = (w * self._skinning(part, modifier, v) for v, w in stencil.items())
                matrix = sum(skinning, np.zeros((3, 3))) @ matrix
        return matrix

    def _skinning(self, part: Object, modifier: Any, vertex: int) -> Floats:
        groups, bones = part.vertex_groups, modifier.object.pose.bones
        members = (each for each in part.data.vertices[vertex].groups if each.group < len(groups))
        weights = {groups[each.group].name: each.weight for each in members}
        pulls = [
            (weight, self._carrier(bone))
            for name, weight in weights.items()
            if weight and (bone := bones.get(name)) and bone.bone.use_deform
        ]
        total = sum(weight for weight, _ in pulls)
        if total < 1e-4:
            return np.eye(3)
        blend = sum((w / total * self._motion(bone) for w, bone in pulls), np.zeros((3, 3)))
        if modifier.use_deform_preserve_volume:
            blend = _without_shrinking(modifier.object, [(w / total, b) for w, b in pulls])
        share = 1.0
        if modifier.vertex_group in groups:
            share = weights.get(modifier.vertex_group, 0.0)
            share = 1 - share if modifier.invert_vertex_group else share
        skinning: Floats = share * blend + (1 - share) * np.eye(3)
        return skinning

    def _carrier(self, bone: Any) -> Any:
        """What the controls do to a bone is in the rig already, so its parent stands for it."""
        if bone and bone.id_data not in self._moved:
            self._moved[bone.id_data] = bones_moved_by(bone.id_data, self._addresses)
        while bone and bone.name in self._moved[bone.id_data]:
            bone = bone.parent
        return bone

    def _motion(self, bone: Any) -> Floats:
        if bone not in self._motions:
            self._motions[bone] = bone_motion(bone)[:3, :3] if bone else np.eye(3)
        return self._motions[bone]


def _without_shrinking(skeleton: Object, pulls: list[tuple[float, Any]]) -> Floats:
    """Blend the bones' turns and their stretches apart, as Preserve Volume does."""
    turns, stretch = Quaternion((0, 0, 0, 0)), np.zeros((3, 3))
    for weight, bone in pulls:
        pose, rest = (bone.matrix, bone.bone.matrix_local) if bone else (Matrix(), Matrix())
        turn = pose.to_quaternion() @ rest.to_quaternion().inverted()
        turns += turn * (weight if turn.dot(turns) >= 0 else -weight)
        motion = np.array(pose @ rest.inverted())[:3, :3]
        stretch += weight * np.array(turn.to_matrix()).T @ motion
    to_world = np.array(skeleton.matrix_world)[:3, :3]
    blend: Floats = to_world @ np.array(turns.normalized().to_matrix()) @ stretch
    return blend @ np.linalg.pinv(to_world)
