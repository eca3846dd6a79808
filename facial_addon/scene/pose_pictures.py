"""Small Workbench pictures of a face's poses, rendered in a scene of their own."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.geometry.rigid import Similarity
from .control_places import face_anatomy
from .face_parts import face_parts, rig_to_world, scene_of, transformed
from .pose_store import PICTURE_SIZE
from .still_mesh import still_mesh

# The picture's scene is in the face's own frame: millimeters, Y up, facing +Z.
_MIDDLE, _VIEW_WIDTH, _DISTANCE = (0.0, 21.0), 184.0, 650.0
_INSIDE = 110.0  # eyes and teeth are within this of the picture's middle, and hair is not
_BLENDER_FRONT = np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]])
_TRIAL = (
    "import bpy, os; r = bpy.context.scene.render; r.engine = 'BLENDER_WORKBENCH'; "
    "r.resolution_x = r.resolution_y = 8; bpy.ops.render.render(); os._exit(0)"
)


def render_pose(face: Object, values: Mapping[str, float]) -> bytes:
    """Return a picture of the face in this pose, from its front. The user's scene is not posed."""
    if bpy.app.background and not _can_render():
        raise FacewrightError("This machine has no graphics driver for Workbench to render with.")
    rig, anatomy = face_anatomy(face)
    to_face = anatomy.to_face if anatomy else _whole_view(rig.neutral.positions)
    controls = np.clip([values.get(name, 0.0) for name in rig.control_names], *rig.limits)
    parts = face_parts(face)
    with ExitStack() as cleanup:

        def temporary(collection: Any, block: Any) -> Any:
            cleanup.callback(collection.remove, block)
            return block

        def add(data: Any) -> Any:
            added = temporary(bpy.data.objects, bpy.data.objects.new("Pose Picture", data))
            scene.collection.objects.link(added)
            return added

        clay = temporary(bpy.data.materials, bpy.data.materials.new("Pose Picture"))
        clay.diffuse_color, clay.roughness = (0.62, 0.52, 0.46, 1.0), 0.6
        scene = temporary(bpy.data.scenes, bpy.data.scenes.new("Pose Picture"))
        posed = to_face.apply(rig.pose(controls))
        add(temporary(bpy.data.meshes, still_mesh(parts, rig.neutral, posed, lambda: clay)))
        for other, matrix in _inner_objects(face, parts, to_face):
            add(other.data).matrix_world = Matrix(matrix.tolist())
        camera = temporary(bpy.data.cameras, bpy.data.cameras.new("Pose Picture"))
        camera.lens = camera.sensor_width * _DISTANCE / _VIEW_WIDTH
        camera.clip_start, camera.clip_end = 0.3 * _DISTANCE, 2 * _DISTANCE
        scene.camera = add(camera)
        scene.camera.location = (*_MIDDLE, _DISTANCE)
        return _render(scene)


def _whole_view(positions: Floats) -> Similarity:
    """Frame all of a mesh that cannot be read as a face, from Blender's front."""
    scale = 0.85 * _VIEW_WIDTH / max(float(np.ptp(positions, axis=0).max()), 1e-12)
    middle = _BLENDER_FRONT @ (positions.min(axis=0) + positions.max(axis=0)) / 2
    return Similarity(_BLENDER_FRONT, np.array([*_MIDDLE, 0]) - scale * middle, scale)


def _inner_objects(
    face: Object, parts: list[Object], to_face: Similarity
) -> Iterator[tuple[Object, Floats]]:
    """Yield the eyes and the like that no control moves, each with its matrix to the picture."""
    to_picture = np.eye(4)
    to_picture[:3, :3] = to_face.scale * to_face.rotation
    to_picture[:3, 3] = to_face.apply(np.zeros(3))
    to_picture = to_picture @ np.linalg.inv(_unposed(face) @ rig_to_world(face))
    for other in scene_of(face).objects:
        if other.type == "MESH" and other not in parts and not other.hide_render:
            matrix = to_picture @ _unposed(other) @ np.array(other.matrix_world)
            count = len(other.data.vertices)
            some: Any = [other.data.vertices[n].co for n in range(0, count, count // 50 + 1)]
            places = transformed(matrix, np.reshape(some, (-1, 3))) - (*_MIDDLE, -30)
            if count and np.linalg.norm(places, axis=1).max() < _INSIDE:
                yield other, matrix


def _unposed(child: Object) -> Floats:
    """Return the matrix (4, 4) that takes an object on a bone back to where it is at rest."""
    skeleton = child.parent
    if skeleton is None:
        return np.eye(4)
    bone = skeleton.pose.bones.get(child.parent_bone) if child.parent_type == "BONE" else None
    if bone is None:
        return _unposed(skeleton)
    posed = skeleton.matrix_world @ bone.matrix
    back = skeleton.matrix_world @ bone.bone.matrix_local @ posed.inverted_safe()
    return _unposed(skeleton) @ np.array(back)


def _render(scene: Any) -> bytes:
    render = scene.render
    render.engine, render.film_transparent, render.dither_intensity = "BLENDER_WORKBENCH", True, 0
    render.resolution_x = render.resolution_y = PICTURE_SIZE
    render.use_compositing = render.use_sequencer = False
    scene.display.render_aa, scene.display.shading.color_type = "5", "TEXTURE"
    scene.view_settings.exposure = 0.7
    with suppress(TypeError):  # a studio's color configuration may not have it
        scene.view_settings.view_transform = "Standard"
    images = bpy.data.images
    before = set(images)
    try:
        with tempfile.TemporaryDirectory() as folder:
            render.filepath = str(Path(folder) / "pose.png")
            # A render ends by playing the context's animation, over any pose that is not keyed.
            with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
                bpy.ops.render.render(write_still=True, scene=scene.name)
            pixels = np.empty(4 * PICTURE_SIZE**2, np.float32)
            images.load(render.filepath).pixels.foreach_get(pixels)  # type: ignore[attr-defined]
    except (RuntimeError, OSError) as error:
        raise FacewrightError(f"Blender could not render: {str(error).strip()}") from error
    finally:
        for image in set(images) - before:
            images.remove(image)
    return np.round(255 * pixels).astype(np.uint8).tobytes()


@cache
def _can_render() -> bool:
    """Try it in another process: with no graphics driver, Blender aborts instead of raising."""
    blender = [bpy.app.binary_path, "--background", "--factory-startup", "--python-expr"]
    command = [*(blender if bpy.app.binary_path else [sys.executable, "-c"]), _TRIAL]
    try:
        return subprocess.run(command, capture_output=True, timeout=60).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False
