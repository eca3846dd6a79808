"""Render docs/images/wrinkles.png: the simulated scans' wrinkles off, on, and their masks.

Run it with a Python that has bpy: python tools/render_wrinkles.py [OUT.png] [WIDTH] [SAMPLES]
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

import facewright
from facewright.facial_addon.scene.files import new_scene
from facewright.facial_addon.scene.wrinkle_images import read_tiles, write_image
from facewright.sample_scenes.materials import plain_material, set_inputs
from facewright.sample_scenes.studio import add_camera, light_portrait

_POSES = (
    {"browInnerUp": 1, "browOuterUp": 1, "mouthSmile": 0.9, "cheekSquint": 0.7, "eyeSquint": 0.3},
    {"browDown": 1, "noseSneer": 0.8, "eyeSquint": 0.8, "cheekSquint": 0.7, "mouthUpperUp": 0.5},
)


def main(out: str = "docs/images/wrinkles.png", width: str = "440", samples: str = "24") -> None:
    scene: Any = new_scene()
    facewright.register()
    operators: Any = bpy.ops.facewright  # type: ignore[attr-defined]
    operators.add_sample_scans()
    operators.add_wrinkle_masks()
    operators.bake_wrinkle_maps()
    head: Any = bpy.context.object
    head.modifiers.new("Subdivision", "SUBSURF")
    set_inputs(head.data.materials[0], {"Roughness": 0.45, "Specular IOR Level": 0.35})
    light_portrait(scene, scene.collection)
    lamp: Any = scene.objects["Key Light"]
    lamp.rotation_euler = Vector((-0.55, -0.75, 0.75)).to_track_quat("Z", "Y").to_euler()
    lamp.data.energy = 3.2
    camera: Any = add_camera(
        scene, scene.collection, Vector((0, -0.07, 0.02)), Vector((-0.11, -0.47, 0.01))
    )
    camera.data.lens, camera.data.clip_start = 85, 0.01
    scene.render.engine, scene.cycles.samples = "CYCLES", int(samples)
    scene.render.resolution_x, scene.render.resolution_y = int(width), int(width) * 8 // 7

    columns = [_render_poses(scene, head)]
    operators.wire_wrinkle_maps()
    columns.append(_render_poses(scene, head))
    head.data.materials[0] = _mask_material()
    columns.append(_render_poses(scene, head))
    write_image(Path(out).resolve(), np.concatenate(columns, axis=1), deep=False)


def _render_poses(scene: Any, head: Any) -> Any:
    pictures = []
    for pose in reversed(_POSES):
        for block in head.data.shape_keys.key_blocks:
            block.value = pose.get(block.name.removesuffix("Left").removesuffix("Right"), 0)
        with TemporaryDirectory() as folder:
            scene.render.filepath = f"{folder}/pose.png"
            bpy.ops.render.render(write_still=True)
            pictures.append(next(read_tiles(bpy.data.images.load(scene.render.filepath)))[1])
    return np.concatenate(pictures)


def _mask_material() -> Any:
    material: Any = plain_material("Masks", (0, 0, 0))
    nodes, links = material.node_tree.nodes, material.node_tree.links
    masks, lift = nodes.new("ShaderNodeAttribute"), nodes.new("ShaderNodeVectorMath")
    masks.attribute_name, lift.inputs[1].default_value = "wrinkle_masks", (0.06, 0.06, 0.07)
    shader = next(node for node in nodes if node.type == "BSDF_PRINCIPLED")
    links.new(masks.outputs["Color"], lift.inputs[0])
    links.new(lift.outputs[0], shader.inputs["Base Color"])
    return material


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # bpy 4.5 can hang at exit
