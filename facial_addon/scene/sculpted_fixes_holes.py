"""The holes in the pose space that a rig's animation falls into: where fixes are wanted."""

import math

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats, Ints
from ...core.deform.quality import find_holes
from ...core.errors import FacewrightError
from ...core.progress import Progress, Steps
from .deformer_rig import read_markers
from .deformer_rig_parts import need_armature
from .deformer_storage import load_deformer, need_block
from .face_parts import scene_of
from .record import stored_record

_READ_AT_ONCE = 200
_MOST_FRAMES = 20_000  # past these, evenly spaced ones are searched


def whole_frames(first: float, last: float) -> Ints:
    frames = np.arange(math.ceil(first - 1e-3), max(math.floor(last), math.ceil(first)) + 1)
    return frames[:: len(frames) // _MOST_FRAMES + 1]


def animation_steps(head: Object) -> Steps[tuple[Ints, Floats]]:
    """Return the frames of the rig's action, or else of the scene, and the markers in them."""
    animation, scene = need_armature(head).animation_data, scene_of(head)
    if animation and animation.action:
        frames = whole_frames(*animation.action.frame_range)
    elif animation and animation.nla_tracks:
        frames = whole_frames(scene.frame_start, scene.frame_end)
    else:
        raise FacewrightError(f"The rig of '{head.name}' has no animation. Play a take first.")
    blocks = []
    for first in range(0, len(frames), _READ_AT_ONCE):
        yield Progress(first / len(frames), "Reading the animation")
        blocks.append(read_markers(head, frames[first : first + _READ_AT_ONCE].tolist()))
    return frames, np.concatenate(blocks)


def store_holes(head: Object, frames: Ints, markers: Floats) -> int:
    """List the holes that the markers (F, M, 3) fall into, and return how many there are."""
    holes = find_holes(load_deformer(head).deformer, markers)
    action = need_armature(head).animation_data.action
    stored_record(head)["deformer_holes"] = {
        "model": need_block(head)["token"],
        "action": action.name if action else "",
        "found": {
            str(number): {
                "frame": int(frames[hole.frame]),
                "marker": hole.marker,
                "gap": hole.gap,
                "nearest": hole.nearest or "",
                "frames": hole.frames,
            }
            for number, hole in enumerate(holes)
        },
    }
    return len(holes)
