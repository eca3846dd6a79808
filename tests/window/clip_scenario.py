"""Track a clip from the installed zip: cancel it with Esc, then let it run."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
from driving import OUT, in_view, install, module, play, press, screenshot, seen, view, wait_for


def busy():
    return bpy.context.window_manager.facewright.progress_label


def start():
    with in_view():
        bpy.ops.facewright.track_video("INVOKE_DEFAULT", filepath=str(OUT / "clip.avi"))


def state(name):
    with in_view():
        return getattr(module("facial_addon.properties"), name)(bpy.context)


def track():
    with in_view():
        bpy.ops.facewright.open_sample_scene()
    (panel,) = module("panels.track_clip").CLASSES  # draw it open, and at the top
    fields = {"bl_category": "Open", "bl_label": "Video", "draw": panel.draw}
    bpy.utils.register_class(type(f"{panel.__name__}_open", panel.__bases__, fields))
    yield from (None, None, None)
    view("UI")[1].active_panel_category = "Open"
    seen["before"] = state("current_take").name

    start()
    yield from press("ESC")
    yield from wait_for(lambda: not busy(), "Esc")
    seen["after_esc"] = state("current_take").name

    start()
    yield from wait_for(lambda: not busy(), "the tracking")
    seen["after"], seen["solved"] = state("current_take").name, bool(state("current_solve"))
    yield from screenshot("tracked")


play(install, track)
