"""Actions and F-curves, the same way in Blender 4.3 and with the slots of later versions."""

from collections.abc import Collection
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Action, FCurve, Key, Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError

HAS_SLOTS = bpy.app.version >= (4, 4)
_LINEAR = 1  # the number behind "LINEAR", as `foreach_set` takes it
_KEYS_PER_EVALUATION = 200  # past this, Blender finds a value sooner than we read all the keys
_KEY_FIELDS = {
    **dict.fromkeys(("co", "handle_left", "handle_right"), (np.float32, 2)),
    **dict.fromkeys(("amplitude", "back", "period"), (np.float32, 1)),
    **dict.fromkeys(("interpolation", "easing", "type"), (np.int32, 1)),
    **dict.fromkeys(("handle_left_type", "handle_right_type"), (np.int32, 1)),
}


def check_animatable(owner: Key | Object, name: str) -> None:
    """Refuse data that cannot be given a new action. `name` is how the user knows it."""
    if owner.library:
        raise FacewrightError(
            f"'{name}' is linked from another file. Give it a library override, or make it local, "
            "to key it."
        )
    if owner.animation_data and owner.animation_data.use_tweak_mode:
        raise FacewrightError(
            f"An NLA strip of '{name}' is being edited. Leave tweak mode (Tab in the NLA editor)."
        )


def action_curves(owner: Key | Object) -> Any:
    """Return the collection of F-curves that animate the owner; it may be an empty tuple."""
    animation = owner.animation_data
    if animation is None or animation.action is None:
        return ()
    return slot_curves(animation.action, animation.action_slot if HAS_SLOTS else None)


def slot_curves(action: Action, slot: Any) -> Any:
    """Return the F-curves of one of the action's slots, or all of them where there are no slots."""
    if not HAS_SLOTS:
        return action.fcurves
    strips = (strip for layer in action.layers for strip in layer.strips)
    bag = next((cast(Any, strip).channelbag(slot) for strip in strips), None) if slot else None
    return bag.fcurves if bag else ()


def start_action(owner: Key | Object, name: str, replacing: Collection[str]) -> Action:
    """Assign a new action that has the owner's present curves, except on these data paths.

    The old action is left as it was, with a fake user so that saving keeps it.
    """
    animation = owner.animation_data or owner.animation_data_create()
    old = animation.action
    if old and not old.library:
        old.use_fake_user = True
    if all(curve.data_path in replacing for curve in action_curves(owner)):
        animation.action = bpy.data.actions.new(name)
        return animation.action

    action = old.copy()
    action.name, action.use_fake_user, action.use_frame_range = name, False, False
    identifier = animation.action_slot.identifier if HAS_SLOTS else ""
    animation.action = action
    if HAS_SLOTS:
        animation.action_slot = action.slots[identifier]
        for slot in [slot for slot in action.slots if slot.identifier != identifier]:
            action.slots.remove(slot)
    curves = action_curves(owner)
    for curve in [curve for curve in curves if curve.data_path in replacing]:
        curves.remove(curve)
    return action


def find_curve(owner: Key | Object, path: str, index: int = 0) -> FCurve | None:
    curves = action_curves(owner)
    return curves.find(path, index=index) if len(curves) else None


def ensure_curve(owner: Key | Object, path: str, index: int = 0) -> FCurve:
    """Return the F-curve in the owner's action, making it, and the action's slot, if need be."""
    action = owner.animation_data.action
    if HAS_SLOTS:
        return action.fcurve_ensure_for_datablock(owner, path, index=index)
    return action.fcurves.find(path, index=index) or action.fcurves.new(path, index=index)


def copy_curves(owner: Object, action: Action, slot: str, paths: Collection[str]) -> None:
    """Copy the keys on these data paths from a slot of another action into the owner's."""
    source: Any = action
    if HAS_SLOTS:
        strips: list[Any] = [strip for layer in action.layers for strip in layer.strips]
        found = action.slots.get(slot)
        source = strips[0].channelbag(found) if strips and found else None
    for curve in source.fcurves if source else ():
        if curve.data_path in paths:
            copy_keys(curve, ensure_curve(owner, curve.data_path, curve.array_index))


def copy_keys(curve: FCurve, copy: FCurve) -> None:
    """Give an empty curve another's keys."""
    copy.keyframe_points.add(len(curve.keyframe_points))
    for name, values in read_fields(curve.keyframe_points).items():
        copy.keyframe_points.foreach_set(name, values.ravel())
    copy.extrapolation, copy.mute = curve.extrapolation, curve.mute
    copy.update()


def set_keys(curve: FCurve, frames: Floats, values: Floats) -> None:
    """Key the values, joined by straight lines. Keys before and after these frames stay."""
    points = curve.keyframe_points
    added = np.column_stack([frames, values]).astype(np.float32)
    if not len(points):
        points.add(len(added))
        points.foreach_set("co", added.ravel())
        points.foreach_set("interpolation", np.full(len(added), _LINEAR, np.int32))
        curve.update()
        return
    before = read_fields(points)
    points.clear()
    set_keys(curve, frames, values)
    new = read_fields(points)
    earlier, later = before["co"][:, 0] < added[0, 0], before["co"][:, 0] > added[-1, 0]
    points.add(int(earlier.sum() + later.sum()))
    for name, old in before.items():
        points.foreach_set(name, np.concatenate([old[earlier], new[name], old[later]]).ravel())
    curve.update()


def key_columns(owner: Key | Object, path: str, frames: Floats, values: Floats) -> None:
    """Do `set_keys` for each channel of a vector (F, N), in the owner's action."""
    for index, column in enumerate(values.T):
        set_keys(ensure_curve(owner, path, index), frames, column)


def replace_keys(
    owner: Key | Object, path: str, index: int, frames: Floats, values: Floats
) -> None:
    """Do `set_keys` on a new curve, in place of any that the owner's action has."""
    if old := find_curve(owner, path, index):
        action_curves(owner).remove(old)
    set_keys(ensure_curve(owner, path, index), frames, values)


def sample_curve(curve: FCurve, frames: Floats) -> Floats:
    """Return the curve's values at the frames."""
    if len(curve.keyframe_points) < _KEYS_PER_EVALUATION * len(frames):
        fields = read_fields(curve.keyframe_points, ("co", "interpolation"))
        straight = (fields["interpolation"] == _LINEAR).all() and curve.extrapolation == "CONSTANT"
        if len(fields["co"]) and straight and not len(curve.modifiers):
            values: Floats = np.interp(frames.astype(np.float32), *fields["co"].T)
            return values
    return np.fromiter(map(curve.evaluate, frames.tolist()), float, len(frames))


def key_frames(curve: FCurve) -> Floats:
    frames: Floats = read_fields(curve.keyframe_points, ("co",))["co"][:, 0].astype(float)
    return frames


def read_fields(points: Any, names: Collection[str] = tuple(_KEY_FIELDS)) -> dict[str, Any]:
    """Return these fields of a curve's keys, each with a row per key."""
    fields = {}
    for name in names:
        dtype, width = _KEY_FIELDS[name]
        fields[name] = np.empty((len(points), width), dtype)
        points.foreach_get(name, fields[name].ravel())
    return fields
