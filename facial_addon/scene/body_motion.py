"""What a body's animation does to the bone that carries the head."""

import math
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from .face_parts import scene_of, update_transforms
from .posing import change, keep_evaluated
from .timing import frame_kept

_STILL = 1e-5


class Carriage(NamedTuple):
    """The turns (F, 3, 3), in a bone's own space, that cancel the body's, and whether it moves."""

    undoing: Floats
    moves: bool


def read_carriage(face: Object, skeleton: Object, bone: str, frames: Floats) -> Carriage:
    """Play the body over the frames. The skeleton's object at the first is the way it faces."""
    scene, posed = scene_of(face), skeleton.pose.bones[bone]
    played = np.arange(math.floor(frames[0]), math.ceil(frames[-1]) + 1)
    carried: list[Any] = []
    with ExitStack() as undo:
        undo.enter_context(frame_kept(scene))
        for mesh in (each for each in scene.objects if each.type == "MESH"):
            for modifier in mesh.modifiers:  # they would only cost time
                change(undo, modifier, "show_viewport", False)
        keep_evaluated(undo, [skeleton], face)
        for frame in played.tolist():
            scene.frame_set(frame)
            if not carried:
                update_transforms(face)
                resting = (skeleton.matrix_world @ posed.bone.matrix_local).to_quaternion()
            carried.append(skeleton.matrix_world @ _unposed(posed))
    turns = np.array([(each.to_quaternion().inverted() @ resting).to_matrix() for each in carried])
    rows = turns.reshape(-1, 9).T
    between = np.column_stack([np.interp(frames, played, row) for row in rows]).reshape(-1, 3, 3)
    left, _, right = np.linalg.svd(between)  # the nearest rotations
    matrices = np.array(carried)
    moves = np.ptp(matrices, axis=0).max() > _STILL * np.abs(matrices).max()
    return Carriage(left @ right, bool(moves))


def _unposed(posed: Any) -> Any:
    """Return the bone's matrix in its armature, were its own channels at rest."""
    bone, identity = posed.bone, posed.matrix.Identity(4)
    if posed.parent is None:
        return bone.matrix_local
    return bone.convert_local_to_pose(
        identity,
        bone.matrix_local,
        parent_matrix=posed.parent.matrix,
        parent_matrix_local=bone.parent.matrix_local,
    )
