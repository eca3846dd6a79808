"""Runs inside a Blender window for tools/capture_drag.py, and takes the README's screenshots."""

import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
from bpy_extras import view3d_utils

sys.path.insert(0, str(Path(__file__).parent))
from driving import OUT, face, in_view, install, module, play, seen, vertices, view, window

# Each handle, and how far to pull it: right and up, in millimeters. Last comes Symmetry.
PULLS = (
    ("Lip Corner L", (6, 9), True),
    ("Chin", (0, -9), True),
    ("Outer Brow L", (0, 4.5), False),
    ("Upper Lid R", (0, -9), False),
)
STEPS = 7
seen["milliseconds"], seen["mouse"] = [], []


def send(kind, value, at):
    window().event_simulate(kind, value, x=round(at[0]), y=round(at[1]))
    yield


def frame(at, milliseconds=70):
    yield from send("MOUSEMOVE", "NOTHING", at)
    yield
    path = OUT / f"{len(seen['milliseconds'])}.png"
    subprocess.run(["scrot", "--overwrite", path], check=True)
    seen["milliseconds"].append(milliseconds)
    seen["mouse"].append([at[0], window().height - at[1]])


def pixel(name, offset=(0, 0)):
    placed, (_, region) = module("facial_addon.scene.pins").place_pins(face()), view("WINDOW")
    place = placed.points.sample(vertices())[[pin.name for pin in placed.pins].index(name)]
    place += np.array([offset[0], 0, offset[1]]) / 1000
    at = view3d_utils.location_3d_to_region_2d(region, region.data, place)
    return np.add(at, (region.x, region.y))


def set_up():
    with in_view():
        bpy.ops.facewright.open_sample_scene()
    yield
    with in_view():
        bpy.ops.facewright.add_key_handles()
        bpy.ops.wm.tool_set_by_id(name="facewright.drag_tool")
    window().scene.facewright.show_markers = False
    area, region = view("WINDOW")
    space = area.spaces.active
    overlay = space.overlay
    overlay.show_text = overlay.show_cursor = overlay.show_extras = space.show_gizmo = False
    overlay.show_object_origins = overlay.show_outline_selected = space.show_region_hud = False
    bpy.context.preferences.system.viewport_aa = "FXAA"
    space.region_3d.view_distance *= 0.85
    space.region_3d.view_location.x += 0.025
    space.region_3d.view_rotation = (0.5**0.5, 0.5**0.5, 0, 0)
    space.show_region_ui = False
    yield from (None, None, None)
    top = window().height - region.y - region.height
    seen["box"] = [region.x, top, region.x + round(0.66 * region.width), top + region.height]


def pull():
    at = pixel("Cheek L", (5, -15))
    yield from frame(at, 400)
    for name, by, symmetry in PULLS:
        window().scene.facewright_drag.symmetry = symmetry
        start, end = pixel(name), pixel(name, by)
        yield from frame((at + start) / 2)
        yield from frame(start, 350)
        yield from send("LEFTMOUSE", "PRESS", start)
        for step in range(1, STEPS + 1):
            yield from frame(start + (end - start) * step / STEPS, 80 if step < STEPS else 400)
        yield from send("LEFTMOUSE", "RELEASE", at := end)
        view("WINDOW")[0].spaces.active.show_region_hud = False
    yield from frame(at, 1400)


play(install, set_up, pull)
