"""Control curves as actions on a face's shape keys, bones and properties, and back."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from bpy.types import Action, Key, Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.rig.curves import ControlCurves
from ...core.rig.key_reduction import reduce_keys
from ...core.settings import did_you_mean
from .channel_keys import read_channel, write_channels
from .channels import check_address, store_channels, stored_channels
from .controls import control_names, face_channels
from .face_parts import (
    check_face,
    control_keys,
    face_parts,
    free_keys,
    key_of,
    scene_of,
    value_path,
)
from .fcurves import (
    check_animatable,
    ensure_curve,
    find_curve,
    sample_curve,
    set_keys,
    start_action,
)
from .head_motion import write_head_motion
from .layer_stack import Stack
from .layer_takes import follow_take, mark_take
from .layer_targets import face_owners
from .layer_tracks import layer_tracks, unlayered_value
from .timing import Timing

__all__ = [
    "check_keyable",
    "read_curves",
    "read_played_curves",
    "revise_curves",
    "write_curves",
    "write_head_motion",
]

_ROUNDING = 1e-6  # Blender evaluates curves in single precision


def check_keyable(face: Object, controls: Sequence[str] = ()) -> list[Object]:
    """Return the face's parts, or refuse if these controls cannot be keyed on them."""
    check_face(face)
    parts = face_parts(face)
    for part in filter(free_keys, parts):
        check_animatable(key_of(part), part.name)
    for channel in face_channels(face):
        check_address(channel.address)
        check_animatable(channel.address.owner, channel.address.owner.name)
    known = control_names(face)
    for name in controls:
        if name not in known:
            raise FacewrightError(
                f"'{face.name}' has no slider '{name}' to key.{did_you_mean(name, known)}"
            )
    return parts


def write_curves(
    face: Object,
    curves: ControlCurves,
    *,
    name: str,
    start_frame: float | None = None,
    key_tolerance: float = 0.0,
) -> Action | None:
    """Key the curves as a new action on each of the face's parts, and return the first.

    Time zero is `start_frame`, by default the scene's first. Sliders that the curves do not
    name keep their animation. The keyed curves stay within `key_tolerance` of every sample.
    """
    parts = check_keyable(face, curves.names)
    frames = Timing.of(scene_of(face), start_frame).frames(curves.times)
    spans = dict.fromkeys(curves.names, slice(None))
    actions = _write(parts, curves, frames, spans, name, key_tolerance, replace=True)
    if len(frames):
        mark_take(face, actions, name, frames[0], curves.duration)
    return actions[0] if actions else None


def revise_curves(
    face: Object,
    previous: ControlCurves,
    curves: ControlCurves,
    timing: Timing,
    *,
    name: str,
    key_tolerance: float = 0.0,
) -> Action | None:
    """Key a copy of the face's action only where `curves` differs from `previous`.

    Everywhere else, keys and handles stay as the animator left them.
    """
    parts = check_keyable(face, curves.names)
    spans = {}
    for control in curves.names:
        changed = np.abs(curves.column(control) - previous.column(control)) > _ROUNDING
        if len(rows := np.flatnonzero(changed)):
            spans[control] = slice(max(rows[0] - 1, 0), rows[-1] + 2)
    frames = timing.frames(curves.times)
    actions = _write(parts, curves, frames, spans, name, key_tolerance, replace=False)
    follow_take(face)
    return actions[0] if actions else None


def read_curves(
    face: Object, names: Sequence[str], times: Floats, timing: Timing | None = None
) -> ControlCurves:
    """Sample the face's action at these seconds, without layers. A slider with no curve holds."""
    frames = (timing or Timing.of(scene_of(face))).frames(times)
    keys = control_keys(face_parts(face))
    channels = {channel.name: channel for channel in face_channels(face)}
    values = np.empty((len(times), len(names)))
    for column, name in enumerate(names):
        if name in channels:
            check_address(channels[name].address)
            values[:, column] = read_channel(channels[name], frames)
            continue
        if name not in keys:
            raise FacewrightError(
                f"'{face.name}' has no slider '{name}'.{did_you_mean(name, [*keys, *channels])}"
            )
        block = keys[name]
        curve = find_curve(cast(Key, block.id_data), value_path(name))
        held = unlayered_value(block.id_data, value_path(name), 0, block.value)
        sampled = held if curve is None or curve.mute else sample_curve(curve, frames)
        values[:, column] = np.clip(sampled, block.slider_min, block.slider_max)
    return ControlCurves(tuple(names), times, values)


def read_played_curves(
    face: Object, names: Sequence[str], times: Floats, timing: Timing
) -> ControlCurves:
    """Sample the face's action at these seconds, with the layers over it."""
    if not any(map(layer_tracks, face_owners(face))):
        return read_curves(face, names, times, timing)
    return ControlCurves(tuple(names), times, Stack(face).shown(names, timing.frames(times)))


def _write(
    parts: Sequence[Object],
    curves: ControlCurves,
    frames: Floats,
    spans: dict[str, slice],
    name: str,
    tolerance: float,
    replace: bool,
) -> list[Action]:
    keys = {}
    for control, span in spans.items():
        at, values = frames[span], curves.column(control)[span].astype(np.float32)
        kept = reduce_keys(at, values, max(tolerance - _ROUNDING, 0.0))
        keys[control] = at[kept], values[kept]
    actions, channels = [], face_channels(parts[0])
    # An object's rest is where it stands, which is lost once it is animated.
    if stored_channels(parts[0]) is None and any(not c.address.bone for c in channels):
        store_channels(parts[0], channels)
    for part in filter(free_keys, parts):
        owner = key_of(part)
        paths = {value_path(key.name): key.name for key in free_keys(part) if key.name in keys}
        if paths or part == parts[0]:
            title = name if part == parts[0] else f"{name} ({part.name})"
            actions.append(start_action(owner, title, paths if replace else ()))
            for path, control in paths.items():
                set_keys(ensure_curve(owner, path), *keys[control])
            owner.update_tag()
    allowed = max(tolerance - _ROUNDING, 0.0)
    actions += write_channels(channels, curves, frames, spans, name, allowed, replace)
    return actions
