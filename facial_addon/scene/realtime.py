"""Build a compressed face in a scene of its own, from the original's objects or from nothing."""

import math
from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Key, Object, Scene

from ...core.arrays import Floats
from ...core.rig.curves import ControlCurves
from ...core.rig.face_rig import FaceRig
from ...core.transfer.realtime.compression import Compression
from .animation import read_played_curves
from .channel_search import bones_following_keys
from .channels import store_channels
from .controls import face_channels
from .export_timeline import timeline_of
from .face_parts import face_parts, key_of, scene_of, transformed, value_path
from .fcurves import ensure_curve, set_keys, start_action
from .key_shapes import clear_shape_keys, set_positions
from .placement import placements, unposed_matrix
from .realtime_drivers import drive_compressed, follow
from .realtime_record import store_map
from .rig_builder import add_key, build_mesh, check_limits
from .timing import Timing

_SLIDER_LIMIT = 10.0
_SCENE_SETTINGS = (
    *("render.fps", "render.fps_base", "unit_settings.system", "unit_settings.scale_length"),
    *("frame_end", "frame_start", "frame_current", "camera", "world"),
)
_SUFFIX = " Real Time"
_RESHAPING = {"SUBSURF", "MULTIRES", "MIRROR", "SOLIDIFY", "MASK", "TRIANGULATE"}


def played_curves(face: Object, rig: FaceRig) -> tuple[ControlCurves, float] | None:
    """Return what the face's controls play now and its first frame, if they move."""
    timeline = timeline_of(scene_of(face), face, face_parts(face))
    curves = read_played_curves(face, rig.control_names, timeline.samples(), timeline.timing)
    return (curves, timeline.timing.start_frame) if np.ptp(curves.values, axis=0).any() else None


def skeleton_notes(face: Object) -> tuple[str, ...]:
    if not _is_sampled(face):
        return ()
    return (
        f"Bones or properties control '{face.name}'. In the compressed face they are sliders and "
        "their motion is in the shapes, so it has no armature.",
    )


def build_compressed(
    compression: Compression,
    original: Object | None = None,
    curves: ControlCurves | None = None,
    start_frame: float | None = None,
    *,
    sliders: bool = True,
) -> tuple[Scene, list[Object]]:
    """Return a new scene and the compressed parts in it, the face first. Nothing else changes.

    With an `original`, the parts are copies of its own, and the scene shares its other objects.
    Without `sliders`, the shapes are keyed directly, as a file holds them.
    """
    rig, names = compression.rig, compression.map.names
    check_limits(rig.controls if sliders else (), {})
    name = (original.name if original else rig.name.removesuffix(".npz")) + _SUFFIX
    scene = bpy.data.scenes.new(name)
    if original is None:
        parts, to_rig = [bpy.data.objects.new(name, build_mesh(rig.neutral, name))], [np.eye(4)]
        scene.collection.objects.link(parts[0])
        scene.frame_end = scene.frame_end if curves is None else scene.frame_start
    else:
        parts, to_rig = _copy_scene(original, scene)
    face, start = parts[0], 0
    for part, matrix in zip(parts, to_rig, strict=True):
        own, to_part = slice(start, start := start + len(part.data.vertices)), np.linalg.inv(matrix)
        neutral = transformed(to_part, rig.neutral.positions[own])
        set_positions(part.data.vertices, neutral)
        basis = part.shape_key_add(name="Basis", from_mix=False)
        while basis.name in (*rig.control_names, *names):
            basis.name += "_"
        for control in rig.controls if sliders and part == face else ():
            add_key(face, control.name, control.minimum, control.maximum)
        for shape, delta in zip(names, compression.deltas[:, own], strict=True):
            if part == face or delta.any():
                block = add_key(part, shape, -_SLIDER_LIMIT, _SLIDER_LIMIT)
                set_positions(block.points, neutral + delta @ to_part[:3, :3].T)
                if part != face:
                    follow(key_of(part), block.name, key_of(face))
        part.data.update()
    store_channels(face, [])  # or a jaw bone would be taken for the jaw slider's missing shape
    if sliders:
        drive_compressed(key_of(face), rig, compression.map)
        store_map(key_of(face), rig, compression.map)
    if curves is not None:
        frames = Timing.of(scene, start_frame).frames(curves.times)
        values = curves.values if sliders else compression.map.weights(rig, curves.values)
        _key(face, frames, values)
        scene.frame_end = max(scene.frame_end, math.ceil(frames[-1]))
    return scene, parts


def remove_compressed(scene: Scene, parts: Sequence[Object]) -> None:
    """Undo `build_compressed`."""
    animation = key_of(parts[0]).animation_data
    action = [animation.action] if animation and animation.action else []
    keys = [key_of(part) for part in parts]
    bpy.data.batch_remove([scene, *parts, *(part.data for part in parts), *keys, *action])


def replace_original(original: Object, parts: Sequence[Object]) -> Scene:
    """Put compressed parts in the place of the original's, which are deleted. Return that scene."""
    home, stage = scene_of(original), parts[0].users_scene[0]
    home.frame_end = max(home.frame_end, stage.frame_end)
    olds = face_parts(original)
    bpy.data.scenes.remove(stage)
    for old, part in zip(olds, parts, strict=True):
        name, mesh = old.name, old.data
        if mesh.shape_keys:
            _redirect_drivers(mesh.shape_keys, key_of(parts[0]))
        old.user_remap(part)
        if not part.users_scene:
            home.collection.objects.link(part)
        bpy.data.objects.remove(old)
        mesh_name = mesh.name
        if mesh.users == mesh.use_fake_user:
            bpy.data.batch_remove([mesh, *filter(None, [mesh.shape_keys])])
        part.name, part.data.name = name, mesh_name
    return home


def _redirect_drivers(old: Key, new: Key) -> None:
    """Make what followed the original's sliders, such as an eye bone, follow the new ones."""
    for user in bpy.data.user_map(subset=[old])[old] - {old}:
        for owner in (user, getattr(user, "node_tree", None)):
            animation = getattr(owner, "animation_data", None)
            for curve in animation.drivers if animation else ():
                for target in (t for variable in curve.driver.variables for t in variable.targets):
                    if target.id == old:
                        target.id = new


def _is_sampled(face: Object) -> bool:
    return bool(face_channels(face) or bones_following_keys(face_parts(face)))


def _copy_scene(face: Object, scene: Scene) -> tuple[list[Object], list[Floats]]:
    """Fill the scene as the face's is, with keyless copies of its parts. Return their matrices."""
    home, originals, is_sampled = scene_of(face), face_parts(face), _is_sampled(face)
    for path in _SCENE_SETTINGS:
        group, _, field = path.rpartition(".")
        setattr(getattr(scene, group, scene), field, home.path_resolve(path))
    copies: dict[Object, Any] = {part: part.copy() for part in originals}
    for part, copy in copies.items():
        copy.data = part.data.copy()
        copy.name = copy.data.name = part.name + _SUFFIX
        copy.show_only_shape_key = False
        clear_shape_keys(copy)
        for name in [name for name in copy.keys() if name.startswith("facewright")]:  # noqa: SIM118
            del copy[name]
        if is_sampled:  # the shapes now hold what the skeleton did
            copy.animation_data_clear()
            copy.constraints.clear()
            copy.parent = None
            copy.matrix_basis = unposed_matrix(part).T.tolist()
            for modifier in [each for each in copy.modifiers if each.type not in _RESHAPING]:
                copy.modifiers.remove(modifier)
        elif part.parent in copies:
            inverse = part.matrix_parent_inverse.copy()
            copy.parent = copies[part.parent]
            copy.matrix_parent_inverse = inverse
    for each in home.objects:
        if each in copies or each.visible_get(view_layer=home.view_layers[0]):
            scene.collection.objects.link(copies.get(each, each))
    return list(copies.values()), placements(face, originals)


def _key(face: Object, frames: Floats, values: Floats) -> None:
    """Key the first shape keys after the basis, one for each column."""
    key = key_of(face)
    start_action(key, face.name, ())
    for block, column in zip(key.key_blocks[1:], values.T, strict=False):
        set_keys(ensure_curve(key, value_path(block.name)), frames, column)
