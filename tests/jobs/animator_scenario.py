"""An animator's job, in a Blender window: `blender ... -P animator_scenario.py -- ZIP FOLDER`.

It takes FOLDER/take.c3d and FOLDER/line.wav or, for the manual's pictures, simulates both.
"""

import sys
from pathlib import Path

import bpy
import numpy as np
from bpy_extras import view3d_utils

sys.path.insert(0, str(Path(__file__).parents[1] / "window"))
from driving import (
    OUT,
    busy,
    choose_file,
    face,
    finished,
    in_view,
    install,
    module,
    open_panels,
    picture,
    play,
    press_button,
    screenshot,
    seen,
    vertices,
    view,
    wait_for,
    window,
)

FIXED_FRAME, PULL = 100, np.array([0, -12])  # pixels
FRAMES = (30, FIXED_FRAME, 200)
SIMULATED_PHONES = "sil m eh r iy r ow l d dh ah b ae r ah l sil"
shapes = {}  # the face's vertices at some frames, after each stage


def keep_shapes(name, frames):
    scene, now, found = window().scene, window().scene.frame_current, []
    for frame in frames:
        scene.frame_set(frame)
        found.append(vertices())
    shapes[name] = np.array(found)
    scene.frame_set(now)


def open_sample():
    yield from picture("install")
    yield from press_button("open_sample_scene")
    yield from wait_for(face, "the sample")


def import_take():
    if not (OUT / "take.c3d").exists():
        module("formats.c3d").write_c3d(
            OUT / "take.c3d", module("sample_scenes.take").sample_take()
        )
    yield from press_button("import_take")
    yield from choose_file("take.c3d")
    yield from picture("import")


def solve():
    yield from press_button("solve_take")
    yield from finished()
    scene = window().scene
    scene.frame_set(FIXED_FRAME)
    keep_shapes("solved", FRAMES)
    yield from picture("solve", timeline=True)
    timeline = next(area for area in window().screen.areas if area.ui_type == "TIMELINE")
    region = next(region for region in timeline.regions if region.type == "WINDOW")
    seen["last_in_sight"] = region.view2d.region_to_view(region.width, 0)[0]
    seen["take_end"] = scene.frame_end


def fix():
    yield from open_panels("layers")
    with in_view():
        bpy.ops.wm.tool_set_by_id(name="facewright.drag_tool")
        rig = module("facial_addon.scene.rig_cache").cached_rig(face())
    lip = module("core.rig.handles").key_handles(rig)["Lower Lip"]

    def pixel():
        _, region = view("WINDOW")
        at = view3d_utils.location_3d_to_region_2d(region, region.data, vertices()[lip])
        return np.add(at, (region.x, region.y))

    start = pixel()
    for kind, value, share in (
        ("MOUSEMOVE", "NOTHING", 0),
        ("LEFTMOUSE", "PRESS", 0),
        ("MOUSEMOVE", "NOTHING", 0.5),
        ("MOUSEMOVE", "NOTHING", 1),
        ("LEFTMOUSE", "RELEASE", 1),
    ):
        x, y = np.round(start + share * PULL).astype(int).tolist()
        window().event_simulate(kind, value, x=x, y=y)
        yield
    yield from wait_for(lambda: not window().modal_operators, "the drag to end")
    seen["pixels_off"] = float(np.linalg.norm(pixel() - start - PULL))
    seen["lip"] = int(lip)
    keep_shapes("fixed", FRAMES)
    yield from picture("fix")


def speak():
    name = "line.wav"
    if not (OUT / name).exists():
        name, phones = "line.lab", enumerate(SIMULATED_PHONES.split())
        rows = (f"{number / 8:.3f} {(number + 1) / 8:.3f} {phone}\n" for number, phone in phones)
        (OUT / name).write_text("".join(rows))
    yield from open_panels("lip_sync")
    yield from press_button("lip_sync", "frame=")
    yield from choose_file(name)
    yield from finished()
    scene = window().scene
    seen["line_start"] = scene.frame_current
    (line,) = module("facial_addon.scene.speech_record").stored_lines(face())
    middles = {
        name: round(line.start + (start + end) / 2 * scene.render.fps)
        for name, start, end in line.phones
    }
    seen["frames"] = [*FRAMES, middles["B"], middles["AE"]]
    seen["layers"] = [each.name for each in module("facial_addon.scene.layers").list_layers(face())]
    keep_shapes("spoken", seen["frames"])
    scene.frame_set(middles["AE"])
    yield from picture("line", timeline=True)


def export():
    yield from open_panels("exports")
    yield from press_button("export_animation")
    seen["file"] = (yield from choose_file()).name
    yield from wait_for(lambda: busy() or (OUT / seen["file"]).exists(), "the export")
    seen["export_showed_progress"] = busy()
    yield from finished()
    seen["scenes"] = bpy.data.scenes.keys()
    yield from picture("export")


def import_again():
    window().scene = scene = bpy.data.scenes.new("Imported")
    with in_view():
        bpy.ops.import_scene.gltf(filepath=str(OUT / seen["file"]))
    (scene.facewright.face,) = (each for each in scene.objects if each.type == "MESH")
    keep_shapes("imported", [frame - 1 for frame in seen["frames"]])  # the file starts at 0
    np.savez(OUT / "shapes.npz", **shapes)
    scene.frame_set(seen["frames"][-1] - 1)
    yield from screenshot("imported")


play(install, open_sample, import_take, solve, fix, speak, export, import_again)
