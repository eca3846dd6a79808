"""An armature's action as a `BodyMotion` in the world, and back.

The body is the hips and the bones below them. Keys are read directly, so any action can be read
without playing it. Bones' scale, constraints and drivers are not part of the motion.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
from bpy.types import Action, Object
from scipy.spatial.transform import Rotation

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.motion.body.rotations import to_eulers, to_matrices, to_quaternions
from ...core.motion.body.skeleton import BodyMotion, Skeleton, turned
from ...core.settings import did_you_mean
from ...formats.bvh import MAX_POSES
from . import fcurves
from .face_parts import scene_of, update_transforms
from .timing import Timing

_ON_THE_FLOOR = 0.15  # of the rest pose's height
_FEWEST_KEYED = 0.25  # of the bones; fingers are often left out
_STILL = 1e-5  # of the skeleton's size
_ROTATION_PATHS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}


def body_bones(armature: Object, root: str = "") -> list[Any]:
    """Return the hips and the bones below them. A bone on the floor that carries all is skipped."""
    if armature.type != "ARMATURE" or not len(armature.pose.bones):
        raise FacewrightError(f"'{armature.name}' is not an armature with bones. Choose a body.")
    bones = armature.pose.bones
    if root and root not in bones:
        hint = did_you_mean(root, bones.keys())
        raise FacewrightError(f"'{armature.name}' has no bone '{root}'.{hint}")

    def largest(among: Any) -> Any:
        return max(among, key=lambda bone: len(bone.children_recursive))

    hips = bones[root] if root else largest(bone for bone in bones if not bone.parent)
    heights = {bone.name: (armature.matrix_world @ bone.bone.head_local).z for bone in bones}
    floor = min(heights.values()) + _ON_THE_FLOOR * float(np.ptp([*heights.values()]))
    below = hips
    while not root and (
        len(below.children) == 1 or (below.children and heights[below.name] < floor)
    ):
        below = largest(below.children)
    hips = below if below.children else hips
    return [hips, *hips.children_recursive]


def body_curves(armature: Object, action: Action | None = None) -> Any:
    """Return the F-curves of the armature's own action, or those that another has for bones."""
    animation = armature.animation_data
    if action is None or (animation and action == animation.action):
        return fcurves.action_curves(armature)
    for slot in action.slots if fcurves.HAS_SLOTS else [None]:
        curves = fcurves.slot_curves(action, slot)
        if any(curve.data_path.startswith("pose.bones") for curve in curves):
            return curves
    return ()


def keyed_frames(armature: Object, action: Action | None = None) -> Floats:
    """Return the frames from the first key to the last, as far apart as dense keys are."""
    curves = [each for each in body_curves(armature, action) if len(each.keyframe_points)]
    if not curves:
        raise FacewrightError(f"'{armature.name}' has no keys. Import or assign an action first.")
    first, last = min(c.range()[0] for c in curves), max(c.range()[1] for c in curves)
    steps: int = max(round(last - first), max(len(c.keyframe_points) for c in curves) - 1)
    if steps * len(armature.pose.bones) > MAX_POSES:
        raise FacewrightError(
            f"The action of '{armature.name}' is past the limit of {MAX_POSES:,} frames times "
            "bones. Work on it in parts."
        )
    return np.linspace(first, last, steps + 1)


def is_body_action(armature: Object, action: Action) -> bool:
    """Return whether the action turns enough of the armature's bones to be a take of it."""
    keyed = {curve.data_path for curve in body_curves(armature, action) if not curve.is_empty}
    turning = [bone.path_from_id(_rotation_path(bone)) in keyed for bone in body_bones(armature)]
    return sum(turning) >= _FEWEST_KEYED * len(turning)


def ignored_motion(armature: Object, root: str = "") -> list[str]:
    """Return warnings about what moves the body besides the action's keys."""
    bound = [
        each.name
        for each in (armature, *body_bones(armature, root))
        if any(rule.enabled and rule.influence for rule in each.constraints)
    ]
    remedy = "Bake them into the action first (Pose > Animation > Bake Action)."
    return [f"Constraints, such as those of '{name}', were ignored. {remedy}" for name in bound[:1]]


def read_motion(
    armature: Object, frames: Floats | None = None, action: Action | None = None, root: str = ""
) -> BodyMotion:
    """Return the motion at evenly spaced frames, by default `keyed_frames`, in Blender's units."""
    update_transforms(armature)
    bones = body_bones(armature, root)
    frames = keyed_frames(armature, action) if frames is None else np.asarray(frames, float)
    sampler = _Sampler(armature, body_curves(armature, action), frames)
    skeleton, axes, scale = _rest(armature, bones)
    turns = np.stack([sampler.rotation(bone) for bone in bones], axis=1)
    places = np.stack([sampler.location(bone) for bone in bones], axis=1)
    rotations = axes @ turns @ axes.swapaxes(1, 2)
    shifts = turned(axes, places) * scale
    carrier = sampler.carrier(bones[0])
    rotations[:, 0] = _rigid(carrier) @ turns[:, 0] @ axes[0].T
    path = turned(carrier[:, :3, :3], places[:, 0]) + carrier[:, :3, 3]
    shifts[:, 0] = 0
    slides = np.abs(shifts).max() > _STILL * np.abs(skeleton.rest_points()).max()
    step = float(frames[1] - frames[0]) if len(frames) > 1 else 1.0
    rate = Timing.of(scene_of(armature)).fps / step
    return BodyMotion(skeleton, path, rotations, rate, shifts if slides else None)


def write_motion(
    armature: Object,
    motion: BodyMotion,
    frames: Floats,
    name: str,
    joints: Collection[str] | None = None,
    alone: bool = False,
) -> Action:
    """Key the motion, or only these joints, in a copy of the action. The old action is kept.

    The skeleton is the one that `read_motion` gives. Keys outside `frames` stay, unless `alone`.
    """
    fcurves.check_animatable(armature, armature.name)
    update_transforms(armature)
    bones = [armature.pose.bones[each] for each in motion.skeleton.names]
    sampler = _Sampler(armature, body_curves(armature), frames)
    _, axes, scale = _rest(armature, bones)
    turns = axes.swapaxes(1, 2) @ motion.rotations @ axes
    shifts = np.zeros(turns.shape[:3]) if motion.shifts is None else motion.shifts
    places = turned(axes.swapaxes(1, 2), shifts) / scale
    carrier = sampler.carrier(bones[0])
    turns[:, 0] = _rigid(carrier).swapaxes(1, 2) @ motion.rotations[:, 0] @ axes[0]
    places[:, 0] = turned(np.linalg.inv(carrier[:, :3, :3]), motion.root - carrier[:, :3, 3])

    keys = {}
    for joint, bone in enumerate(bones):
        if joints is None or bone.name in joints:
            path = _rotation_path(bone)
            old = sampler.values(bone, path)[0]
            keys[bone.path_from_id(path)] = _spelled(turns[:, joint], bone.rotation_mode, old)
            if not joint or np.abs(places[:, joint] - sampler.location(bone)).max() > _STILL:
                keys[bone.path_from_id("location")] = places[:, joint]
    action = fcurves.start_action(armature, name, keys if alone else ())
    for path, values in keys.items():
        fcurves.key_columns(armature, path, frames, values)
    return action


class _Sampler:
    """An action's values at some frames. A channel without keys has its present value."""

    def __init__(self, armature: Object, curves: Any, frames: Floats) -> None:
        self._armature, self._frames = armature, frames
        self._curves = {
            (curve.data_path, curve.array_index): curve
            for curve in curves
            if not curve.mute and not curve.is_empty
        }

    def values(self, owner: Any, name: str) -> Floats:
        values = np.tile(np.array(getattr(owner, name), float), (len(self._frames), 1))
        for index in range(values.shape[1]):
            if curve := self._curves.get((owner.path_from_id(name), index)):
                values[:, index] = fcurves.sample_curve(curve, self._frames)
        return values

    def location(self, owner: Any) -> Floats:
        connected = owner != self._armature and owner.bone.use_connect
        return self.values(owner, "location") * (not connected)

    def rotation(self, owner: Any) -> Floats:
        mode, values = owner.rotation_mode, self.values(owner, _rotation_path(owner))
        if mode == "QUATERNION":
            values[~values.any(axis=1), 0] = 1
            return to_matrices(np.roll(values, -1, axis=1))
        if mode == "AXIS_ANGLE":
            lengths = np.maximum(np.linalg.norm(values[:, 1:], axis=1, keepdims=True), 1e-12)
            turns = Rotation.from_rotvec(values[:, :1] * values[:, 1:] / lengths)
        else:
            turns = Rotation.from_euler(mode.lower(), values[:, ["XYZ".index(a) for a in mode]])
        return np.asarray(turns.as_matrix())

    def carrier(self, hips: Any) -> Floats:
        """Return the world matrices (F, 4, 4) of the hips without their own keys."""
        armature = self._armature
        present = _Sampler(armature, (), self._frames[:1])._basis(armature)
        matrices = np.array(armature.matrix_world) @ np.linalg.pinv(present) @ self._basis(armature)
        for bone in reversed(hips.parent_recursive):
            rest = np.array(bone.bone.matrix_local)
            matrices = matrices @ rest @ self._basis(bone) @ np.linalg.inv(rest)
        return np.asarray(matrices @ np.array(hips.bone.matrix_local))

    def _basis(self, owner: Any) -> Floats:
        matrices = np.tile(np.eye(4), (len(self._frames), 1, 1))
        matrices[:, :3, :3] = self.rotation(owner) * self.values(owner, "scale")[:, None]
        matrices[:, :3, 3] = self.location(owner)
        return matrices


def _rest(armature: Object, bones: list[Any]) -> tuple[Skeleton, Floats, float]:
    """Return the skeleton in the armature's axes, each bone's axes (J, 3, 3), and the scale."""
    world = np.array(armature.matrix_world)[:3, :3]
    scales = np.linalg.norm(world, axis=0)
    if np.linalg.det(world) <= 0 or np.ptp(scales) > 1e-3 * scales.max():
        raise FacewrightError(f"'{armature.name}' is mirrored or stretched. Apply its scale first.")
    scale, names = float(scales.mean()), tuple(bone.name for bone in bones)
    parents = np.array([-1, *(names.index(bone.parent.name) for bone in bones[1:])])
    heads = np.array([bone.bone.head_local for bone in bones], float) * scale
    tips = np.array([bone.bone.tail_local for bone in bones], float) * scale - heads
    tips[parents[1:]] = 0
    offsets = heads - heads[parents] * (parents >= 0)[:, None]
    axes = _rigid(np.array([bone.bone.matrix_local for bone in bones]))
    return Skeleton(names, parents, offsets, tips), axes, scale


def _rigid(matrices: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrices[:, :3, :3].astype(float))
    return np.asarray(left @ right)


def _rotation_path(owner: Any) -> str:
    return _ROTATION_PATHS.get(owner.rotation_mode, "rotation_euler")


def _spelled(turns: Floats, mode: str, old: Floats) -> Floats:
    """Return the rotations as a mode's channels, starting as near as can be to the old values."""
    if mode == "QUATERNION":
        values = np.roll(to_quaternions(turns), 1, axis=1)
        return -values if values[0] @ old < 0 else values
    if mode == "AXIS_ANGLE":
        quaternions = to_quaternions(turns)
        sines = np.linalg.norm(quaternions[:, :3], axis=1, keepdims=True)
        axes = np.where(sines > 1e-9, quaternions[:, :3] / np.maximum(sines, 1e-9), old[1:])
        return np.hstack([2 * np.arctan2(sines, quaternions[:, 3:]), axes])
    values = to_eulers(turns, mode[::-1])[:, [mode[::-1].index(axis) for axis in "XYZ"]]
    other = values * [-1 if axis == mode[1] else 1 for axis in "XYZ"] + np.pi
    values = max(values, other, key=lambda each: np.cos(each[0] - old).sum())
    return np.asarray(values + 2 * np.pi * np.round((old - values[0]) / (2 * np.pi)))
