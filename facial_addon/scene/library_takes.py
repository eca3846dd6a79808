"""The takes that a scene holds, as curves by name."""

import math
from typing import NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ...core.rig.curves import ControlCurves
from .animation import read_curves, read_played_curves
from .controls import control_names
from .fcurves import action_curves
from .layer_takes import named_takes, present_take
from .layer_targets import face_owners
from .layer_tracks import layer_tracks
from .record import stored_record
from .timing import Timing


class Playing(NamedTuple):
    """The take that the timeline shows, and the scene frames of its ends."""

    name: str
    start: float
    end: float
    is_solved: bool  # or else keyed by hand, or nothing but layers


def playing_take(scene: Scene, face: Object) -> Playing | None:
    owners = face_owners(face)
    ends = [end for owner in owners for curve in action_curves(owner) for end in curve.range()]
    if take := present_take(face, owners):
        start, duration = take["start"], take["duration"]
        end = start + duration * Timing.of(scene).fps if duration >= 0 else max(ends)
        return Playing(take["name"], start, end, True)
    if ends:
        action = next(o.animation_data.action for o in owners if len(action_curves(o)))
        return Playing(action.name, min(1, math.floor(min(ends))), max(ends), False)
    if any(map(layer_tracks, owners)):
        return Playing(face.name, min(1, scene.frame_start), scene.frame_end, False)
    return None


def scene_takes(
    scene: Scene, face: Object | None, use_layers: bool = False
) -> dict[str, ControlCurves]:
    """Return the latest solve of each take on any face. Where two have a take, `face` wins."""
    takes: dict[str, ControlCurves] = {}
    for other in scene.objects:
        if other != face and other.type == "MESH" and _was_keyed(other):
            takes.update(named_takes(other))
    if face is None:
        return takes
    takes.update(named_takes(face))
    if playing := playing_take(scene, face):
        timing = Timing.of(scene, playing.start)
        times = np.arange(max(round(playing.end - playing.start), 0) + 1) / timing.fps
        read = read_played_curves if use_layers or not playing.is_solved else read_curves
        takes[playing.name] = read(face, control_names(face), times, timing)
    return takes


def _was_keyed(candidate: Object) -> bool:
    return "character" in stored_record(candidate, create=False)
