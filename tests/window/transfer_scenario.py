"""Rig a bare head in a real window: Esc, undo, landmarks and the checker."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
from driving import (
    call,
    finished,
    in_view,
    install,
    module,
    open_panels,
    play,
    press,
    run,
    screenshot,
    seen,
    view,
    window,
)


def key_count():
    key = window().scene.objects["Stout"].data.shape_keys
    return len(key.key_blocks) if key else 0


def set_up():
    bpy.data.batch_remove(list(bpy.data.objects))
    mesh = module("sample_scenes.other_head").stout_head()
    head = bpy.data.objects.new(
        "Stout", module("facial_addon.scene.rig_builder").build_mesh(mesh, "Stout")
    )
    window().scene.collection.objects.link(head)
    window().view_layer.objects.active = head
    space = view("WINDOW")[0].spaces.active
    space.region_3d.view_rotation, space.region_3d.view_distance = (0.7071, 0.7071, 0, 0), 0.75
    space.region_3d.view_location = (-0.06, 0, 0)
    space.overlay.show_floor = False
    yield from open_panels("transfer_match", "transfer_fixes", alone=True)
    with in_view():
        bpy.ops.ed.undo_push(message="Bare")


def rig():
    call("one_click_rig", "INVOKE_DEFAULT", True)
    yield from press("ESC")
    yield from finished()
    seen["keys"] = [key_count()]
    yield from run("one_click_rig")
    seen["keys"].append(key_count())
    for step in (bpy.ops.ed.undo, bpy.ops.ed.redo):
        with in_view():
            step()
        yield
        seen["keys"].append(key_count())


def match():
    for name in ("add_transfer_source", "place_transfer_landmarks"):
        yield from run(name)
    yield from screenshot("landmarks")
    yield from run("show_transfer_checker")
    yield from screenshot("checker")
    shading = view("WINDOW")[0].spaces.active.shading
    seen["colors"] = [shading.color_type]
    call("hide_transfer_checker", "INVOKE_DEFAULT", True)
    seen["colors"].append(shading.color_type)


play(install, set_up, rig, match)
