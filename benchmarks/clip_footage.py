"""Simulated ordinary video: the sample head, rendered in Blender in known poses."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..core.vision.frame import Image
from ..sample_scenes.head import sample_rig


def render_poses(poses: Sequence[Mapping[str, float]], side: int = 256) -> list[Image]:
    """Return a picture of each pose: control values, and the head's `yaw` and `pitch` in degrees.

    Positive angles turn the head to its left and down.
    """
    import bpy

    from ..sample_scenes.scene import build_sample_scene

    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene: Any = bpy.context.scene
    rig, images = sample_rig(), []
    face: Any = build_sample_scene(scene)
    face.shape_key_clear()
    scene.camera.location, scene.camera.rotation_euler = (0, -0.6, 0), (np.pi / 2, 0, 0)
    scene.camera.data.lens = 60
    scene.render.engine, scene.display.render_aa = "BLENDER_WORKBENCH", "FXAA"
    scene.render.resolution_x = scene.render.resolution_y = side
    scene.view_settings.exposure = 1
    with tempfile.TemporaryDirectory() as folder:
        scene.render.filepath = str(Path(folder, "frame.png"))
        for pose in poses:
            controls = np.array([pose.get(name, 0.0) for name in rig.control_names])
            face.data.vertices.foreach_set("co", rig.pose(controls).astype(np.float32).ravel())
            face.data.update()
            face.rotation_euler = np.radians([pose.get("pitch", 0), 0, pose.get("yaw", 0)])
            bpy.ops.render.render(write_still=True)
            images.append(np.asarray(cv2.imread(scene.render.filepath), np.uint8))
    return images
