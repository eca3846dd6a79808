"""The head's rigid motion as curves on an object or a bone.

An object gets it in its delta transform, on top of its own placement and animation. A bone gets
it from its rest pose, less the turning of the body that carries it. Neither start depends on the
present pose, so solves never compound.
"""

from typing import Any

import bpy
import numpy as np
from bpy.types import Action, ArmatureModifier, Object
from mathutils import Euler, Matrix, Quaternion

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.rig.curves import HeadMotion
from ...core.rig.key_reduction import reduce_keys
from .body_motion import read_carriage
from .channel_search import is_named, skeleton_of
from .face_parts import face_parts, rig_to_world, scene_of, update_transforms
from .fcurves import (
    HAS_SLOTS,
    action_curves,
    check_animatable,
    copy_curves,
    ensure_curve,
    set_keys,
    start_action,
)
from .storage import stored_record
from .timing import Timing

_REST = "facewright_rest"  # on a driven object: the delta transform that it came with


def check_head_target(target: Object | None, bone: str = "") -> None:
    """Refuse an object or bone that cannot take the head's motion."""
    if target is None:
        return
    check_animatable(target, target.name)
    if bone and (target.type != "ARMATURE" or bone not in target.pose.bones):
        raise FacewrightError(f"'{target.name}' has no bone '{bone}'. Choose the head's bone.")
    if _holder(target, bone).rotation_mode == "AXIS_ANGLE":
        raise FacewrightError(
            f"'{bone or target.name}' rotates by axis and angle, which cannot be keyed smoothly. "
            "Set its rotation mode to Quaternion or Euler."
        )


def write_head_motion(
    face: Object,
    head: HeadMotion,
    *,
    name: str,
    target: Object | None = None,
    bone: str = "",
    start_frame: float | None = None,
    follows_body: bool = False,
) -> Action:
    """Key the motion as a new action on the target, or on its bone, and return the action.

    With no target it goes on an empty of its own, and the face stays still. If the target is one
    of the face's parts, the others move with it. Whatever an earlier solve moved is released.
    A bone faces as the capture does whatever the body does, unless it `follows_body`. On a
    moving body it gets no translation, which would pull it off the neck.
    """
    update_transforms(face)
    bone = bone if target else ""
    targets = _with_loose_parts(target, face) if target and not bone else [target]
    for each in targets:
        check_head_target(each, bone)
    if target is None:
        targets = [_motion_empty(face)]
    driven = [(each, bone) for each in targets if each]

    record = stored_record(face)
    own_keys = {}  # where an earlier solve left the bone's own curves
    for entry in record.get("head_targets", {}).values():
        earlier = entry.get("object"), entry["bone"]
        if earlier[0] and (earlier[1] or earlier not in driven) and _is_driven(*earlier):
            _release(entry)
            if earlier in driven and entry.get("action"):
                own_keys = {"action": entry["action"], "slot": entry["slot"]}
    frames = Timing.of(scene_of(face), start_frame).frames(head.times)
    carriage = read_carriage(face, target, bone, frames) if target and bone else None
    turns_only = bool(carriage and carriage.moves)
    record["head_targets"] = {
        str(index): _entry(each, bone, turns_only) | own_keys
        for index, (each, _) in enumerate(driven)
    }
    actions = [_put_at_rest(each, bone, name, turns_only) for each, _ in driven]

    update_transforms(face)
    motion = np.tile(np.eye(4), (len(head.times), 1, 1))
    motion[:, :3, :3], motion[:, :3, 3] = head.rotations, head.translations
    undoing = carriage.undoing if carriage and not follows_body else np.eye(3)
    channels = [_channels(face, each, bone, motion, undoing) for each, _ in driven]
    for (each, _), arrays in zip(driven, channels, strict=True):
        for path, values in list(zip(_paths(each, bone), arrays, strict=True))[turns_only:]:
            for index, column in enumerate(values.T):
                kept = reduce_keys(frames, column, 0.0)
                set_keys(ensure_curve(each, path, index), frames[kept], column[kept])
        each.update_tag()
    return actions[0]


def head_bone(face: Object) -> Any:
    """Return the pose bone that carries the face by deforming it, or None."""
    entries = stored_record(face, create=False).get("head_targets", {}).values()
    heads = [(entry.get("object"), entry["bone"]) for entry in entries]
    heads += [(skeleton_of(face), g.name) for g in face.vertex_groups if is_named(g.name, "head")]
    for armature, name in heads:
        if armature and _deforms(armature, face) and name in armature.pose.bones:
            return armature.pose.bones[name]
    return None


def skeleton_motion(face: Object) -> Floats:
    """Return the world motion (4, 4) that the head's bone gives a face that it deforms."""
    if (bone := head_bone(face)) is None:
        return np.eye(4)
    world = bone.id_data.matrix_world
    return np.array(world @ bone.matrix @ (world @ bone.bone.matrix_local).inverted_safe())


def _entry(target: Object, bone: str, turns_only: bool) -> dict[str, Any]:
    """Return what is needed to give a bone its own animation back."""
    entry = {"object": target, "bone": bone, "turns_only": turns_only}
    if bone and _is_driven(target, bone):
        animation = target.animation_data
        slot = animation.action_slot.identifier if HAS_SLOTS else ""
        entry |= {"action": animation.action, "slot": slot}
    return entry


def _release(entry: Any) -> None:
    target, bone, turns_only = entry["object"], entry["bone"], bool(entry.get("turns_only"))
    _put_at_rest(target, bone, f"{target.name} without head motion", turns_only)
    if entry.get("action"):
        copy_curves(target, entry["action"], entry["slot"], _paths(target, bone)[turns_only:])


def _holder(target: Object, bone: str) -> Any:
    return target.pose.bones[bone] if bone else target


def _paths(target: Object, bone: str) -> tuple[str, str]:
    holder = _holder(target, bone)
    rotation = "rotation_quaternion" if holder.rotation_mode == "QUATERNION" else "rotation_euler"
    prefix = f"{holder.path_from_id()}." if bone else "delta_"
    return f"{prefix}location", f"{prefix}{rotation}"


def _is_driven(target: Object, bone: str) -> bool:
    if bone and (target.pose is None or bone not in target.pose.bones):
        return False
    paths = _paths(target, bone)
    return any(curve.data_path in paths for curve in action_curves(target))


def _deforms(armature: Object, face: Object) -> bool:
    return any(isinstance(m, ArmatureModifier) and m.object == armature for m in face.modifiers)


def _with_loose_parts(target: Object, face: Object) -> list[Object | None]:
    """Return the target, and the face's parts that would otherwise be left behind."""
    parts = face_parts(face)
    if target not in parts:
        return [target]
    carried = {child for part in parts for child in part.children_recursive}
    return [part for part in parts if part not in carried]


def _motion_empty(face: Object) -> Object:
    record, scene = stored_record(face), scene_of(face)
    empty = record.get("head_empty")
    if empty is None or scene.objects.get(empty.name) != empty:
        empty = record["head_empty"] = bpy.data.objects.new(f"{face.name} Motion", None)
        location, rotation, _ = face.matrix_world.decompose()
        empty.location, empty.rotation_euler = location, rotation.to_euler()
        empty.empty_display_size = 0.1 * max(face.dimensions[:])
        scene.collection.objects.link(empty)
    return empty


def _put_at_rest(target: Object, bone: str, name: str, turns_only: bool) -> Action:
    """Give the target a new action without the head's channels, and set those to rest."""
    action = start_action(target, name, _paths(target, bone)[turns_only:])
    if bone:
        posed = target.pose.bones[bone]
        posed.matrix_basis = Matrix.LocRotScale(
            posed.location if turns_only else None, None, posed.scale
        )
        return action
    fields = ("delta_location", "delta_rotation_euler", "delta_rotation_quaternion")
    if target.get(_REST) is None:
        target[_REST] = {field: list(getattr(target, field)) for field in fields}
    for field in fields:
        setattr(target, field, target[_REST][field].to_list())
    return action


def _channels(
    face: Object, target: Object, bone: str, motion: Floats, undoing: Floats
) -> tuple[Floats, Floats]:
    """Return locations (F, 3) and rotations (F, 3 or 4), with the target now at rest."""
    holder = _holder(target, bone)
    if bone:
        placed = holder.bone.matrix_local if _deforms(target, face) else holder.matrix
        space = target.matrix_world @ placed @ Matrix.Diagonal((*holder.scale, 1)).inverted_safe()
    else:
        space = target.matrix_world @ target.matrix_basis.inverted_safe()
    from_rig = np.array(space.inverted_safe()) @ rig_to_world(face)
    local = from_rig @ motion @ np.linalg.inv(from_rig)
    if bone:
        local = undoing @ local[:, :3]
        return local[:, :, 3], continuous_rotations(local[:, :, :3], holder.rotation_mode)
    origin = np.array(target.matrix_basis)[:, 3]
    if target.rotation_mode == "QUATERNION":
        rest = target.delta_rotation_quaternion.normalized().to_matrix()
    else:
        rest = Euler(target.delta_rotation_euler[:], target.rotation_mode).to_matrix()
    return (
        (local @ origin)[:, :3] - np.array(target.location),
        continuous_rotations(local[:, :3, :3] @ np.array(rest), target.rotation_mode),
    )


def continuous_rotations(rotations: Floats, mode: str) -> Floats:
    """Return quaternions or Euler angles that never jump to another form of the same turn."""
    rows = []
    last: Any = Quaternion() if mode == "QUATERNION" else Euler((0, 0, 0), mode)
    for rotation in rotations.tolist():
        turn = Matrix(rotation).to_quaternion()
        if mode == "QUATERNION":
            last = turn * (-1.0 if turn.dot(last) < 0 else 1.0)
        else:
            last = turn.to_euler(mode, last)
        rows.append(last[:])
    return np.array(rows)
