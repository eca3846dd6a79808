"""Rig a bare head in a real window: Esc, undo, landmarks and the checker."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
from driving import in_view, install, module, play, press, screenshot, seen, view, wait_for, window


def key_count():
    key = window().scene.objects["Stout"].data.shape_keys
    return len(key.key_blocks) if key else 0


def invoke(name):
    with in_view():
        getattr(bpy.ops.facewright, name)("INVOKE_DEFAULT", True)


def finished():
    session = bpy.context.window_manager.facewright
    yield from wait_for(lambda: not session.progress_label, "the operator")


def set_up():
    bpy.data.batch_remove(list(bpy.data.objects))
    mesh = module("sample_scenes.other_head").stout_head()
    head = bpy.data.objects.new(
        "Stout", module("facial_addon.scene.rig_builder").build_mesh(mesh, "Stout")
    )
    window().scene.collection.objects.link(head)
    window().view_layer.objects.active = head
    panels = module("panels.transfer").CLASSES
    for panel in panels:  # draw them open, and at the top
        name = f"{panel.__name__}_open"
        fields = {"bl_options": set(), "bl_parent_id": "", "bl_category": "Open"}
        shown = {"draw_for": panel.draw_for, "bl_label": panel.bl_label}
        bpy.utils.register_class(type(name, panel.__bases__, fields | shown))
    space = view("WINDOW")[0].spaces.active
    space.region_3d.view_rotation, space.region_3d.view_distance = (0.7071, 0.7071, 0, 0), 0.75
    space.region_3d.view_location = (-0.06, 0, 0)
    space.overlay.show_floor = False
    yield from (None, None, None)
    view("UI")[1].active_panel_category = "Open"
    with in_view():
        bpy.ops.ed.undo_push(message="Bare")


def rig():
    invoke("one_click_rig")
    yield from press("ESC")
    yield from finished()
    seen["keys"] = [key_count()]
    invoke("one_click_rig")
    yield from finished()
    seen["keys"].append(key_count())
    for step in (bpy.ops.ed.undo, bpy.ops.ed.redo):
        with in_view():
            step()
        yield
        seen["keys"].append(key_count())


def match():
    for name in ("add_transfer_source", "place_transfer_landmarks"):
        invoke(name)
        yield from finished()
    yield from screenshot("landmarks")
    invoke("show_transfer_checker")
    yield from finished()
    yield from screenshot("checker")
    shading = view("WINDOW")[0].spaces.active.shading
    seen["colors"] = [shading.color_type]
    invoke("hide_transfer_checker")
    seen["colors"].append(shading.color_type)


play(install, set_up, rig, match)
