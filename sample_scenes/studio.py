"""Portrait lighting for a face that looks along -Y with Z up."""

import math
from typing import Any, cast

import bpy
from mathutils import Vector

_BACKDROP = (0.035, 0.042, 0.055)
_AMBIENT = (0.3, 0.31, 0.34)


def light_portrait(scene: bpy.types.Scene, collection: bpy.types.Collection) -> None:
    """Add a soft sun to the collection, and give the scene even light and a dark backdrop.

    A sun lights a head of any size wherever it moves, and one light renders cleanly in few samples.
    """
    sun = cast(bpy.types.SunLight, bpy.data.lights.new("Key Light", "SUN"))
    sun.energy, sun.color, sun.angle = 2.6, (1.0, 0.96, 0.91), math.radians(14)
    lamp = bpy.data.objects.new("Key Light", sun)
    lamp.location = (1.5, -1.0, 1.5)  # aside, so that its guide line does not cross the face
    lamp.rotation_euler = Vector((-0.42, -1.0, 0.5)).to_track_quat("Z", "Y").to_euler()
    collection.objects.link(lamp)

    world = bpy.data.worlds.new("Backdrop")
    if bpy.app.version < (5, 0):
        world.use_nodes = True
    world.color = _BACKDROP
    tree: Any = world.node_tree
    path, mix = tree.nodes.new("ShaderNodeLightPath"), tree.nodes.new("ShaderNodeMixRGB")
    path.location, mix.location = (-500, 300), (-250, 300)
    mix.inputs[1].default_value, mix.inputs[2].default_value = (*_AMBIENT, 1), (*_BACKDROP, 1)
    background = next(node for node in tree.nodes if node.type == "BACKGROUND")
    tree.links.new(path.outputs["Is Camera Ray"], mix.inputs[0])
    tree.links.new(mix.outputs[0], background.inputs["Color"])
    scene.world = world
    scene.view_settings.view_transform = "Standard"


def add_camera(
    scene: bpy.types.Scene, collection: bpy.types.Collection, target: Vector, offset: Vector
) -> bpy.types.Object:
    """Add the scene's camera at `target + offset`, looking at the target."""
    camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    camera.location = target + offset
    camera.rotation_euler = offset.to_track_quat("Z", "Y").to_euler()
    collection.objects.link(camera)
    scene.camera = camera
    return camera
