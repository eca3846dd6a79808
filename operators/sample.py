"""Open the sample scene."""

import math

import bpy
from bpy.types import Context

from ..facial_addon.scene import storage
from ..facial_addon.scene.timing import Timing
from .base import FacewrightOperator


class FACEWRIGHT_OT_open_sample_scene(FacewrightOperator):
    """Add a scene with a sample head and a simulated take. Your own scenes stay as they are"""

    bl_idname = "facewright.open_sample_scene"
    bl_label = "Open Sample Scene"

    def run(self, context: Context) -> str:
        from ..sample_scenes.scene import build_sample_scene
        from ..sample_scenes.take import sample_take

        take = sample_take()
        if context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        scene = bpy.data.scenes.new("Facewright Sample")
        (context.window or context.window_manager.windows[0]).scene = scene
        scene.facewright.face = build_sample_scene(scene)  # type: ignore[attr-defined]
        scene.frame_end = math.ceil(Timing.of(scene).frames(take.times)[-1])
        storage.store_take(scene, take)
        return f"Opened the scene '{scene.name}'. Press Solve."


CLASSES = (FACEWRIGHT_OT_open_sample_scene,)
