"""Runs inside a Blender window: `blender ... -P drag_scenario.py -- ZIP FOLDER`.

It works the drag tool with simulated events and writes what it saw to FOLDER/seen.json.
Distances are in meters or, where the name says so, in pixels.
"""

import sys
from pathlib import Path

import addon_utils
import bpy
import numpy as np
from bpy_extras import view3d_utils

sys.path.insert(0, str(Path(__file__).parent))
from driving import (
    OUT,
    PACKAGE,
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

TOOL = "facewright.drag_tool"
CORNER, BROW, CHIN, LIP = "Lip Corner L", "Inner Brow R", "Chin", "Upper Lip"
handles, controls = {}, set()


def send(kind, value, at, **modifiers):
    window().event_simulate(kind, value, x=round(at[0]), y=round(at[1]), **modifiers)
    yield


def move(at, **modifiers):
    yield from send("MOUSEMOVE", "NOTHING", at, **modifiers)


def tap(kind, at, **modifiers):
    next(send(kind, "PRESS", at, **modifiers))
    yield from send(kind, "RELEASE", at, **modifiers)


def click(at, **modifiers):
    yield from move(at)
    yield from tap("LEFTMOUSE", at, **modifiers)


def pull(start, by, steps=2):
    yield from move(start)
    yield from send("LEFTMOUSE", "PRESS", start)
    for step in range(1, steps + 1):
        yield from move(start + np.multiply(by, step / steps))


def release(at, **modifiers):
    yield from send("LEFTMOUSE", "RELEASE", at, **modifiers)
    yield from wait_for(lambda: not window().modal_operators, "the drag to end")


def drag(start, by, steps=2):
    yield from pull(start, by, steps)
    yield from release(start + by)


def place(name):
    world = np.array(face().matrix_world)
    return world[:3, :3] @ vertices()[handles[name]] + world[:3, 3]


def pixel(name):
    _, region = view("WINDOW")
    at = view3d_utils.location_3d_to_region_2d(region, region.data, place(name))
    return np.array(at) + np.array([region.x, region.y])


def beside_the_face():
    _, region = view("WINDOW")
    return np.array([region.x + 90, region.y + region.height / 2])


def sliders():
    keys = face().data.shape_keys.key_blocks
    return {key.name: round(key.value, 5) for key in keys if key.value and key.name in controls}


def data():
    """What a drag could leave behind."""
    animation = face().data.shape_keys.animation_data
    drivers = len(animation.drivers) if animation else 0
    return [sliders(), drivers, len(bpy.data.objects), len(bpy.data.actions)]


def pins():
    return {pin.name: pin.holds for pin in module("facial_addon.scene.pins").load_pins(face())}


def feedback():
    return module("facial_addon.drag_overlay").feedback


def distance(a, b):
    return float(np.linalg.norm(a - b))


def active_tool():
    with in_view():
        return window().workspace.tools.from_space_view3d_mode(bpy.context.mode).idname


def push_undo():
    with in_view():
        bpy.ops.ed.undo_push(message="Set up")


def rest():
    for key in face().data.shape_keys.key_blocks:
        key.value = 0
    push_undo()
    yield


def open_sample():
    with in_view():
        bpy.ops.facewright.open_sample_scene()
    yield from wait_for(face, "the sample")
    window().scene.facewright.show_markers = False
    space = view("UI")[0].spaces.active
    space.show_region_ui = space.overlay.show_outline_selected = False
    space.region_3d.view_distance *= 0.7
    with in_view():
        bpy.ops.wm.tool_set_by_id(name=TOOL)
        rig = module("facial_addon.scene.rig_reader").read_rig(face())
    controls.update(rig.control_names)
    handles.update(module("core.rig.handles").key_handles(rig))
    yield from rest()


def hover_and_drag():
    start, by = pixel(CORNER), np.array([14, 16])
    yield from move(start + 3)
    yield from move(start)
    yield from screenshot("hover")
    seen["hover_miss"] = distance(feedback().hover.location, place(CORNER))
    yield from move(beside_the_face())
    seen["hover_beside"] = feedback().hover is not None

    before = data()
    yield from pull(start, by)
    yield from screenshot("dragging")
    seen["pixels_behind"] = distance(pixel(CORNER), start + by)
    yield from release(start + by)
    seen["drag"] = {"before": before, "after": data()}
    seen["pixels_off"] = distance(pixel(CORNER), start + by)
    seen["moved"] = sorted(module("facial_addon.drag_properties").moved_controls(face()))
    _, redo_panel = view("HUD")
    yield from click((redo_panel.x + 60, redo_panel.y + 14))  # opens it
    yield from screenshot("redo_panel")
    yield from click((redo_panel.x + 60, redo_panel.y + redo_panel.height - 14))

    operator = bpy.context.window_manager.operators[-1]
    operator.translation = np.array(operator.translation) / 2
    with in_view():
        bpy.ops.ed.undo_redo("EXEC_DEFAULT", True)  # what the redo panel does
    yield
    seen["pixels_off_after_redo"] = distance(pixel(CORNER), start + by / 2)
    yield from press("Z", ctrl=True)
    seen["drag"]["undone"] = data()


def cancel():
    seen["cancel"] = {}
    for key in ("ESC", "RIGHTMOUSE"):
        start, before = pixel(CHIN), data()
        end = start - (0, 25)
        yield from pull(start, end - start)
        during = distance(pixel(CHIN), start)
        yield from tap(key, end)
        yield from release(end)
        seen["cancel"][key] = [during, before, data()]


def precision():
    start = pixel(CHIN)
    yield from pull(start, (0, -10))
    drops = [start[1] - pixel(CHIN)[1]]
    yield from send("LEFT_SHIFT", "PRESS", start - (0, 10), shift=True)
    for down, shift in ((10, True), (60, True), (60, False), (65, False)):
        yield from move(start - (0, down), shift=shift)
        drops.append(start[1] - pixel(CHIN)[1])
    yield from send("LEFT_SHIFT", "RELEASE", start - (0, 65))
    yield from release(start - (0, 65))
    seen["precision_pixels"] = drops
    yield from rest()


def constrain():
    for name, key, shift in (("along_z", "Z", False), ("locking_z", "Z", True)):
        start, origin, by = pixel(CORNER), place(CORNER), np.array([7, 7])
        yield from pull(start, by)
        yield from tap(key, start + by, shift=shift)
        yield from screenshot(name)
        yield from release(start + by)
        seen[name] = (place(CORNER) - origin).tolist()
        yield from rest()


def select():
    yield from click(beside_the_face())
    seen["selected"] = [face().select_get()]
    yield from click(pixel(CHIN))
    seen["selected"].append(face().select_get())


def pin():
    def pinned():
        placed = module("facial_addon.scene.pins").place_pins(face())
        return placed.points.sample(vertices())[0]

    states = seen["pins"] = []
    yield from click(pixel(LIP), ctrl=True)
    states.append(pins())
    for name in ("held", "loose"):
        before = pinned()
        yield from drag(pixel(CORNER), np.array([10, 12]))
        seen[f"{name}_pin_motion"] = distance(pinned(), before)
        yield from rest()
        yield from click(pixel(LIP), ctrl=True, shift=True)
        states.append(pins())
    start = pixel(LIP)
    yield from drag(start + 5, np.array([0, 6]))  # near enough to take the pin
    seen["pin_pixels_off"] = distance(pixel(LIP), np.add(start, (0, 6)))
    yield from click(pixel(LIP), ctrl=True)
    states.append(pins())
    yield from rest()

    with in_view():
        bpy.ops.facewright.add_key_handles("EXEC_DEFAULT", True)
    yield from click(pixel(BROW), ctrl=True, shift=True)
    start, by = pixel(CORNER), np.array([14, 16])
    yield from drag(start, by)
    seen["handle_pixels_off"] = distance(pixel(CORNER), start + by)
    yield from move(pixel(CHIN))
    yield from screenshot("handles")
    seen["hovered"] = feedback().hover.pin


def hide_behind():
    """From the far side, a pin can be neither seen plainly nor grabbed."""
    region_3d = view("WINDOW")[1].data
    front = region_3d.view_rotation.copy()
    region_3d.view_rotation = (0.35, 0.35, -0.61, -0.61)
    yield from (None, None)
    yield from move(pixel(CORNER))
    yield from screenshot("behind")
    seen["hovered_from_behind"] = feedback().hover.pin
    region_3d.view_rotation = front
    yield from (None, None)


def undo_twenty():
    history = [sliders()]
    for number in range(20):
        name, by = ((CHIN, (0, -4)), (CORNER, (3, 3)))[number % 2]
        list(pull(start := pixel(name), by, steps=1))  # without a redraw after each event
        yield from release(np.add(start, by))
        history.append(sliders())
    seen["history"], seen["undone"], seen["redone"] = history, [], []
    for kind, shift in (("undone", False), ("redone", True)):
        for _ in range(20):
            yield from tap("Z", pixel(CHIN), ctrl=True, shift=shift)
            seen[kind].append(sliders())


def can_drag():
    yield from rest()
    start, by = pixel(CHIN), np.array([0, -10])
    yield from drag(start, by)
    return distance(pixel(CHIN), start + by)


def reload():
    seen["saved"], path = [sliders(), pins()], str(OUT / "posed.blend")
    with in_view():
        bpy.ops.wm.save_as_mainfile(filepath=path)
    yield from pull(pixel(CORNER), (8, 8))  # the load interrupts this drag
    with in_view():
        bpy.ops.wm.open_mainfile(filepath=path)
    yield from (None, None)
    yield from release(beside_the_face())
    seen["loaded"] = [sliders(), pins()]
    seen["pixels_off_after_load"] = yield from can_drag()


def delete():
    at, name = pixel(CHIN), face().name
    yield from move(at + 1)
    yield from tap("DEL", at)
    seen["deleted"] = name not in window().scene.objects
    yield from drag(at, np.array([0, -10]))
    yield from click(at, ctrl=True)
    for _ in range(3):  # the misses may have been selections, which are undo steps
        if name not in window().scene.objects:
            yield from press("Z", ctrl=True)
    seen["pixels_off_after_delete"] = yield from can_drag()

    at = pixel(CHIN)
    yield from pull(at, (0, -10))
    bpy.data.objects.remove(face())
    yield from move(at)
    yield from release(at)
    seen["objects_after_delete"] = sorted(bpy.data.objects.keys())
    push_undo()
    yield from press("Z", ctrl=True)
    seen["objects_restored"] = sorted(bpy.data.objects.keys())


def pose_mode():
    """The head hangs, turned, from a skeleton."""
    with in_view():
        bpy.ops.object.armature_add(radius=0.05, location=(0, 0, -0.2))
        skeleton = bpy.context.object
        face().parent, face().parent_type, face().parent_bone = skeleton, "BONE", "Bone"
        bpy.context.view_layer.update()
        face().matrix_world = np.eye(4)
        bpy.ops.object.mode_set(mode="POSE")
    skeleton.pose.bones[0].rotation_quaternion = (1, 0, 0.3, 0)
    with in_view():
        bpy.ops.wm.tool_set_by_id(name=TOOL)
    window().scene.tool_settings.use_keyframe_insert_auto = True
    seen["pixels_off_in_pose_mode"] = yield from can_drag()
    posed = sliders()
    window().scene.frame_set(20)
    yield from rest()
    window().scene.frame_set(21)
    seen["auto_keyed"] = [posed, sliders()]
    yield from screenshot("pose_mode")


def on_a_take():
    scene = window().scene
    with in_view():
        bpy.ops.object.mode_set(mode="OBJECT")
        bpy.ops.facewright.open_sample_scene()
    yield from wait_for(lambda: window().scene != scene and face(), "another sample")
    scene = window().scene
    scene.facewright.show_markers = False
    with in_view():
        bpy.ops.facewright.solve_take()
        bpy.ops.wm.tool_set_by_id(name=TOOL)
    scene.frame_set(40)
    push_undo()
    yield from (None, None)
    before, start, by = vertices(), pixel(BROW), np.array([0, 6])
    yield from drag(start, by)
    found = seen["on_a_take"] = {"pixels_off": distance(pixel(BROW), start + by)}
    dragged = vertices()
    for frame in (90, 40):
        scene.frame_set(frame)
    found["played_off"] = float(np.abs(vertices() - dragged).max())
    found["layers"] = [
        each.name for each in module("facial_addon.scene.layers").list_layers(face())
    ]
    yield from screenshot("on_a_take")
    yield from press("Z", ctrl=True)
    found["undone_off"] = float(np.abs(vertices() - before).max())


def disable():
    at, before = pixel(CHIN), data()
    head = face()
    yield from pull(at, (0, -10))
    addon_utils.disable(PACKAGE, default_set=True)
    yield from release(at)
    seen["tool_after_disabling"] = active_tool()
    yield from drag(at, np.array([0, -10]))
    yield from screenshot("disabled")
    addon_utils.enable(PACKAGE, default_set=True)
    window().scene.facewright.face = head
    seen["disabling"] = [before, data()]
    with in_view():
        bpy.ops.wm.tool_set_by_id(name=TOOL)
    seen["pixels_off_after_enabling"] = yield from can_drag()


play(
    *(install, open_sample, hover_and_drag, cancel, precision, constrain, select, pin),
    *(hide_behind, undo_twenty, reload, delete, pose_mode, disable, on_a_take),
)
