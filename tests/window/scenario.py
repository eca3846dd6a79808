"""Runs inside a Blender window: `blender ... -P scenario.py -- ZIP FOLDER`.

It works the panel with simulated clicks and writes what it saw to FOLDER/seen.json.
"""

import importlib
import json
import os
import shutil
import subprocess
import sys
import time
import traceback
from importlib.machinery import PathFinder
from pathlib import Path

import bpy
import numpy as np
from bpy_extras import view3d_utils
from mathutils import Vector

ZIP, OUT = map(Path, sys.argv[sys.argv.index("--") + 1 :])
PACKAGE = "bl_ext.user_default.facewright"
# Pixels below the top of the sidebar at interface scale 1, read off the screenshots.
SAMPLE_BUTTON, SOLVE_BUTTON = 138, 128
seen = {}


def module(name):
    return importlib.import_module(f"{PACKAGE}.{name}")


def window():
    return bpy.context.window_manager.windows[0]


def view(region_type):
    area = next(area for area in window().screen.areas if area.type == "VIEW_3D")
    return area, next(region for region in area.regions if region.type == region_type)


def in_view(region_type="WINDOW"):
    area, region = view(region_type)
    return bpy.context.temp_override(window=window(), area=area, region=region)


def click(x, y):
    for kind, value in [("MOUSEMOVE", "NOTHING")] * 2 + [
        ("LEFTMOUSE", "PRESS"),
        ("LEFTMOUSE", "RELEASE"),
    ]:
        window().event_simulate(kind, value, x=round(x), y=round(y))
        yield


def click_sidebar(depth):
    _, sidebar = view("UI")
    top = sidebar.y + sidebar.height
    yield from click(
        sidebar.x + sidebar.width / 2, top - depth * bpy.context.preferences.system.ui_scale
    )


def press(key, **modifiers):
    _, region = view("WINDOW")
    for value in ("PRESS", "RELEASE"):
        window().event_simulate(key, value, x=region.x + 200, y=region.y + 200, **modifiers)
    yield from (None, None, None)


def wait_for(condition, what):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        yield


def screenshot(name):
    view("WINDOW")[0].tag_redraw()
    yield from (None, None, None)
    path = str(OUT / f"{name}.png")
    if shutil.which("scrot"):  # Blender's own screenshot is black on a virtual screen
        subprocess.run(["scrot", "--overwrite", path], check=True)
    else:
        with in_view():
            bpy.ops.screen.screenshot(filepath=path)


def busy():
    return bool(bpy.context.window_manager.facewright.progress_label)


def face():
    return window().scene.facewright.face


def binding():
    return module("facial_addon.scene.storage").load_binding(face())


def state():
    return {
        "actions": sorted(bpy.data.actions.keys()),
        "objects": sorted(bpy.data.objects.keys()),
        "bound": binding() is not None,
    }


def vertices():
    with in_view():
        mesh = face().evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    return np.array([vertex.co for vertex in mesh.vertices])


class WheelsFirst:
    """Blender 4.3 searches a system's packages before new wheels, and Debian has a SciPy."""

    @staticmethod
    def find_spec(name, path, target=None):
        wheels = [entry for entry in sys.path if entry.startswith(str(OUT))]
        return PathFinder.find_spec(name, wheels) if name == "scipy" else None


def install():
    sys.meta_path.insert(0, WheelsFirst)
    with in_view():
        bpy.ops.extensions.package_install_files(
            filepath=str(ZIP), repo="user_default", enable_on_install=True
        )
    yield from wait_for(lambda: hasattr(bpy.types.Scene, "facewright"), "the add-on")
    seen["scipy_after_enabling"] = "scipy" in sys.modules
    view("UI")[0].spaces.active.show_region_ui = True
    yield from (None, None, None)
    view("UI")[1].active_panel_category = "Facewright"
    with in_view():
        bpy.ops.ed.undo_push(message="Start")
    yield from screenshot("empty")


def solve():
    yield from click_sidebar(SAMPLE_BUTTON)
    yield from screenshot("sample")
    assert face(), "the click missed Open Sample Scene"
    seen["scenes"] = {scene.name: scene.objects.keys() for scene in bpy.data.scenes}
    seen["before"] = state()

    yield from click_sidebar(SOLVE_BUTTON)
    assert busy(), "the click missed Solve"
    yield from wait_for(lambda: bpy.context.window_manager.facewright.progress > 0, "progress")
    seen["busy_at_escape"] = busy()
    yield from press("ESC")
    yield from wait_for(lambda: not busy(), "Esc")
    seen["after_escape"] = state()

    yield from click_sidebar(SOLVE_BUTTON)
    yield from screenshot("solving")
    yield from wait_for(lambda: not busy(), "the solve")
    seen["solved"] = state()
    seen["scipy_file"] = sys.modules["scipy"].__file__
    yield from press("Z", ctrl=True)
    seen["after_undo"] = state()
    yield from press("Z", ctrl=True, shift=True)
    seen["after_redo"] = state()

    rest, scene = vertices(), window().scene
    frames = np.arange(scene.frame_start, scene.frame_end)
    curves = module("facial_addon.scene.animation").read_curves(
        face(), ["mouthSmileLeft", "jawOpen"], (frames - scene.frame_start) / scene.render.fps
    )
    seen["frame"] = int(frames[np.argmax(curves.values @ [1, 0.5])])
    scene.frame_set(seen["frame"])
    yield from screenshot("solved")
    seen["motion"] = float(np.abs(vertices() - rest).max())
    np.save(OUT / "vertices.npy", vertices())
    with in_view():
        bpy.ops.wm.save_as_mainfile(filepath=str(OUT / "solved.blend"), copy=True)


def move_marker():
    """Put one marker where another one is, by clicking on the posed face."""
    names = binding().names
    moved, other = (
        next(index for index, name in enumerate(names) if word in name.lower())
        for word in ("cheek", "chin")
    )
    bpy.context.window_manager.facewright.marker_index = moved
    place = Vector(binding().points.sample(vertices())[other])
    _, region = view("WINDOW")
    x, y = view3d_utils.location_3d_to_region_2d(region, region.data, face().matrix_world @ place)
    with in_view("UI"):
        bpy.ops.facewright.move_marker("INVOKE_DEFAULT", True)
    yield from click(region.x + x, region.y + y)
    anchors = binding().anchors
    seen["move_miss"] = float(np.linalg.norm(anchors[moved] - anchors[other]))
    seen["placed"] = [np.flatnonzero(binding().placed).tolist(), moved]


def draw_the_other_states():
    """A mistake in drawing code prints a traceback, which the test looks for."""
    options = window().scene.facewright
    options.show_names = options.show_raw = options.part_limited = True
    (take,) = module("facial_addon.scene.storage").take_infos(window().scene)
    bpy.context.window_manager.facewright.unbindable_take = take.token
    options.head_target = bpy.data.objects.new("Skeleton", bpy.data.armatures.new("Skeleton"))
    with in_view():
        bpy.ops.facewright.set_marker_role(marker=binding().names[0], role="EXCLUDED")
        bpy.ops.facewright.set_control_mode(control="eyeLookUpLeft", mode="KEEP")
        bpy.ops.facewright.add_landmark(marker=binding().names[1], location=binding().anchors[1])
    yield from screenshot("landmarks")
    panels = [
        getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith("FACEWRIGHT_PT_")
    ]
    stages = sorted(
        (each for each in panels if hasattr(each, "bl_order")), key=lambda p: p.bl_order
    )
    for panel in stages:
        bpy.utils.unregister_class(panel)
    for panel in stages:  # one at a time, since a panel below the window's edge is not drawn
        name = panel.__name__.removeprefix("FACEWRIGHT_PT_")
        # Blender remembers what is closed by name.
        panel.bl_options, panel.bl_idname = set(), f"FACEWRIGHT_PT_open_{name}"
        bpy.utils.register_class(panel)
        yield from screenshot(f"panel_{name}")
        bpy.utils.unregister_class(panel)


def scenario():
    for stage in (install, solve, move_marker, draw_the_other_states):
        yield from stage()


steps = scenario()


def tick():
    try:
        next(steps)
        return 0.1
    except StopIteration:
        status = 0
    except Exception:
        traceback.print_exc()
        status = 1
    (OUT / "seen.json").write_text(json.dumps(seen))
    sys.stdout.flush()
    os._exit(status)  # an error in a timer would not otherwise reach the exit status


bpy.context.preferences.view.show_splash = False
bpy.context.preferences.view.show_tooltips = False
bpy.context.preferences.view.smooth_view = 0
bpy.app.timers.register(tick, first_interval=1.0, persistent=True)
