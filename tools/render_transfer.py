"""Render docs/images/transfer.png: the sample head above a stout one that got its shapes.

Run it with a Python that has bpy: python tools/render_transfer.py [OUT.png] [WIDTH] [SAMPLES]
"""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from facewright.core.progress import finish
from facewright.core.transfer.workflow import transfer_rig_steps
from facewright.facial_addon.scene.files import new_scene
from facewright.facial_addon.scene.rig_builder import build_mesh
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.materials import dress_sample_head
from facewright.sample_scenes.other_head import stout_head
from facewright.sample_scenes.studio import add_camera, light_portrait

_POSES: tuple[dict[str, float], ...] = (
    {},
    {"mouthSmile": 1, "cheekSquint": 0.6, "jawOpen": 0.2},
    {"jawOpen": 0.8, "browInnerUp": 1, "browOuterUp": 1, "eyeWide": 1},
    {"mouthPucker": 1, "eyeBlink": 1},
    {"browDown": 1, "noseSneer": 0.8, "mouthFrown": 1, "eyeLookOutLeft": 1, "eyeLookInRight": 1},
)
_ACROSS, _DOWN = 0.24, 0.29  # meters between heads


def main(out: str = "docs/images/transfer.png", width: str = "1100", samples: str = "16") -> None:
    scene: Any = new_scene()
    source = sample_rig()
    # By shape, so that the picture shows the automatic match and not the shared vertex order.
    target = finish(transfer_rig_steps(source, stout_head(), match="shape")).rig
    for row, rig in enumerate((source, target)):
        for column, pose in enumerate(_POSES):
            values = [
                pose.get(name, pose.get(name.removesuffix("Left").removesuffix("Right"), 0))
                for name in rig.control_names
            ]
            mesh = build_mesh(replace(rig.neutral, positions=rig.pose(np.array(values))), "Head")
            dress_sample_head(mesh)
            head = bpy.data.objects.new("Head", mesh)
            head.location = ((column - (len(_POSES) - 1) / 2) * _ACROSS, 0, -row * _DOWN)
            head.rotation_euler.z = -0.25
            scene.collection.objects.link(head)
    light_portrait(scene, scene.collection)
    middle = Vector((0, 0, 0.015 - _DOWN / 2))
    camera: Any = add_camera(scene, scene.collection, middle, Vector((0, -1, 0))).data
    camera.type, camera.ortho_scale = "ORTHO", len(_POSES) * _ACROSS + 0.02
    render = scene.render
    render.engine, scene.cycles.samples, scene.cycles.max_bounces = "CYCLES", int(samples), 1
    scene.cycles.use_denoising, render.dither_intensity = False, 0
    render.resolution_x = int(width)
    render.resolution_y = round(int(width) * 2 * _DOWN / camera.ortho_scale)
    render.image_settings.color_mode, render.image_settings.compression = "RGB", 90
    render.use_stamp_filename = render.use_stamp_date = render.use_stamp_render_time = False
    render.filepath = str(Path(out).resolve())
    bpy.ops.render.render(write_still=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # bpy 4.5 can hang at exit
