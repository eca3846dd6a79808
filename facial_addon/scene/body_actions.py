"""A file's actions as takes of a body, and transitions keyed as new actions."""

from dataclasses import replace
from itertools import pairwise

import bpy
import numpy as np
from bpy.types import Action, Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.motion.body.body_trial import replayed
from ...core.motion.body.model import BodyModel
from ...core.motion.body.poses import Body, joints_in, restricted
from ...core.motion.body.recordings import BodyRecordings, clip_of
from ...core.motion.body.searching import search_steps
from ...core.motion.body.skeleton import BodyMotion
from ...core.motion.body.workflow import Bridged, join_takes, replace_ranges
from ...core.motion.clips import Clip
from ...core.motion.harness.scenarios import Scenario
from ...core.progress import Progress, Steps
from . import armature_motion as motions
from .face_parts import scene_of
from .fcurves import key_frames
from .timing import Timing

_MADE = "facewright_transition"  # marks an action that is not to be learned from


def library_steps(armature: Object) -> Steps[tuple[dict[str, BodyMotion], list[str]]]:
    """Return the takes among the file's actions that fit the armature, and warnings."""
    like, takes, warnings = rest_motion(armature).skeleton, {}, []
    for number, action in enumerate(bpy.data.actions):
        yield Progress(number / len(bpy.data.actions), "Reading actions")
        if action.get(_MADE) or not motions.is_body_action(_performer(armature, action), action):
            continue
        try:
            take = action_take(armature, action)
            joints_in(take.skeleton, like, f"'{action.name}'", f"'{armature.name}'")
            takes[action.name] = take
        except FacewrightError as error:
            warnings.append(f"Left out: {error}")
    if not takes:
        raise FacewrightError(
            f"No action moves the bones of '{armature.name}'. Import takes, or choose a folder "
            "of BVH files under Takes."
        )
    return takes, warnings


def rest_motion(armature: Object) -> BodyMotion:
    """Return one frame, for its skeleton. The armature needs no action."""
    return motions.read_motion(armature, np.zeros(1))


def action_take(armature: Object, action: Action) -> BodyMotion:
    """Return the action, within its manual frame range if it has one."""
    performer = _performer(armature, action)
    if not motions.is_body_action(performer, action):
        raise FacewrightError(f"'{action.name}' does not move this body. Choose another action.")
    return motions.read_motion(performer, _frames(performer, action), action)


def bridge_frames(
    armature: Object, model: BodyModel | None, first: int, last: int, path: str
) -> Bridged:
    frames = motions.keyed_frames(armature)
    _check_range(armature, frames, first, last)
    return _replace(armature, model, frames, np.array([first, last]), path, "Bridged")


def fill_keys(armature: Object, model: BodyModel | None, path: str) -> Bridged:
    """Make a transition between each two frames at which a bone's rotation has a key."""
    frames = motions.keyed_frames(armature)
    turns = [c for c in motions.body_curves(armature) if ".rotation_" in c.data_path]
    keys = np.concatenate([frames[[0, -1]], *map(key_frames, turns)])
    return _replace(armature, model, frames, keys, path, "Filled")


def append_action(
    armature: Object, model: BodyModel | None, action: Action, duration: float
) -> Bridged:
    own = armature.animation_data.action if armature.animation_data else None
    frames = _frames(armature, own)
    takes = [
        (armature.name, motions.read_motion(armature, frames)),
        (action.name, action_take(armature, action)),
    ]
    joined = join_takes(takes, model, duration)
    _key(armature, joined.motion, float(frames[0]), f"{own.name} + {action.name}")
    return joined


def replay_scenario(
    armature: Object, model: BodyModel | None, recordings: BodyRecordings, scenario: Scenario
) -> None:
    rest, like = rest_motion(armature), recordings.bodies[0]
    joints = joints_in(rest.skeleton, like.skeleton, f"'{armature.name}'", "the takes")
    names = tuple(rest.skeleton.names[joint] for joint in joints)
    body = Body.of(
        replace(restricted(rest, like.skeleton, joints).skeleton, names=names), like.feet
    )
    motion = replayed(recordings, scenario, model, body)[0]
    _key(armature, motion, scene_of(armature).frame_start, f"Scenario {scenario.number}")


def similar_steps(
    armature: Object, takes: dict[str, BodyMotion], first: int, last: int, count: int
) -> Steps[list[str]]:
    """Key the moments most like these frames as actions, and return their names, best first.

    The best is left playing.
    """
    frames, source = motions.keyed_frames(armature), armature.animation_data.action.name
    _check_range(armature, frames, first, last)
    takes = takes | {source: motions.read_motion(armature, frames)}
    start, end = _rows(frames, np.array([first, last]))
    wanted = Clip(source, start + 1, end + 1, rate=takes[source].rate)
    matches = yield from search_steps(takes, wanted, count)
    body, names = Body.found_in(takes[source]), []
    for clip in reversed([match.clip for match in matches]):
        take = clip_of(takes[clip.source], clip)
        joints = joints_in(take.skeleton, body.skeleton, f"'{clip.source}'", f"'{source}'")
        take = restricted(take, body.skeleton, joints)
        motion = body.motion(Body.of(take.skeleton, body.feet).poses(take), take.rate)
        name = f"{clip.source} {clip.first}-{clip.last}"
        _key(armature, motion, scene_of(armature).frame_start, name)
        names.append(armature.animation_data.action.name)
    return names[::-1]


def _check_range(armature: Object, frames: Floats, first: int, last: int) -> None:
    if not frames[0] - 0.5 <= first <= last <= frames[-1] + 0.5:
        raise FacewrightError(
            f"Frames {first} to {last} are not a range within the keys of '{armature.name}', "
            f"{frames[0]:.0f} to {frames[-1]:.0f}. Choose other frames."
        )


def _rows(frames: Floats, keys: Floats) -> list[int]:
    return [round(row) for row in np.interp(keys, frames, np.arange(len(frames)))]


def _replace(
    armature: Object, model: BodyModel | None, frames: Floats, keys: Floats, path: str, word: str
) -> Bridged:
    rows = sorted(set(_rows(frames, keys)))
    ranges = [(first, last) for first, last in pairwise(rows) if last - first > 1]
    if not ranges:
        raise FacewrightError(
            "There is no frame to fill. Widen the range, or delete keys between the poses."
        )
    made = replace_ranges(motions.read_motion(armature, frames), ranges, model, path)
    _key(armature, made.motion, float(frames[0]), f"{armature.animation_data.action.name} {word}")
    return made


def _key(armature: Object, motion: BodyMotion, start: float, name: str) -> None:
    frames = Timing.of(scene_of(armature), start).frames(motion.times)
    action = motions.write_motion(armature, motion, frames, name, alone=True)
    action[_MADE] = True


def _performer(armature: Object, action: Action) -> Object:
    """An imported take comes with an armature of its own proportions."""
    owners = (
        each
        for each in (armature, *bpy.data.objects)
        if each.type == "ARMATURE" and each.animation_data and each.animation_data.action == action
    )
    return next(owners, armature)


def _frames(armature: Object, action: Action | None) -> Floats:
    frames = motions.keyed_frames(armature, action)
    if action and action.use_frame_range:
        inside = frames[(frames > action.frame_start - 0.01) & (frames < action.frame_end + 0.01)]
        if not len(inside):
            raise FacewrightError(
                f"The manual frame range of '{action.name}' has no keys. Move it."
            )
        return inside
    return frames
