"""The sample scene, built from code so that every supported Blender can have it."""

from typing import cast

import bpy
from mathutils import Vector

from ..facial_addon.scene.rig_builder import build_face
from .head import sample_rig
from .materials import dress_sample_head
from .studio import add_camera, light_portrait

_TARGET = Vector((0.0, -0.04, 0.008))
_VIEW = Vector((0.2, -1.0, 0.03)).normalized()


def build_sample_scene(scene: bpy.types.Scene) -> bpy.types.Object:
    """Add the sample head, a camera and light to the scene, and return the head."""
    face = build_face(sample_rig(), "Sample Head", scene.collection)
    dress_sample_head(cast(bpy.types.Mesh, face.data))

    studio = bpy.data.collections.new("Studio")
    scene.collection.children.link(studio)
    light_portrait(scene, studio)
    camera = add_camera(scene, studio, _TARGET, 0.8 * _VIEW)
    camera.data.lens, camera.data.clip_start, camera.data.display_size = 85, 0.01, 0.1
    scene.render.resolution_x = scene.render.resolution_y = 1080
    scene.cursor.location = (0.0, 0.0, -0.15)  # off the face
    scene.display.shading.color_type = "TEXTURE"

    for view_layer in scene.view_layers:
        view_layer.update()
        face.select_set(True, view_layer=view_layer)
        view_layer.objects.active = face
    _frame_viewports(scene, camera)
    return face


def _frame_viewports(scene: bpy.types.Scene, camera: bpy.types.Object) -> None:
    """Point the 3D views at the face, unless they are showing another scene."""
    windows = [window for manager in bpy.data.window_managers for window in manager.windows]
    if windows and all(window.scene != scene for window in windows):
        return
    for screen in bpy.data.screens:
        for space in (space for area in screen.areas for space in area.spaces):
            if isinstance(space, bpy.types.SpaceView3D):
                space.clip_start, space.lens = 0.01, 100
                space.shading.color_type = "TEXTURE"
                # The floor would cut through the nose.
                overlay = space.overlay
                overlay.show_floor = overlay.show_axis_x = overlay.show_axis_y = False
                view = space.region_3d
                view.view_perspective = "PERSP"
                view.view_location, view.view_distance = _TARGET, 0.68  # just ahead of the camera
                view.view_rotation = camera.rotation_euler.to_quaternion()
