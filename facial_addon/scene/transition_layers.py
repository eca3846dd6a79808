"""Transitions on a face's timeline. Each goes on a layer, so the keys beneath stay as they are."""

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.motion.transitions.model import TransitionModel
from ...core.motion.transitions.settings import MAX_DURATION
from ...core.motion.transitions.workflow import Filled, fill_between_keys, replace_range
from ...core.rig.curves import ControlCurves
from .face_parts import scene_of
from .layer_list import editable_stack
from .layers import set_curve_layer
from .rig_cache import cached_rig
from .timing import Timing

_CONTEXT = 0.1  # seconds read beyond a range, to see how the face is moving


def fill_keys(face: Object, model: TransitionModel | None, first: int, last: int) -> Filled:
    """Fill between the keyed poses from one frame to another. A key on any control is a pose."""
    stack, timing = editable_stack(face), Timing.of(scene_of(face), 0)
    keyed = {
        name: frames
        for name, target in stack.first.items()
        if len(frames := stack.playback[target.owner].key_frames(target, []))
    }
    if not keyed:
        raise FacewrightError(f"'{face.name}' has no keys. Key two poses first.")
    frames, names = np.unique(np.concatenate([*keyed.values()])), tuple(keyed)
    begin, end = np.searchsorted(frames, [first, last + 1])
    reach = int(_CONTEXT * timing.fps) + 2
    frames = frames[max(begin - reach, 0) : end + reach]
    keys = ControlCurves(names, frames / timing.fps, stack.shown(names, frames))
    within = (timing.seconds(first), timing.seconds(last))
    filled = fill_between_keys(keys, timing.fps, model, cached_rig(face), within)
    _take_over(face, f"Transitions {first}-{last}", filled, keys.times, timing)
    return filled


def replace_frames(face: Object, model: TransitionModel | None, first: int, last: int) -> Filled:
    """Take over between two frames, from what the face shows up to the first and after the last."""
    if last - first < 2:
        raise FacewrightError("The range has no frame between its ends. Choose a longer one.")
    stack, timing = editable_stack(face), Timing.of(scene_of(face), 0)
    if timing.seconds(last - first) > MAX_DURATION:
        raise FacewrightError(f"A transition lasts up to {MAX_DURATION:g} s. Choose fewer frames.")
    reach, names = int(_CONTEXT * timing.fps) + 1, tuple(stack.first)
    frames = np.arange(first - reach, last + reach + 1.0)
    shown = ControlCurves(names, frames / timing.fps, stack.shown(names, frames))
    seconds = timing.seconds(first), timing.seconds(last)
    filled = replace_range(shown, *seconds, model, cached_rig(face))
    _take_over(face, f"Transition {first}-{last}", filled, np.array(filled.spans[0]), timing)
    return filled


def place_curves(face: Object, layer: str, curves: ControlCurves, frame: float) -> None:
    """Let the curves take over from this frame until they end."""
    frames = Timing.of(scene_of(face), frame).frames(curves.times - curves.times[0])
    frames = np.concatenate([frames[:1] - 1, frames, frames[-1:] + 1])
    values = np.pad(curves.values, ((1, 1), (0, 0)), "edge")
    amounts = np.pad(np.ones((len(curves.times), 1)), ((1, 1), (0, 0)))
    set_curve_layer(face, layer, curves.names, frames, values, amounts, "REPLACE")


def _take_over(face: Object, layer: str, filled: Filled, keys: Floats, timing: Timing) -> None:
    """Put the transitions on the layer, which has no say at the times of the keys."""
    curves = filled.curves
    rows = (curves.times >= filled.spans[0][0]) & (curves.times <= filled.spans[-1][1])
    times, values = curves.times[rows], curves.values[rows]
    amounts = np.isin(times, keys, invert=True)[:, None].astype(float)
    set_curve_layer(face, layer, curves.names, timing.frames(times), values, amounts, "REPLACE")
