"""Where a face's parts stand relative to one another, whatever the skeleton's pose."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Object, PoseBone

from ...core.arrays import Floats
from .face_parts import rig_to_world


def carrying_bone(child: Object) -> PoseBone | None:
    """Return the bone that the object hangs from, directly or through its parents."""
    while (parent := child.parent) is not None:
        if child.parent_type == "BONE" and parent.pose:
            return parent.pose.bones.get(child.parent_bone)
        child = parent
    return None


def bone_motion(bone: PoseBone) -> Floats:
    """Return the matrix (4, 4) that takes the bone from its rest to its pose, in the world."""
    to_world = np.array(bone.id_data.matrix_world)
    rest = to_world @ np.array(bone.bone.matrix_local)
    motion: Floats = to_world @ np.array(bone.matrix) @ np.linalg.pinv(rest)
    return motion


def unposed_matrix(child: Object) -> Floats:
    """Return the object's world matrix (4, 4) as it would be with its skeleton at rest."""
    bone, matrix = carrying_bone(child), np.array(child.matrix_world)
    return matrix if bone is None else np.linalg.pinv(bone_motion(bone)) @ matrix


def placements(face: Object, objects: Sequence[Object]) -> list[Floats]:
    """Return each object's matrix (4, 4) into rig space. Posing a bone leaves them the same."""
    to_rig = np.linalg.inv(rig_to_world(face))
    if carrying_bone(face):
        to_rig = to_rig @ np.array(face.matrix_world) @ np.linalg.pinv(unposed_matrix(face))
    return [to_rig @ unposed_matrix(each) for each in objects]
