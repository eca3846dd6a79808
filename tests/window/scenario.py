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
    click,
    face,
    in_view,
    install,
    module,
    play,
    press,
    screenshot,
    seen,
    vertices,
    view,
    wait_for,
    window,
)

# Pixels below the top of the sidebar at interface scale 1, read off the screenshots.
SAMPLE_BUTTON, SOLVE_BUTTON = 138, 128


def click_sidebar(depth):
    _, sidebar = view("UI")
    top = sidebar.y + sidebar.height
    yield from click(
        sidebar.x + sidebar.width / 2, top - depth * bpy.context.preferences.system.ui_scale
    )


def busy():
    return bool(bpy.context.window_manager.facewright.progress_label)


def binding():
    return module("facial_addon.scene.storage").load_binding(face())


def state():
    return {
        "actions": sorted(bpy.data.actions.keys()),
        "objects": sorted(bpy.data.objects.keys()),
        "bound": binding() is not None,
    }


def solve():
    yield from click_sidebar(SAMPLE_BUTTON)
    yield from screenshot("sample")
    assert face(), "the click missed Open Sample Scene"
    seen["scenes"] = {scene.name: scene.objects.keys() for scene in bpy.data.scenes}
    seen["before"] = state()

    yield from click_sidebar(SOLVE_BUTTON)
    assert busy(), "the click missed Solve"
    yield from wait_for(lambda: bpy.context.window_manager.facewright.progress > 0, "progress")
    seen["busy_at_escape"] = busy()
    yield from press("ESC")
    yield from wait_for(lambda: not busy(), "Esc")
    seen["after_escape"] = state()

    yield from click_sidebar(SOLVE_BUTTON)
    yield from screenshot("solving")
    yield from wait_for(lambda: not busy(), "the solve")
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


def draw_every_panel():
    """Open one at a time, since a panel below the window's edge is not drawn."""
    with in_view():
        bpy.ops.facewright.add_key_handles()
    names = [name for name in dir(bpy.types) if name.startswith("FACEWRIGHT_PT_")]
    panels = [getattr(bpy.types, name) for name in names if name != "FACEWRIGHT_PT_main"]
    panels = [each for each in panels if each.bl_region_type == "UI"]
    for panel in sorted(panels, key=lambda each: not hasattr(each, "bl_parent_id")):
        bpy.utils.unregister_class(panel)
    for panel in panels:
        name = panel.__name__.removeprefix("FACEWRIGHT_PT_")
        # Blender remembers what is closed by name.
        panel.bl_options, panel.bl_idname = set(), f"FACEWRIGHT_PT_open_{name}"
        panel.bl_parent_id = ""
        bpy.utils.register_class(panel)
        yield from screenshot(f"panel_{name}")
        bpy.utils.unregister_class(panel)
    seen["panels"] = [panel.__name__ for panel in panels]


play(install, solve, move_marker, draw_the_other_states, draw_every_panel)
