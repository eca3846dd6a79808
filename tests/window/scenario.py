"""Runs inside a Blender window: `blender ... -P scenario.py -- ZIP FOLDER`.

It works the panel with simulated clicks and writes what it saw to FOLDER/seen.json.
"""

import sys
from pathlib import Path

import bpy
import numpy as np
from bpy_extras import view3d_utils
from mathutils import Vector

sys.path.insert(0, str(Path(__file__).parent))
from driving import (
    OUT,
    busy,
    click,
    face,
    find_button,
    finished,
    in_view,
    install,
    module,
    open_panels,
    play,
    press,
    press_button,
    screenshot,
    seen,
    sidebar_panels,
    vertices,
    view,
    wait_for,
    window,
)


def binding():
    return module("facial_addon.scene.storage").load_binding(face())


def state():
    return {
        "actions": sorted(bpy.data.actions.keys()),
        "objects": sorted(bpy.data.objects.keys()),
        "bound": binding() is not None,
    }


def solve():
    yield from press_button("open_sample_scene")
    yield from screenshot("sample")
    assert face(), "the click missed Open Sample Scene"
    seen["scenes"] = {scene.name: scene.objects.keys() for scene in bpy.data.scenes}
    seen["before"] = state()

    yield from press_button("solve_take")
    assert busy(), "the click missed Solve"
    yield from wait_for(lambda: bpy.context.window_manager.facewright.progress > 0, "progress")
    seen["busy_at_escape"] = busy()
    yield from press("ESC")
    yield from finished()
    seen["after_escape"] = state()

    yield from press_button("solve_take")
    yield from screenshot("solving")
    yield from finished()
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


def draw_every_panel(scene):
    """Blender lays out every open panel, also those below the window's edge."""
    seen["drawn"] = []
    yield from open_panels(*sidebar_panels())
    seen[f"drawn_{scene}"] = seen["drawn"]


def draw_an_empty_scene():
    solved, window().scene = window().scene, bpy.data.scenes.new("Empty")
    yield from draw_every_panel("empty")
    with in_view():
        bpy.ops.mesh.primitive_monkey_add()
    yield from draw_every_panel("bare")
    yield from open_panels("main", alone=True)
    seen["one_click_rig"] = yield from find_button("one_click_rig")
    window().scene = solved
    yield


def draw_a_full_scene():
    with in_view():
        bpy.ops.facewright.add_key_handles()
        bpy.ops.facewright.tag_take()
        bpy.ops.object.armature_add()
        bpy.context.object.keyframe_insert("location")
    window().scene.facewright_witness.cameras.add()
    for name in ("linked", "size_check"):  # these draw the same without the files that they need
        sidebar_panels()[name].applies = classmethod(lambda cls, context: True)
    yield from draw_every_panel("solved")
    for name in [name for name in dir(bpy.types) if name.startswith("FACEWRIGHT_MT_")]:
        with in_view():
            bpy.ops.wm.call_menu(name=name)
        yield from press("ESC")


play(install, solve, move_marker, draw_the_other_states, draw_an_empty_scene, draw_a_full_scene)
