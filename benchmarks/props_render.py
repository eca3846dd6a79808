"""Simulated witness footage: a red ball bounces on a table among other red things."""

from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Vector

from ..core.arrays import Floats
from ..facial_addon.scene.files import new_scene

SIZE, RADIUS, SECONDS = (640, 360), 0.035, 1.5
MARKS = np.array([[x, y, 0.0] for x in (0, 1.25, 2.5) for y in (0.1, 1.5)])  # all in one plane
_RED, _KEYS_A_SECOND, _GRAVITY, _BOUNCE = (0.8, 0.012, 0.012), 300, 9.81, 0.85


class Witness(NamedTuple):
    name: str
    place: tuple[float, float, float]
    lens: float  # millimeters, on a 36 mm sensor
    rate: int
    start: float  # seconds


WITNESSES = (
    Witness("left", (-0.5, -2.3, 1.7), 35, 30, 0.0),
    Witness("right", (3.7, -1.9, 2.0), 40, 25, 0.093),
)


def ball_path(times: Floats) -> Floats:
    """Return the ball's true center (N, 3)."""
    speed, height = 3.0, np.zeros(len(times))
    start = -speed / _GRAVITY
    while start < times.max():
        flown = np.clip(times - start, 0, 2 * speed / _GRAVITY)
        height += speed * flown - _GRAVITY * flown**2 / 2
        start, speed = start + 2 * speed / _GRAVITY, speed * _BOUNCE
    return np.column_stack([0.3 + 1.4 * times, 0.4 + 0.45 * times, RADIUS + height])


def render_footage(folder: Path) -> dict[str, Floats]:
    """Render each camera into a folder of its name, and return its exact pixels of `MARKS`."""
    from bpy_extras.object_utils import world_to_camera_view

    scene, pixels = _build(), {}
    for witness in WITNESSES:
        bpy.ops.object.camera_add(location=witness.place)
        camera: Any = bpy.context.object
        aim = Vector((1.37, 0.7, 0.1)) - camera.location
        camera.rotation_euler, camera.data.lens = (
            aim.to_track_quat("-Z", "Y").to_euler(),
            witness.lens,
        )
        scene.camera = camera
        scene.render.motion_blur_shutter = 0.25 * _KEYS_A_SECOND / witness.rate
        for frame in range(round(SECONDS * witness.rate)):
            key = (witness.start + frame / witness.rate) * _KEYS_A_SECOND
            scene.frame_set(int(key), subframe=key % 1)
            scene.render.filepath = str(folder / witness.name / f"{frame:04}.png")
            bpy.ops.render.render(write_still=True)
        shares = np.array([world_to_camera_view(scene, camera, Vector(m))[:2] for m in MARKS])
        pixels[witness.name] = (shares * [1, -1] + [0, 1]) * SIZE - 0.5
    return pixels


def _build() -> Any:
    scene: Any = new_scene()
    scene.render.engine, scene.view_settings.view_transform = "CYCLES", "Standard"
    scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.use_denoising = 6, 0, False
    scene.render.resolution_x, scene.render.resolution_y = SIZE
    scene.render.use_motion_blur = scene.render.use_persistent_data = True
    scene.world = bpy.data.worlds.new("World")
    scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs[0].default_value = (0.45, 0.45, 0.45, 1)
    bpy.ops.object.light_add(type="SUN", rotation=(0.6, 0.3, 0))
    sun: Any = bpy.context.object
    sun.data.energy = 2
    _add("cube", (1.37, 0.7625, -0.02), (1.37, 0.7625, 0.02), (0.03, 0.1, 0.25))
    _add("cube", (0.75, -0.5, 0.4), (0.02, 0.02, 0.7), (0.3, 0.3, 0.3))  # hides the ball a while
    _add("cube", (2.2, 1.4, 0.1), (0.1, 0.08, 0.1), _RED)  # merges with the ball a while
    _add("uv_sphere", (0.6, 1.2, RADIUS), (RADIUS,) * 3, _RED)  # a twin that lies still
    keys = np.arange(-10, (SECONDS + 0.2) * _KEYS_A_SECOND)
    times = keys / _KEYS_A_SECOND
    wandering = np.column_stack(
        [2.2 - 0.7 * times, 0.15 + 0 * times, 0.2 + 0.1 * np.sin(4 * times)]
    )
    for radius, path in ((RADIUS, ball_path(times)), (2 * RADIUS, wandering)):
        ball = _add("uv_sphere", (0, 0, 0), (radius,) * 3, _RED)
        for key, ball.location in zip(keys, path, strict=True):
            ball.keyframe_insert("location", frame=key)
    return scene


def _add(shape: str, place: Any, scale: Any, color: Any) -> Any:
    getattr(bpy.ops.mesh, f"primitive_{shape}_add")(location=place, scale=scale)
    added: Any = bpy.context.object
    material: Any = bpy.data.materials.new(shape)
    material.use_nodes = True
    material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = (*color, 1)
    added.data.materials.append(material)
    return added
