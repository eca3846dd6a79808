"""Everything that can be posed on any rig, by name, and keys on it.

A quaternion or an axis and angle is three channels, `qx` to `qz`: the axis times the angle. These
add and scale without the gimbal lock of Euler angles.
"""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Action, Object
from mathutils import Quaternion

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.rig.curves import ControlCurves
from ...core.rig.name_matching import listed
from ...formats.json_fields import LARGEST
from .channel_limits import rest_value, stated_limits
from .channel_search import skeleton_of
from .channels import TRANSFORMS, Address
from .face_parts import free_keys, scene_of, value_path
from .fcurves import (
    check_animatable,
    replace_keys,
    start_action,
)
from .footage_record import video_objects

_TURNS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}


class Slot(NamedTuple):
    """One number of a rig. An object's place has no `rest` of its own."""

    owner: Any
    path: str
    axis: int
    value: float
    rest: float | None
    limits: tuple[float, float] = (-LARGEST, LARGEST)

    @property
    def is_turn(self) -> bool:
        return self.path.endswith(tuple(_TURNS.values()))


def creature_slots(creature: Object, without: Collection[Object] = ()) -> dict[str, list[Slot]]:
    """Return the undriven channels of the object, its skeleton, and what hangs from those.

    Shape keys of one name on several meshes are one channel.
    """
    root = (skeleton_of(creature) if creature.type == "MESH" else None) or creature
    skinned = [o for o in scene_of(root).objects if o.type == "MESH" and skeleton_of(o) == root]
    slots: dict[str, list[Slot]] = {}
    without = {*without, *video_objects(scene_of(root))}
    for member in dict.fromkeys([root, *root.children_recursive, *skinned]):
        if member in without:
            continue
        prefix = "" if member == root else f"{member.name}/"
        for block in free_keys(member):
            limits = block.slider_min, block.slider_max
            rest = float(np.clip(0, *limits))
            slot = Slot(block.id_data, value_path(block.name), 0, block.value, rest, limits)
            slots.setdefault(block.name, []).append(slot)
        found = [*_properties(Address(member), f"{prefix}object")]
        if member != root:  # the root's place is staging, not a pose
            found += _transforms(Address(member), f"{prefix}object")
        if member.type == "ARMATURE":
            found += _properties(Address(member.data), f"{prefix}data")
            for bone in member.pose.bones if member.pose else ():
                found += _transforms(Address(member, bone.name), prefix + bone.name)
                found += _properties(Address(member, bone.name), prefix + bone.name)
        driven = {owner: _driven(owner) for owner in {slot.owner for _, slot in found}}
        for name, slot in found:
            axes = range(4) if slot.is_turn else [slot.axis]
            if not any((slot.path, axis) in driven[slot.owner] for axis in axes):
                slots.setdefault(name, []).append(slot)
    return slots


def key_creature(
    slots: dict[str, list[Slot]], curves: ControlCurves, frames: Floats, name: str
) -> tuple[list[Action], tuple[str, ...]]:
    """Key the curves in a new action on each owner, which keeps all else. Also return warnings."""
    absent = [channel for channel in curves.names if channel not in slots]
    if len(absent) == len(curves.names):
        raise FacewrightError(
            f"The creature has none of the paired channels ({listed(absent)}). Choose the rig "
            "that the pairs were made with."
        )
    keys: dict[Any, dict[tuple[str, int], Floats]] = {}
    for channel, values in zip(curves.names, curves.values.T, strict=True):
        for slot in slots.get(channel, ()):
            keys.setdefault(slot.owner, {})[slot.path, slot.axis] = np.clip(values, *slot.limits)
    for owner in keys:
        check_animatable(owner, owner.name)
    held = {(s.owner, s.path, s.axis): s for group in slots.values() for s in group if s.is_turn}
    actions = []
    for owner, own in keys.items():
        for path in {path for path, axis in own if (owner, path, axis) in held}:
            still = [np.full(len(frames), held[owner, path, axis].value) for axis in range(3)]
            vectors = np.column_stack([own.get((path, axis), still[axis]) for axis in range(3)])
            own |= {(path, axis): row for axis, row in enumerate(_turn_keys(path, vectors))}
        actions.append(start_action(owner, f"{name} ({owner.name})", ()))
        for (path, axis), values in own.items():
            replace_keys(owner, path, axis, frames, values)
        owner.update_tag()
    warning = (
        f"The creature has no {listed(absent)}: renamed, driven, or in another rotation mode. "
        "Pair those poses again."
    )
    return actions, (warning,) if absent else ()


def _turn_keys(path: str, vectors: Floats) -> Floats:
    angles = np.linalg.norm(vectors, axis=1)
    axes = np.where(angles > 1e-9, vectors.T / np.maximum(angles, 1e-9), [[0], [1], [0]])
    if path.endswith(_TURNS["AXIS_ANGLE"]):
        return np.vstack([angles, axes])
    return np.vstack([np.cos(angles / 2), axes * np.sin(angles / 2)])


def _driven(owner: Any) -> set[tuple[str, int]]:
    drivers = owner.animation_data.drivers if owner.animation_data else ()
    return {(curve.data_path, curve.array_index) for curve in drivers if not curve.mute}


def _transforms(target: Address, label: str) -> Iterator[tuple[str, Slot]]:
    holder = target.holder
    turn = _TURNS.get(holder.rotation_mode)
    for kind in "ls" if turn else TRANSFORMS:
        for axis, letter in enumerate("xyz"):
            address = target._replace(code=kind + letter)
            rest = rest_value(address) if target.bone else None
            slot = Slot(target.owner, address.path, axis, address.get(), rest, _limits(address))
            yield f"{label}:{address.code}", slot
    if turn:
        first, *others = getattr(holder, turn)
        is_quaternion = holder.rotation_mode == "QUATERNION"
        rotation: Any = Quaternion([first, *others]) if is_quaternion else Quaternion(others, first)
        rotation.normalize()
        if rotation.w < 0:
            rotation.negate()
        path, rest = holder.path_from_id(turn), 0.0 if target.bone else None
        for axis, value in enumerate(rotation.to_exponential_map()[:]):
            yield f"{label}:q{'xyz'[axis]}", Slot(target.owner, path, axis, value, rest)


def _properties(target: Address, label: str) -> Iterator[tuple[str, Slot]]:
    for name, value in target.holder.items():
        if isinstance(value, float):
            address = target._replace(custom=name)
            low, high = _limits(address)
            default = float(target.holder.id_properties_ui(name).as_dict()["default"])
            rest = min(max(default, low), high)
            slot = Slot(target.owner, address.path, 0, value, rest, (low, high))
            yield f'{label}["{bpy.utils.escape_identifier(name)}"]', slot


def _limits(address: Address) -> tuple[float, float]:
    low, high = stated_limits(address)
    ends = -LARGEST if low is None else low, LARGEST if high is None else high
    return min(ends), max(ends)
