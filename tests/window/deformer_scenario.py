"""Runs inside a Blender window for test_deformer_window.py: train, sculpt a fix, and undo."""

import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
from driving import in_view, install, module, play, press, screenshot, seen, view, wait_for, window

seen["panels"] = []


def head():
    with in_view():
        return module("facial_addon.scene.deformer_storage_info").deformer_head(bpy.context)


def state():
    return {
        "objects": len(window().scene.objects),
        "scans": len(module("facial_addon.scene.scans").scan_names(head())),
        "modifiers": head().modifiers.keys(),
    }


def shape(shown):
    with in_view():
        mesh = shown.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    return np.array([vertex.co for vertex in mesh.vertices])


def run(name, **arguments):
    with in_view():
        getattr(bpy.ops.facewright, name)("INVOKE_DEFAULT", True, **arguments)
    yield from wait_for(lambda: not bpy.context.window_manager.facewright.progress_label, name)
    yield


def show(name, *labels):
    """Open the sub-panels with these labels, or else all the others, and take a screenshot."""
    parent = "FACEWRIGHT_PT_deformer"
    for panel in module("facial_addon.registration")._CLASSES:
        if parent not in (panel.__name__, getattr(panel, "bl_parent_id", "")):
            continue
        if (panel.bl_label in labels) if labels else (panel.bl_label not in seen["panels"]):
            opened.append(open_copy(panel))
    yield from screenshot(name)
    while opened:
        bpy.utils.unregister_class(opened.pop())


def open_copy(panel):
    """Python cannot open a panel, but it can register one that starts open."""

    def draw(self, context):
        panel.draw(self, context)
        seen["panels"] = sorted({*seen["panels"], panel.bl_label})

    members = {"draw": draw, "bl_options": set(), "bl_parent_id": "", "bl_order": 0}
    copy = type(f"TEST_PT_{panel.__name__}", panel.__bases__, {**vars(panel), **members})
    bpy.utils.register_class(copy)
    return copy


def train():
    bpy.data.batch_remove(window().scene.objects)
    for panel in reversed(module("facial_addon.registration")._CLASSES):
        if issubclass(panel, bpy.types.Panel):
            bpy.utils.unregister_class(panel)  # to make room
    window().scene.facewright_deformer.marker_count = 60
    yield from run("add_sample_scans")
    with in_view():
        bpy.ops.view3d.view_axis(type="FRONT")
        bpy.ops.view3d.view_selected()
    seen["untrained"] = state()
    yield from run("train_deformer")
    seen["trained"] = state()
    yield from press("Z", ctrl=True)
    seen["training_undone"] = state()
    yield from press("Z", ctrl=True, shift=True)
    yield from show("train", "Scans", "Train")


def fix():
    yield from run("key_random_blends", frames=60)
    yield from run("find_pose_holes")
    yield from run("show_error_map")
    yield from show("quality", "Quality")
    yield from run("remove_error_map")
    window().scene.frame_set(21)
    yield from run("sculpt_fix")
    copy = window().view_layer.objects.active
    seen["mode"], before = copy.mode, shape(copy)
    yield from stroke()
    yield from show("sculpting", "Scans and Deformers")
    wanted = np.array([vertex.co for vertex in copy.data.vertices])
    seen["sculpted"] = float(np.abs(wanted - before).max())
    yield from run("add_sculpted_fix")
    seen["fixed"], seen["miss"] = state(), float(np.abs(shape(head()) - wanted).max())
    yield from show("rig", "Register", "Marker Rig", "Pose Correctives")
    yield from show("others")
    yield from press("Z", ctrl=True)
    seen["fix_undone"] = state()
    seen["sculpt_lost"] = float(np.abs(shape(window().view_layer.objects.active) - wanted).max())
    yield from run("discard_sculpted_fix")
    seen["discarded"] = state()


def stroke():
    brush = bpy.data.brushes.new("Draw", mode="SCULPT")  # Debian's Blender may come with none
    brush.asset_mark()
    yield from (None, None, None)
    with in_view():
        bpy.ops.brush.asset_activate(
            asset_library_type="LOCAL", relative_asset_identifier=f"Brush/{brush.name}"
        )
    _, region = view("WINDOW")
    x, y = region.x + region.width // 2, region.y + region.height // 2
    events = [("MOUSEMOVE", "NOTHING")] * 2 + [("LEFTMOUSE", "PRESS")]
    events += [("MOUSEMOVE", "NOTHING")] * 4 + [("LEFTMOUSE", "RELEASE")]
    for step, (kind, value) in enumerate(events):
        window().event_simulate(kind, value, x=x + 8 * step, y=y)
        yield


opened = []
play(install, train, fix)
