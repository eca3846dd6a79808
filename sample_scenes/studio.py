"""Portrait lighting for a face that looks along -Y with Z up."""

import math

import bpy
from mathutils import Vector

BACKDROP = (0.035, 0.042, 0.055)
# Suns light a head of any size, wherever it moves: direction to the light, strength, color, spread.
_LIGHTS = {
    "Key": ((-0.5, -1.0, 0.55), 2.9, (1.0, 0.97, 0.93), 22),
    "Fill": ((0.7, -1.0, -0.05), 1.0, (0.88, 0.93, 1.0), 40),
    "Rim": ((1.0, 0.55, 0.45), 1.8, (0.85, 0.92, 1.0), 20),
}


def light_portrait(scene: bpy.types.Scene, collection: bpy.types.Collection) -> None:
    """Add three lights to the collection, and give the scene a plain backdrop."""
    for name, (direction, strength, color, spread) in _LIGHTS.items():
        light = bpy.data.lights.new(name, "SUN")
        light.energy, light.color, light.angle = strength, color, math.radians(spread)
        lamp = bpy.data.objects.new(name, light)
        lamp.location = direction
        lamp.rotation_euler = Vector(direction).to_track_quat("Z", "Y").to_euler()
        collection.objects.link(lamp)
    world = bpy.data.worlds.new("Backdrop")
    if bpy.app.version < (5, 0):
        world.use_nodes = True
    world.color = BACKDROP
    background = next(node for node in world.node_tree.nodes if node.type == "BACKGROUND")
    background.inputs["Color"].default_value = (*BACKDROP, 1.0)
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
