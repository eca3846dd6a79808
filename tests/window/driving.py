"""What the scenarios share. Each is a generator whose `yield` lets Blender handle events."""

import importlib
import itertools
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
_renamings = itertools.count()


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


def call(name, /, *mode, **options):
    with in_view():
        return getattr(bpy.ops.facewright, name)(*mode, **options)


def busy():
    return bool(bpy.context.window_manager.facewright.progress_label)


def finished():
    yield from wait_for(lambda: not busy(), "the operator")
    yield


def run(name, /, **options):
    """Start an operator as its button does, with progress and an undo step, and wait for it."""
    call(name, "INVOKE_DEFAULT", True, **options)
    yield from finished()


def sidebar_panels():
    """Return the sidebar's panel classes by their names without FACEWRIGHT_PT_, parents first."""
    return {
        each.__name__.removeprefix("FACEWRIGHT_PT_"): each
        for each in module("facial_addon.registration")._CLASSES
        if getattr(each, "bl_category", "") == "Facewright" and each.bl_space_type == "VIEW_3D"
    }


def open_panels(*names, alone=False):
    """Open these panels and their parents, and close the rest or, if `alone`, remove them.

    Python cannot open a panel, and Blender remembers by name what is closed, so they are all
    registered again under new names.
    """
    panels, number = sidebar_panels(), next(_renamings)

    def parent(name):
        return getattr(panels[name], "bl_parent_id", "").partition("_PT_")[2]

    opened = set()
    for name in names:
        while name:
            opened.add(name)
            name = parent(name)
    for panel in reversed(panels.values()):
        if panel.is_registered:
            bpy.utils.unregister_class(panel)
    for name, panel in panels.items():
        options = set(getattr(panel, "bl_options", ())) - {"DEFAULT_CLOSED"}
        is_open = name in opened or "HIDE_HEADER" in options
        panel.bl_options = options if is_open else options | {"DEFAULT_CLOSED"}
        panel.bl_idname = f"FACEWRIGHT{number}_PT_{name}"
        if parent(name):
            panel.bl_parent_id = f"FACEWRIGHT{number}_PT_{parent(name)}"
        if name in opened or not alone:
            if name in opened:
                panel.draw = _noting(name, panel.draw)
            bpy.utils.register_class(panel)
    yield from show_sidebar()


def _noting(name, draw):
    """Have seen["drawn"] list the panels that Blender has drawn."""

    def noted(self, context):
        draw(self, context)
        seen["drawn"] = sorted({*seen.get("drawn", ()), name})

    return noted


def show_sidebar():
    area, sidebar = view("UI")
    area.spaces.active.show_region_ui = True
    area.tag_redraw()
    yield from (None, None, None)
    sidebar.active_panel_category = "Facewright"
    area.tag_redraw()
    yield


def find_button(name, argument=""):
    """Move the mouse down the sidebar until it is on an operator's button, and return where."""
    _, sidebar = view("UI")
    row = round(19 * bpy.context.preferences.system.ui_scale)
    for across in (0.3, 0.7):
        x = sidebar.x + round(across * sidebar.width)
        for y in range(sidebar.y + sidebar.height - 2 * row, sidebar.y, -row):
            for _ in range(2):  # the first only leaves the last button
                window().event_simulate("MOUSEMOVE", "NOTHING", x=x, y=y)
            yield
            with in_view("UI"):
                if bpy.ops.ui.copy_python_command_button.poll():
                    bpy.ops.ui.copy_python_command_button()
                    if f".facewright.{name}({argument}" in bpy.context.window_manager.clipboard:
                        return x, y
    raise AssertionError(f"no button for {name} is in sight")


def press_button(name, argument=""):
    """Click an operator's button in the sidebar. Its panel must be open.

    `argument`, such as "frame=", tells apart two buttons for one operator.
    """
    yield from click(*(yield from find_button(name, argument)))


def file_browser():
    return next((area for area in window().screen.areas if area.type == "FILE_BROWSER"), None)


def choose_file(name=None):
    """In the browser that a button opened, accept this file of OUT, or else the suggested name."""
    yield from wait_for(lambda: file_browser() and file_browser().spaces.active.params, "a browser")
    area = file_browser()
    choice = area.spaces.active.params
    choice.directory, choice.filename = bytes(OUT), name or choice.filename
    path = OUT / choice.filename
    yield from screenshot(f"choosing_{path.stem}")
    with bpy.context.temp_override(window=window(), area=area):
        bpy.ops.file.execute()
    yield from wait_for(lambda: not file_browser(), "the browser to close")
    return path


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
    (file_browser() or view("WINDOW")[0]).tag_redraw()
    yield from (None, None, None)
    path = str(OUT / f"{name}.png")
    if shutil.which("scrot"):  # Blender's own screenshot is black on a virtual screen
        subprocess.run(["scrot", "--overwrite", path], check=True)
    else:
        with bpy.context.temp_override(window=window()):
            bpy.ops.screen.screenshot(filepath=path)


def picture(step, timeline=False):
    """Take a screenshot that tools/capture_jobs.py crops to the 3D view for the manual."""
    yield from screenshot(step)
    area, _ = view("WINDOW")
    top = window().height - area.y - area.height
    bottom = window().height if timeline else top + area.height
    seen.setdefault("pictures", {})[step] = [area.x, top, area.x + area.width, bottom]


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
        user = os.environ["BLENDER_USER_RESOURCES"]
        wheels = [entry for entry in sys.path if entry.startswith(user)]
        return PathFinder.find_spec(name, wheels) if name == "scipy" else None


def install():
    """Install the zip, unless an earlier scenario has, and show the sidebar."""
    sys.meta_path.insert(0, WheelsFirst)
    seen["installed"] = PACKAGE not in bpy.context.preferences.addons
    if seen["installed"]:
        bpy.context.preferences.system.viewport_aa = "OFF"  # software rendering is slow
        with in_view():
            bpy.ops.extensions.package_install_files(
                filepath=str(ZIP), repo="user_default", enable_on_install=True
            )
        yield from wait_for(lambda: hasattr(bpy.types.Scene, "facewright"), "the add-on")
        bpy.ops.wm.save_userpref()
    seen["scipy_after_enabling"] = "scipy" in sys.modules
    yield from show_sidebar()
    with in_view():
        bpy.ops.ed.undo_push(message="Start")


def _timed(stage):
    """Note the stage's processor time, for whoever tunes it. No test judges it."""
    started = time.thread_time()
    yield from stage()
    seen.setdefault("cpu", {})[stage.__name__] = round(time.thread_time() - started, 2)


def play(*stages):
    """Run the stages in order, write what they saw, and quit."""
    steps = (step for stage in stages for step in _timed(stage))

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
    preferences.smooth_view, preferences.filebrowser_display_type = 0, "SCREEN"
    bpy.app.timers.register(tick, first_interval=1.0, persistent=True)
