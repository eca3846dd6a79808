"""Pose the real rig and look at Blender's result, then put everything back."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from .bulk import mesh_positions
from .channel_search import skeleton_of
from .channels import Channel
from .deformer_rig_parts import in_marker_rig
from .face_parts import (
    free_keys,
    has_shapes,
    rig_to_world,
    scene_of,
    transformed,
    update_transforms,
)
from .fcurves import HAS_SLOTS

# The modifiers that keep the vertices and need no time. The others are off while sampling.
DEFORMING = {
    *("ARMATURE", "CAST", "CORRECTIVE_SMOOTH", "CURVE", "HOOK", "LAPLACIANDEFORM", "LATTICE"),
    *("MESH_DEFORM", "SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH", "SURFACE_DEFORM", "WARP"),
}
_REST_POSE = {
    "location": (0, 0, 0),
    "rotation_euler": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "rotation_axis_angle": (0, 0, 1, 0),
    "scale": (1, 1, 1),
}


def change(undo: ExitStack, holder: Any, field: str, value: Any) -> None:
    """Set a field until `undo` closes."""
    old = getattr(holder, field)
    old = tuple(old) if isinstance(value, tuple) else old
    if old != value:
        setattr(holder, field, value)
        undo.callback(setattr, holder, field, old)


@contextmanager
def at_rest(parts: Sequence[Object], channels: Sequence[Channel]) -> Iterator[None]:
    """Hold the face's skeletons, channels and sliders at rest and unanimated, and show its cage."""
    face, scene = parts[0], scene_of(parts[0])
    owners = [channel.address.owner for channel in channels]
    found = [*parts, *map(skeleton_of, parts), *(o for o in owners if isinstance(o, Object))]
    objects = list(dict.fromkeys(filter(None, found)))
    skeletons = [each for each in objects if each.type == "ARMATURE"]
    for each in objects:
        if each.mode == "EDIT":
            raise FacewrightError(
                f"'{each.name}' is in Edit Mode, where it cannot be posed. Leave it."
            )
    keys = [part.data.shape_keys for part in parts if has_shapes(part)]
    with ExitStack() as values, ExitStack() as settings:
        # Giving an action back poses its owner, so values that were never keyed go back after it.
        values.callback(update_transforms, face)
        settings.callback(update_transforms, face)
        for channel in channels:
            _remember(values, channel)
        for bone in (bone for skeleton in skeletons for bone in skeleton.pose.bones):
            for field, rest in _REST_POSE.items():
                values.callback(_restore, bone, field, tuple(getattr(bone, field)))
                _restore(bone, field, rest)
        for each in objects:
            for field in _REST_POSE:
                values.callback(_restore, each, field, tuple(getattr(each, field)))
        for block in (block for part in parts for block in free_keys(part)):
            values.callback(setattr, block, "value", block.value)
            block.value = 0.0
        for owner in dict.fromkeys([*skeletons, *owners, *keys]):
            _stop_animation(settings, owner)
        for skeleton in skeletons:
            change(settings, skeleton.data, "pose_position", "POSE")
        for mesh in (each for each in scene.objects if each.type == "MESH"):
            if mesh in parts or skeleton_of(mesh) in skeletons:  # a body would only cost time
                for modifier in mesh.modifiers:
                    if modifier.type not in DEFORMING or in_marker_rig(modifier):
                        change(settings, modifier, "show_viewport", False)
        for part in parts:
            change(settings, part, "show_only_shape_key", False)
        keep_evaluated(settings, objects, face)
        for channel in channels:
            channel.address.set(channel.rest)
        update_transforms(face)
        yield


def keep_evaluated(undo: ExitStack, objects: Sequence[Object], face: Object) -> None:
    """Have Blender evaluate these objects until `undo` closes, even the disabled ones."""
    for each in objects:
        change(undo, each, "hide_viewport", False)
    update_transforms(face)
    scene = scene_of(face)
    layer: Any = scene.view_layers[0]
    for each in objects:
        if not each.evaluated_get(layer.depsgraph).is_evaluated:
            scene.collection.objects.link(each)
            undo.callback(scene.collection.objects.unlink, each)


class Poser:
    """Gives Blender's vertices (V, 3) in rig space for control values. Use it within `at_rest`."""

    def __init__(
        self, parts: Sequence[Object], channels: Sequence[Channel], names: Sequence[str]
    ) -> None:
        self._parts, self._values = parts, np.zeros(len(names))
        self._layer: Any = scene_of(parts[0]).view_layers[0]
        self._to_rig = np.linalg.inv(rig_to_world(parts[0]))
        blocks = [block for part in parts for block in free_keys(part)]
        self._blocks = [[block for block in blocks if block.name == name] for name in names]
        self._channels = [[each for each in channels if each.name == name] for name in names]

    def __call__(self, values: Floats) -> Floats:
        for control in np.flatnonzero(values != self._values):
            for block in self._blocks[control]:
                block.value = values[control]
            for channel in self._channels[control]:
                channel.address.set(channel.to_blender(values[control]))
        self._values = values.copy()
        self._layer.update()
        return np.concatenate([self._positions(part) for part in self._parts])

    def _positions(self, part: Object) -> Floats:
        evaluated = part.evaluated_get(self._layer.depsgraph)
        local = mesh_positions(evaluated.data)
        matrix = (self._to_rig @ np.array(evaluated.matrix_world)).astype(np.float32)
        return transformed(matrix, local)


def _remember(undo: ExitStack, channel: Channel) -> None:
    if not channel.address.code:  # transforms are remembered whole
        undo.callback(channel.address.set, channel.address.get())


def _restore(holder: Any, field: str, value: tuple[float, ...]) -> None:
    if tuple(getattr(holder, field)) != value:
        setattr(holder, field, value)


def _stop_animation(undo: ExitStack, owner: Any) -> None:
    animation = owner.animation_data
    if animation is None:
        return
    if animation.use_tweak_mode:
        raise FacewrightError(
            f"An NLA strip of '{owner.name}' is being edited. "
            "Leave tweak mode (Tab in the NLA editor)."
        )
    if animation.action and HAS_SLOTS:
        undo.callback(setattr, animation, "action_slot", animation.action_slot)
    change(undo, animation, "action", None)
    change(undo, animation, "use_nla", False)
