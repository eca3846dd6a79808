"""Calibrated cameras as Blender cameras, under one empty that is their world."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.vision.camera import Camera
from ...formats.camera_file import camera_from_json, camera_to_json
from .face_parts import meters_per_unit, rig_to_world
from .fcurves import key_columns, start_action
from .footage_playback import Player
from .footage_record import LENS, MOUNT, camera_mount, scene_cameras
from .head_motion import continuous_rotations, head_bone
from .record import stored_record

if TYPE_CHECKING:
    from ...core.vision.projection import Pinning

_SENSOR = 36.0
_TO_BLENDER = np.diag([1.0, -1.0, -1.0])  # a Blender camera looks along -Z with +Y up
_UPRIGHT = Matrix.Rotation(-np.pi / 2, 4, "X")  # so that the first camera looks along +Y


def calibration_of(camera: Object) -> Camera:
    return camera_from_json(json.loads(stored_record(camera)[LENS]["json"]), f"'{camera.name}'")


def add_cameras(scene: Scene, cameras: Sequence[Camera], players: Sequence[Player]) -> list[Object]:
    """Give the scene these cameras. Earlier ones are reused, and their empty stays where it is."""
    added: list[Any] = scene_cameras(scene)
    mount = camera_mount(scene) or _new_mount(scene)
    for each in added:
        remove_footage(each.data)
    for each in added[len(cameras) :]:
        bpy.data.batch_remove([each, each.data, *filter(is_mark, each.children)])
    del added[len(cameras) :]
    for order, camera in enumerate(cameras):
        if order == len(added):
            added.append(bpy.data.objects.new(camera.name, bpy.data.cameras.new(camera.name)))
            mount.users_collection[0].objects.link(added[order])
        each = added[order]
        each.name, each.parent = camera.name, mount
        fit_camera(each, camera, order, players[order] if players else None)
    if scene.camera is None or scene.camera in added:
        look_through(scene, scene.camera or added[0])
    return added


def fit_camera(fitted: Any, camera: Camera, order: int, player: Player | None) -> None:
    """Give a camera object the pose, in its parent's meters, the lens and the footage."""
    turn = Matrix((camera.rotation.T @ _TO_BLENDER).tolist())
    fitted.matrix_basis = Matrix.LocRotScale(camera.center.tolist(), turn, None)
    stored_record(fitted)[LENS] = {"order": order, "json": json.dumps(camera_to_json(camera))}
    _set_lens(fitted.data, camera, meters_per_unit(fitted.parent))
    if player:
        _add_background(fitted.data, camera, player)


def look_through(scene: Scene, camera: Object) -> None:
    """Make this the scene's camera, with its picture's size and the shape of its pixels."""
    lens, render = calibration_of(camera), scene.render
    scene.camera, (render.resolution_x, render.resolution_y) = camera, lens.size
    render.pixel_aspect_x, render.pixel_aspect_y = lens.focal.max() / lens.focal


def attach_to_head(child: Any, face: Object) -> None:
    """Make the child's own coordinates the rig's space, wherever the head or its bone goes."""
    if bone := head_bone(face):
        child.parent, child.parent_type, child.parent_bone = bone.id_data, "BONE", bone.name
        tail = Matrix.Translation((0, bone.bone.length, 0))
        at_rest = child.parent.matrix_world @ bone.bone.matrix_local @ tail
    else:
        child.parent, child.parent_type, at_rest = face, "OBJECT", face.matrix_world
    child.matrix_parent_inverse = at_rest.inverted_safe() @ Matrix(rig_to_world(face).tolist())


def key_mount(scene: Scene, face: Object, pinning: "Pinning", frames: Floats) -> None:
    """Move the cameras about the head as they moved about the actor."""
    mount: Any = camera_mount(scene)
    _clear_keys(mount)
    attach_to_head(mount, face)
    mount.rotation_mode, mount.scale = "QUATERNION", (pinning.scale,) * 3
    start_action(mount, mount.name, ())
    turns = continuous_rotations(pinning.rotations, "QUATERNION")
    for path, values in (("location", pinning.translations), ("rotation_quaternion", turns)):
        key_columns(mount, path, frames, values)
    stored_record(mount)["keyed"] = True


def free_mount(scene: Scene) -> None:
    """Stop the cameras from following a take that is not their footage's."""
    mount = camera_mount(scene)
    if mount and stored_record(mount).pop("keyed", False):
        _clear_keys(mount)


def _new_mount(scene: Scene) -> Object:
    mount = stored_record(scene)[MOUNT] = bpy.data.objects.new("Cameras", None)
    scene.collection.objects.link(mount)
    mount.matrix_basis = _UPRIGHT @ Matrix.Scale(1 / meters_per_unit(mount), 4)
    mount.empty_display_size = 0.03
    return mount


def _clear_keys(owner: Any) -> None:
    action = owner.animation_data and owner.animation_data.action
    owner.animation_data_clear()
    if action and not action.users:
        bpy.data.actions.remove(action)


def remove_footage(data: Any) -> None:
    """Remove our background, but none that the user has added."""
    for background in list(data.background_images):
        if (clip := background.clip) and stored_record(clip, create=False):
            background.clip = None
            data.background_images.remove(background)
            if clip.users <= clip.use_extra_user:
                _clear_keys(clip)
                bpy.data.movieclips.remove(clip)


def is_mark(candidate: Object) -> bool:
    """Return whether this is one of the empties that mark an object's ends in a camera."""
    return "end" in stored_record(candidate, create=False)


def _set_lens(data: Any, camera: Camera, unit: float) -> None:
    (across, down), size = camera.focal, np.array(camera.size)
    data.sensor_fit, data.sensor_width = "HORIZONTAL", _SENSOR
    data.lens = _SENSOR * across / size[0]
    off_center = (camera.principal + 0.5 - size / 2) / size[0]
    data.shift_x, data.shift_y = -off_center[0], off_center[1] * across / down
    data.clip_start, data.clip_end, data.display_size = 0.01 / unit, 1000 / unit, 0.04


def _add_background(data: Any, camera: Camera, player: Player) -> None:
    """Blender's camera is a pinhole, so the footage is undistorted behind it."""
    background = data.background_images.new()
    background.source, background.clip = "MOVIE_CLIP", player.clip
    background.frame_method, background.display_depth = "STRETCH", "FRONT"
    data.show_background_images = True
    player.key_clip()
    stored_record(player.clip)  # marks it as ours
    if player.turns % 2:
        background.frame_method, background.scale = "FIT", max(camera.size) / min(camera.size)
    background.rotation = player.turns * np.pi / 2
    if camera.distortion.any() and not player.turns:
        set_clip_lens(player.clip, camera)
        background.clip_user.use_render_undistorted = True


def set_clip_lens(clip: Any, camera: Camera) -> None:
    """Describe the lens in Blender's Brown model, whose Y is up and whose p1 is OpenCV's p2."""
    lens, stored = clip.tracking.camera, camera.resized(tuple(clip.size))
    lens.distortion_model, lens.sensor_width = "BROWN", _SENSOR
    lens.focal_length = _SENSOR * stored.focal[0] / stored.size[0]
    lens.pixel_aspect = stored.focal[0] / stored.focal[1]
    lens.principal_point = (2 * (camera.principal + 0.5) / camera.size - 1) * [1, -1]
    lens.brown_k1, lens.brown_k2, lens.brown_k3, lens.brown_k4 = camera.radial_polynomial(4)
    lens.brown_p1, lens.brown_p2 = camera.coefficients[3], -camera.coefficients[2]
