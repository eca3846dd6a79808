"""Control curves as F-curves on bones and custom properties, and back."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from bpy.types import Action
from mathutils import Euler, Quaternion

from ...core.arrays import Floats
from ...core.rig.curves import ControlCurves
from ...core.rig.key_reduction import reduce_keys
from .channels import Address, Channel
from .fcurves import (
    ensure_curve,
    find_curve,
    replace_keys,
    sample_curve,
    set_keys,
    start_action,
)
from .layer_tracks import unlayered_value

_Keys = dict[tuple[str, int], tuple[Floats, Floats]]  # frames and values, by data path and index


def write_channels(
    channels: Sequence[Channel],
    curves: ControlCurves,
    frames: Floats,
    spans: Mapping[str, slice],
    name: str,
    tolerance: float,
    replace: bool,
) -> list[Action]:
    """Key these spans of the channels in a new action on each owner, which keeps all else."""
    actions = []
    channels = [channel for channel in channels if channel.name in spans]
    for owner in dict.fromkeys(channel.address.owner for channel in channels):
        own = [channel for channel in channels if channel.address.owner == owner]
        keys = _keys(own, curves, frames, spans, tolerance)
        actions.append(start_action(owner, f"{name} ({owner.name})", ()))
        for (path, index), points in keys.items():
            if replace:
                replace_keys(owner, path, index, *points)
            else:
                set_keys(ensure_curve(owner, path, index), *points)
        owner.update_tag()
    return actions


def read_channel(channel: Channel, frames: Floats) -> Floats:
    """Return the control's values at the frames. With no curve, it holds its present value."""
    address = channel.address
    if address.in_quaternion:
        values = _angles(address, frames)[:, address.axis]
    else:
        values = _sample(address, address.axis, address.get(), frames)
    controls: Floats = np.clip(channel.to_control(values), *channel.control_limits)
    return controls


def _keys(
    channels: Sequence[Channel],
    curves: ControlCurves,
    frames: Floats,
    spans: Mapping[str, slice],
    tolerance: float,
) -> _Keys:
    keys: _Keys = {}

    def add(path: str, index: int, span: slice, values: Floats, allowed: float) -> None:
        at, values = frames[span], values[span].astype(np.float32)
        kept = reduce_keys(at, values, allowed)
        keys[path, index] = at[kept], values[kept]

    turns: dict[str, list[Channel]] = {}
    for channel in channels:
        address = channel.address
        if address.in_quaternion:
            turns.setdefault(address.path, []).append(channel)
        else:
            values = channel.to_blender(curves.column(channel.name).astype(float))
            allowed = tolerance * abs(channel.span)
            add(address.path, address.axis, spans[channel.name], values, allowed)
    for path, group in turns.items():
        angles = _angles(group[0].address, frames)  # the other axes keep their animation
        for channel in group:
            angles[:, channel.address.axis] = channel.to_blender(curves.column(channel.name))
        ends = [spans[channel.name].indices(len(frames)) for channel in group]
        span = slice(min(end[0] for end in ends), max(end[1] for end in ends))
        # An angle is twice its component, and the other components' errors add a little.
        allowed = tolerance * min(abs(channel.span) for channel in group) / 3
        quaternions = np.array([Euler(row).to_quaternion()[:] for row in angles.tolist()])
        for index, column in enumerate(quaternions.T):
            add(path, index, span, column, allowed)
    return keys


def _angles(address: Address, frames: Floats) -> Floats:
    held = address.holder.rotation_quaternion
    rows = np.column_stack([_sample(address, index, held[index], frames) for index in range(4)])
    return np.array([Quaternion(row).normalized().to_euler()[:] for row in rows.tolist()])


def _sample(address: Address, index: int, held: float, frames: Floats) -> Any:
    curve = find_curve(address.owner, address.path, index)
    held = unlayered_value(address.owner, address.path, index, held)
    return np.full(len(frames), held) if not curve or curve.mute else sample_curve(curve, frames)
