"""Renders a simulated head-camera shoot with Blender's Workbench, in a process of its own."""

import json
import os
from pathlib import Path
from typing import Any

import bpy
import cv2
import numpy as np
from mathutils import Matrix
from mathutils.bvhtree import BVHTree

from ..core.arrays import Bools, Floats
from ..core.vision.camera import Camera
from .head_camera import Shoot
from .head_camera_paint import Surface, surfaces

_OVERSAMPLING = 1.25  # with the lens's blur, this stands in for an anti-aliasing pass
_GRAZING = np.cos(np.radians(75))


def render_and_exit(parameters: str, folder: str) -> None:
    """Write each camera's pictures, through its lens, and what it can see."""
    cv2.setNumThreads(1)
    shoot, out = Shoot(**json.loads(parameters)), Path(folder)
    who, parts = shoot.actor, surfaces(shoot.actor, shoot.head)
    triangles = np.vstack([part.triangles for part in parts])
    used, compact = np.unique(triangles, return_inverse=True)
    polygons = compact.reshape(-1, 3).tolist()
    scene, mesh = _stage(parts, who.rig.neutral.positions[used], polygons)
    lenses = [_lens(camera) for camera in shoot.cameras]
    scene.render.filepath = str(out / "render.bmp")
    # Workbench's lights take Z for up.
    upright = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
    seen = []
    for frame in range(shoot.frames):
        world = shoot.mesh(frame)
        mesh.vertices.foreach_set("co", (world[used] @ upright.T).astype(np.float32).ravel())
        mesh.update()
        scene.display.shading.studiolight_rotate_z = 0.35 * np.sin(frame * shoot.step / 70)
        for camera, (size, focal, maps) in zip(shoot.cameras, lenses, strict=True):
            pose = np.eye(4)
            pose[:3, :3] = upright @ camera.rotation.T * [1, -1, -1]
            pose[:3, 3] = upright @ camera.center
            scene.camera.matrix_world = Matrix(pose.tolist())
            scene.camera.data.lens = 36 * focal / size[0]
            scene.render.resolution_x, scene.render.resolution_y = size
            bpy.ops.render.render(write_still=True)
            pinhole = cv2.GaussianBlur(np.asarray(cv2.imread(scene.render.filepath)), (0, 0), 0.6)
            picture = cv2.remap(pinhole, maps[0], maps[1], cv2.INTER_LINEAR)
            cv2.imwrite(str(out / f"{camera.name}_{frame}.png"), picture)
        tree: Any = BVHTree.FromPolygons(world[used].tolist(), polygons, all_triangles=True)
        pupils = shoot.eye_centers[frame] + who.eye_radius * shoot.gaze_directions[frame]
        points = np.vstack([*(dots.sample(world) for dots in who.dots), pupils])
        seen.append([_visible(tree, camera, points) for camera in shoot.cameras])
    np.save(out / "visible.npy", np.swapaxes(seen, 0, 1))
    os._exit(0)  # bpy can hang at exit


def _stage(parts: list[Surface], positions: Floats, polygons: list[list[int]]) -> tuple[Any, Any]:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene: Any = bpy.context.scene
    mesh: Any = bpy.data.meshes.new("Actor")
    mesh.from_pydata(positions.tolist(), [], polygons)
    mesh.shade_smooth()
    uvs = np.vstack([part.uvs for part in parts]).astype(np.float32)
    mesh.uv_layers.new().uv.foreach_set("vector", uvs.ravel())
    slots = np.repeat(np.arange(len(parts)), [len(part.triangles) for part in parts])
    mesh.polygons.foreach_set("material_index", slots.astype(np.int32))
    for part in parts:
        height, width, _ = part.texture.shape
        image: Any = bpy.data.images.new("Texture", width, height)
        pixels = np.dstack([part.texture.clip(0, 1), np.ones((height, width))])
        image.pixels.foreach_set(pixels.astype(np.float32).ravel())
        material: Any = bpy.data.materials.new("Surface")
        if bpy.app.version < (5, 0):
            material.use_nodes = True
        material.roughness = part.roughness
        node = material.node_tree.nodes.new("ShaderNodeTexImage")
        node.image, material.node_tree.nodes.active = image, node
        mesh.materials.append(material)
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.camera.data.sensor_fit, scene.camera.data.clip_start = "HORIZONTAL", 0.05
    scene.camera.data.clip_end = 2
    scene.collection.objects.link(scene.camera)
    scene.collection.objects.link(bpy.data.objects.new("Actor", mesh))
    scene.render.engine, scene.display.render_aa = "BLENDER_WORKBENCH", "OFF"
    scene.display.shading.color_type = "TEXTURE"
    scene.display.shading.use_world_space_lighting = True
    scene.view_settings.view_transform, scene.view_settings.exposure = "Standard", 1.0
    scene.render.image_settings.file_format, scene.render.dither_intensity = "BMP", 0
    return scene, mesh


def _lens(camera: Camera) -> tuple[tuple[int, int], float, Floats]:
    """Return the size and focal length of a pinhole picture, and each pixel's place in it."""
    width, height = camera.size
    focal = _OVERSAMPLING * float(camera.matrix[0, 0])
    pixels = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(float)
    rays = camera.rays(pixels.reshape(-1, 2)) @ camera.rotation.T
    offsets = focal * rays[:, :2] / rays[:, 2:]
    size = 2 * np.ceil(np.abs(offsets).max(axis=0) + 2).astype(int)
    maps = (offsets + (size - 1) / 2).T.reshape(2, height, width).astype(np.float32)
    return (int(size[0]), int(size[1])), focal, maps


def _visible(tree: Any, camera: Camera, points: Floats) -> Bools:
    """Return which points are in the picture, uncovered, and not seen at a grazing angle."""
    pixels = camera.project(points)
    seen = ((pixels > 3) & (pixels < np.subtract(camera.size, 4))).all(axis=1)
    center = camera.center
    for index, point in enumerate(points):
        reach = np.linalg.norm(point - center)
        way = (point - center) / reach
        _, normal, _, distance = tree.ray_cast(center.tolist(), way.tolist())
        seen[index] &= bool(
            normal is not None and distance > reach - 0.0008 and abs(way @ normal) > _GRAZING
        )
    return np.asarray(seen)
