"""The head's keyed rotation, read back from the object or bone that was given it."""

from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Euler, Quaternion

from ...core.arrays import Floats
from ...core.geometry.rigid import nearest_rotations
from ...core.rig.curves import HeadMotion
from .face_parts import rig_to_world, update_transforms
from .fcurves import action_curves, sample_curve
from .storage import stored_record
from .timing import Timing


def read_head_turns(face: Object, times: Floats, timing: Timing) -> HeadMotion | None:
    """Return the rotation, with the user's edits, in the rig's axes. Translation is left out."""
    entries = stored_record(face, create=False).get("head_targets", {}).values()
    target, bone = next(((e.get("object"), e["bone"]) for e in entries), (None, ""))
    if target is None or (bone and (target.pose is None or bone not in target.pose.bones)):
        return None
    holder = target.pose.bones[bone] if bone else target
    mode = holder.rotation_mode
    field = ("" if bone else "delta_") + f"rotation_{'euler' if len(mode) == 3 else 'quaternion'}"
    path = holder.path_from_id(field)
    curves = [curve for curve in action_curves(target) if curve.data_path == path]
    if not curves:
        return None
    present = getattr(holder, field)[:]
    values = np.tile(present, (len(times), 1))
    for curve in curves:
        if not curve.mute:
            values[:, curve.array_index] = sample_curve(curve, timing.frames(times))
    turns, now = np.array([_matrix(row, mode) for row in values.tolist()]), _matrix(present, mode)

    update_transforms(face)
    if bone:
        carried = face.parent == target and face.parent_type == "BONE"
        space = target.matrix_world @ (holder.matrix if carried else holder.bone.matrix_local)
        from_rig = _rotation(space).T @ _rotation(rig_to_world(face))
    else:
        undo_rest = _matrix(target.get("facewright_rest", {}).get(field, present), mode).T
        turns = turns @ undo_rest
        space = target.matrix_world @ target.matrix_basis.inverted_safe()
        from_rig = _rotation(space).T @ _rotation(rig_to_world(face))
        if face == target or face in target.children_recursive:
            from_rig = (now @ undo_rest).T @ from_rig
    return HeadMotion(times, from_rig.T @ turns @ from_rig, np.zeros((len(times), 3)))


def _matrix(values: Any, mode: Any) -> Floats:
    turn = Euler(values[:], mode) if len(mode) == 3 else Quaternion(values[:]).normalized()
    return np.array(turn.to_matrix())


def _rotation(matrix: Any) -> Floats:
    return nearest_rotations(np.array(matrix)[:3, :3])
