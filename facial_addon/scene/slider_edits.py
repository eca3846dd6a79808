"""Set and key sliders by hand, on a face with or without a take."""

from collections.abc import Mapping, Sequence

import numpy as np
from bpy.types import Object

from . import layers
from .controls import control_names
from .face_parts import scene_of
from .live_pose import key_pose, read_pose, set_pose

_UNCHANGED = 1e-5

# By face: what sliders read before they were moved by hand. One with no curve has no other record.
_unmoved: dict[int, dict[str, float]] = {}


def move_sliders(face: Object, values: Mapping[str, float]) -> None:
    """Set the sliders on all of the face's parts, and key them if auto-keying is on."""
    names, unmoved = list(values), _unmoved.setdefault(face.session_uid, {})
    if fresh := [name for name in names if name not in unmoved]:
        unmoved.update(zip(fresh, read_pose(face, fresh).tolist(), strict=True))
    set_pose(face, names, list(values.values()))
    if scene_of(face).tool_settings.use_keyframe_insert_auto:
        key_sliders(face, names)


def key_sliders(face: Object, names: Sequence[str]) -> int:
    """Key what the sliders show, and return how many were keyed.

    A take keeps its curves: what differs from it goes on the edit layer.
    """
    unmoved = _unmoved.get(face.session_uid, {})
    before = {name: unmoved.pop(name) for name in names if name in unmoved}
    if not layers.takes_layers(face):
        key_pose(face, names)
        return len(names)
    frame, everything = scene_of(face).frame_current_final, control_names(face)
    shown = read_pose(face, everything)
    wanted = dict(zip(everything, shown.tolist(), strict=True))
    try:
        set_pose(face, list(before), list(before.values()))
        played = layers.read_layered(face, names, np.array([frame]))[0]
        offsets = {name: wanted[name] - old for name, old in zip(names, played, strict=True)}
        offsets = {name: float(step) for name, step in offsets.items() if abs(step) > _UNCHANGED}
        if offsets:
            layers.add_edit(face, offsets, frame)
    finally:
        set_pose(face, everything, shown)  # the sliders that are not keyed yet stay as they were
    return len(offsets)
