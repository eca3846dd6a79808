"""Lip-sync a recording with the installed zip, and store a viseme."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
from driving import (
    OUT,
    face,
    in_view,
    install,
    module,
    play,
    screenshot,
    seen,
    view,
    wait_for,
    window,
)


def call(name, *mode, **options):
    with in_view():
        getattr(bpy.ops.facewright, name)(*mode, **options)


def speak():
    call("open_sample_scene")
    yield from (None, None)
    for panel in module("panels.lip_sync").CLASSES:  # draw them open, and at the top
        fields = {"bl_options": set(), "bl_category": "Open", "bl_label": panel.bl_label}
        name = f"{panel.__name__}_open"
        bpy.utils.register_class(type(name, panel.__bases__, fields | {"draw": panel.draw}))
    view("UI")[0].spaces.active.show_region_ui = True
    yield from (None, None, None)
    view("UI")[1].active_panel_category = "Open"
    call("lip_sync", "INVOKE_DEFAULT", filepath=str(OUT / "line.wav"), text="Mary rolled 1 barrel")
    yield from wait_for(lambda: len(window().scene.timeline_markers), "the markers")
    seen["markers"] = [marker.name for marker in window().scene.timeline_markers]
    window().scene.frame_set(13)
    yield from screenshot("line")


def edit():
    call("edit_viseme", viseme="OH")
    yield from screenshot("viseme")
    call("store_viseme")
    yield from (None, None)
    seen["visemes"] = list(module("facial_addon.scene.speech_record").stored_visemes(face()).poses)


play(install, speak, edit)
