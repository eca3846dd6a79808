"""A picture behind a camera, with landmarks: empties that hang in front of it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np
from bpy.types import Context, Image, Object
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from .face_parts import meters_per_unit, rig_to_world, transformed, update_transforms
from .morphable_parts import LANDMARK, PICTURE, landmark_empties, picture_camera
from .record import check_version

if TYPE_CHECKING:
    from ...core.transfer.morphable_picture import PictureCamera, PictureLandmarks

_VERSION = 1
_SENSOR = 36.0


def load_picture(path: Path) -> Image:
    try:
        image = bpy.data.images.load(str(path))
    except RuntimeError as error:
        raise FacewrightError(f"Cannot read the picture '{path}'. Check the path.") from error
    if not all(image.size):
        bpy.data.images.remove(image)
        raise FacewrightError(f"'{path.name}' is not a picture. Choose a PNG, JPEG or the like.")
    return image


def show_picture(
    context: Context,
    head: Object,
    view: "PictureCamera",
    landmarks: "PictureLandmarks",
    image: Image | None,
) -> Object:
    """Give the head's picture camera, made if need be, this picture and these landmarks."""
    camera: Any = picture_camera(head)
    if camera is None:
        name = f"{head.name} Picture"
        camera = bpy.data.objects.new(name, bpy.data.cameras.new(name))
        context.collection.objects.link(camera)
        camera.parent = head
    bpy.data.batch_remove(landmark_empties(camera))
    camera[PICTURE] = {"version": _VERSION, "size": list(view.size)}
    camera.data.background_images.clear()
    if image:
        background = camera.data.background_images.new()
        background.image, background.frame_method = image, "FIT"
        background.display_depth, background.alpha = "FRONT", 0.6
        camera.data.show_background_images = True
    for name, vertex in zip(landmarks.names, landmarks.vertices, strict=True):
        _new_landmark(camera, name, int(vertex))
    place_camera(head, camera, view, landmarks.pixels)
    _look_through(context, camera, view.size)
    return camera


def place_camera(head: Object, camera: Any, view: "PictureCamera", pixels: Floats) -> None:
    """Move the camera, and keep its landmarks at these pixels, which are in the empties' order."""
    update_transforms(head)
    to_rig, matrix = view.from_model.inverse(), np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = to_rig.rotation, to_rig.translation
    location, rotation, _ = Matrix((rig_to_world(head) @ matrix).tolist()).decompose()
    camera.matrix_parent_inverse = head.matrix_world.inverted_safe()
    camera.matrix_basis = Matrix.LocRotScale(location, rotation, None)
    middle = transformed(np.array(head.matrix_world), np.array(head.bound_box).mean(axis=0))
    distance, data = float(np.linalg.norm(middle - np.array(location))), camera.data
    data.type, data.sensor_fit, data.sensor_width, data.lens = "PERSP", "AUTO", _SENSOR, view.lens
    data.shift_x = data.shift_y = 0.0
    data.clip_start, data.display_size = distance / 20, 0.1 / meters_per_unit(head)
    data.clip_end = max(data.clip_end, 10 * distance)
    depth = 0.4 * distance  # in front of the face, so that a click finds them
    flat = (pixels - np.divide(view.size, 2)) * [1, -1] / (view.lens / _SENSOR * max(view.size))
    for empty, (x, y) in zip(_in_order(camera), flat, strict=True):
        empty.matrix_parent_inverse.identity()
        empty.location = (x * depth, y * depth, -depth)
        empty.empty_display_size = 0.02 * depth * float(np.ptp(flat, axis=0).max())
    update_transforms(head)


def read_landmarks(camera: Any) -> "PictureLandmarks":
    """Return where the camera now sees its landmarks."""
    from ...core.transfer.morphable_picture import PictureLandmarks

    check_version(camera[PICTURE], _VERSION, camera)
    update_transforms(camera)
    (width, height), empties = camera[PICTURE]["size"], _in_order(camera)
    places = np.array([each.matrix_world.translation for each in empties]).reshape(-1, 3)
    seen = transformed(np.array(camera.matrix_world.normalized().inverted_safe()), places)
    focal = camera.data.lens / camera.data.sensor_width * max(width, height)
    pixels = focal * seen[:, :2] / np.maximum(-seen[:, 2:], 1e-9) * [1, -1]
    return PictureLandmarks(
        (width, height),
        tuple(each[LANDMARK]["name"] for each in empties),
        np.array([each[LANDMARK]["vertex"] for each in empties], int),
        pixels + np.array([width, height]) / 2,
    )


def add_landmark(camera: Object, name: str, vertex: int, in_world: Floats) -> Object:
    """Add a landmark for a vertex, over the place where the camera sees it."""
    seen = transformed(np.array(camera.matrix_world.inverted_safe()), in_world)
    others = landmark_empties(camera)
    empty = _new_landmark(camera, name, vertex)
    empty.location = (0.4 * seen).tolist()
    empty.empty_display_size = others[0].empty_display_size if others else 0.002 * abs(seen[2])
    return empty


def _in_order(camera: Object) -> list[Object]:
    return sorted(landmark_empties(camera), key=lambda each: each[LANDMARK]["order"])


def _new_landmark(camera: Object, name: str, vertex: int) -> Object:
    order = camera[PICTURE]["added"] = camera[PICTURE].get("added", 0) + 1
    empty = bpy.data.objects.new(name, None)
    empty[LANDMARK] = {"name": name, "vertex": vertex, "order": order}
    empty.parent, empty.empty_display_type = camera, "SPHERE"
    empty.show_in_front, empty.lock_location = True, (False, False, True)
    camera.users_collection[0].objects.link(empty)
    return empty


def _look_through(context: Context, camera: Object, size: tuple[int, int]) -> None:
    """A camera's frame has the scene's shape, which is set only if no other camera relies on it."""
    scene = context.scene
    if scene.camera in (None, camera):
        scene.camera = camera
        scene.render.resolution_x, scene.render.resolution_y = size
    else:
        # The lens is quoted for the picture's longer side, so that must span the frame's.
        frame = scene.render.resolution_x, scene.render.resolution_y
        for background in camera.data.background_images:
            background.scale = max(frame) / max(size) / min(np.divide(frame, size))
    space: Any = context.space_data
    if space and space.type == "VIEW_3D":
        space.use_local_camera, space.camera = scene.camera != camera, camera
        space.region_3d.view_perspective = "CAMERA"
