"""Runs inside a Blender window for test_deformer_window.py: train, sculpt a fix, and undo."""

import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
from driving import (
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


def show(name, *panels):
    yield from open_panels(*panels, alone=True)
    yield from screenshot(name)


def train():
    bpy.data.batch_remove(window().scene.objects)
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
    yield from show("train", "scans", "train")


def fix():
    yield from run("key_random_blends", frames=60)
    yield from run("find_pose_holes")
    yield from run("show_error_map")
    yield from show("quality", "quality")
    yield from run("remove_error_map")
    window().scene.frame_set(21)
    yield from run("sculpt_fix")
    copy = window().view_layer.objects.active
    seen["mode"], before = copy.mode, shape(copy)
    yield from stroke()
    yield from show("sculpting", "deformer")
    wanted = np.array([vertex.co for vertex in copy.data.vertices])
    seen["sculpted"] = float(np.abs(wanted - before).max())
    yield from run("add_sculpted_fix")
    seen["fixed"], seen["miss"] = state(), float(np.abs(shape(head()) - wanted).max())
    yield from show("rig", "scan_registration", "marker_rig", "pose_correctives")
    yield from show("others", "residual_layer", "secondary_motion", "wrinkles")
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


play(install, train, fix)
