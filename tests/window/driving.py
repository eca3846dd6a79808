"""What the scenarios share. Each is a generator whose `yield` lets Blender handle events."""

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

ZIP, OUT = map(Path, sys.argv[sys.argv.index("--") + 1 :])
PACKAGE = "bl_ext.user_default.facewright"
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


def face():
    return window().scene.facewright.face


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
    bpy.context.preferences.system.viewport_aa = "OFF"  # software rendering is slow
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


def play(*stages):
    """Run the stages in order, write what they saw, and quit."""
    steps = (step for stage in stages for step in stage())

    def tick():
        try:
            next(steps)
            return 0.01  # events are handled, and the window is drawn, between any two ticks
        except StopIteration:
            status = 0
        except Exception:
            traceback.print_exc()
            status = 1
        (OUT / "seen.json").write_text(json.dumps(seen))
        sys.stdout.flush()
        os._exit(status)  # an error in a timer would not otherwise reach the exit status

    preferences = bpy.context.preferences.view
    preferences.show_splash = preferences.show_tooltips = False
    preferences.smooth_view = 0
    bpy.app.timers.register(tick, first_interval=1.0, persistent=True)
