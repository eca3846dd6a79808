"""A rigger's job, in a Blender window: `blender ... -P rigger_scenario.py -- ZIP FOLDER`.

It takes FOLDER/head.obj, FOLDER/scans/ and FOLDER/take.trc or, for the manual's pictures,
simulates them. It leaves FOLDER/rigged.blend, and what that must play and render.
"""

import sys
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector

sys.path.insert(0, str(Path(__file__).parents[1] / "window"))
from driving import (
    OUT,
    call,
    finished,
    in_view,
    install,
    module,
    open_panels,
    picture,
    play,
    press,
    press_button,
    run,
    seen,
    vertices,
    view,
    wait_for,
    window,
)

SIMULATED = not (OUT / "head.obj").exists()
DENSE = ("brows up", "frown", "smile", "squint")  # these stand for a scanner's own meshes
POSE = {"browInnerUp": 1, "browOuterUp": 1, "mouthSmile": 0.9, "cheekSquint": 0.7}


def head():
    return window().scene.objects["head"]


def pose(values):
    for block in head().data.shape_keys.key_blocks:
        block.value = values.get(block.name.removesuffix("Left").removesuffix("Right"), 0)


def look_at_head():
    with in_view():
        bpy.ops.view3d.view_axis(type="FRONT")
        bpy.ops.view3d.view_selected()
        bpy.ops.view3d.view_orbit(angle=0.25, type="ORBITLEFT")
    view("WINDOW")[1].data.view_distance *= 0.8


def simulate():
    """Write the sample head and its scans as a scanning service would: centimeters, Y up."""
    files, scans = module("formats.mesh_file"), module("sample_scenes.scans").sample_scans()
    dense = dict(module("sample_scenes.wrinkled_scans").wrinkled_scans())
    (OUT / "scans").mkdir()

    def write(path, mesh):
        positions = 100 * mesh.positions @ files.TO_Z_UP["Y"]
        files.write_mesh_file(OUT / path, replace(mesh, positions=positions))

    write("head.obj", scans.neutral)
    for name, positions in zip(scans.names, scans.positions, strict=True):
        own = replace(scans.neutral, positions=positions)
        write(f"scans/{name}.ply", dense[name] if name in DENSE else own)
    module("formats.takes").write_take(OUT / "take.trc", module("sample_scenes.take").sample_take())


def import_head():
    if SIMULATED:
        simulate()
    bpy.data.batch_remove(list(bpy.data.objects))
    with in_view():
        bpy.ops.wm.obj_import(filepath=str(OUT / "head.obj"))
    if SIMULATED:
        module("sample_scenes.materials").dress_sample_head(head().data)
        view("WINDOW")[0].spaces.active.shading.color_type = "TEXTURE"
    look_at_head()
    yield from picture("import")
    seen["heights"] = [max(head().dimensions)]
    yield from press_button("scale_to_life_size")
    yield from wait_for(lambda: head().scale.x < 1, "the head to shrink")
    seen["heights"].append(max(head().dimensions))
    look_at_head()


def rig():
    yield from press_button("one_click_rig")
    yield from finished()
    with in_view():
        seen["sliders"] = len(module("facial_addon.scene.face_parts").free_keys(head()))
    pose(POSE)
    yield from picture("rig")
    pose({})


def load_scans():
    yield from open_panels("scans", "train", "wrinkles")
    yield from run("load_scans", directory=str(OUT / "scans"))
    with in_view():
        bpy.ops.view3d.view_all()
    yield from picture("scans")
    if len(window().view_layer.objects.selected) > 1:
        yield from press_button("register_scans")
        yield from finished()
    look_at_head()


def train():
    yield from press_button("train_deformer")
    yield from finished()
    with in_view():
        scans = module("facial_addon.scene.scans").read_scan_set(head())
        info = module("facial_addon.scene.deformer_storage_info").deformer_block(head())["info"]
    seen["errors"] = [float(np.mean(info[each])) for each in ("errors", "laplacian_errors")]
    seen["scan_misses"] = []
    for name, scan in zip(scans.names, scans.positions, strict=True):
        call("go_to_pose_example", name=f"{name} fix")
        seen["scan_misses"].append(float(np.abs(vertices() * head().scale.x - scan).max()))
    pose(POSE)
    yield from picture("train")


def wrinkle():
    def state():
        return [len(head().data.uv_layers), *head().modifiers.keys(), len(bpy.data.objects)]

    seen["before_wrinkles"] = state()
    call("add_wrinkles", "INVOKE_DEFAULT", True)
    yield from wait_for(lambda: "Wrinkle Masks" in head().modifiers, "the masks")
    yield from press("ESC")
    yield from finished()
    seen["wrinkles_canceled"] = state()
    yield from press_button("add_wrinkles")
    yield from finished()
    yield from open_panels("wrinkle_masks")
    call("preview_wrinkle_masks")
    yield from picture("wrinkles")
    call("preview_wrinkle_masks")
    seen["active"] = window().view_layer.objects.active.name


def render(name):
    window().scene.render.filepath = str(OUT / f"{name}.png")
    with in_view():
        bpy.ops.render.render(write_still=True)


def light():
    scene, studio = window().scene, module("sample_scenes.studio")
    studio.light_portrait(scene, scene.collection)
    aim = Vector((0, -0.07, 0.02))
    studio.add_camera(scene, scene.collection, aim, Vector((-0.11, -0.47, 0.01))).data.lens = 75
    scene.objects["Key Light"].rotation_euler = (0.8, 0, -0.6)  # from above, to show the creases
    view("WINDOW")[0].spaces.active.overlay.show_extras = False  # the lights' lines cross the face
    scene.render.engine, scene.cycles.use_denoising = "CYCLES", False
    scene.cycles.samples, scene.cycles.max_bounces = (48, 2) if SIMULATED else (4, 0)
    scene.render.resolution_x = scene.render.resolution_y = 560 if SIMULATED else 160
    if SIMULATED:
        head().modifiers.new("Subdivision", "SUBSURF").levels = 0
        render("render")
        seen["pictures"]["render"] = [0, 0, 560, 560]
    yield


def liveliest_frame():
    curves = module("facial_addon.scene.fcurves").action_curves(head().data.shape_keys)
    return max(
        range(1, window().scene.frame_end, 5), key=lambda f: sum(c.evaluate(f) for c in curves)
    )


def animate():
    """Hand over: a take is solved onto the sliders, and a marker is keyed on top of it."""
    pose({})
    yield from open_panels("solve")
    yield from run("import_take", filepath=str(OUT / "take.trc"))
    yield from run("solve_take")
    with in_view():
        seen["residual"] = (
            module("facial_addon.properties").current_solve(bpy.context).mean_residual
        )
    window().scene.frame_set(frame := liveliest_frame())
    solved = vertices()
    bone = window().scene.objects["head Marker Rig"].pose.bones[1]
    bone.keyframe_insert("location", frame=frame - 10)
    bone.location.z = 0.004
    bone.keyframe_insert("location", frame=frame)
    seen["marker_adds"] = float(np.linalg.norm(vertices() - solved, axis=1).max() * head().scale.x)
    window().scene.objects["head Marker Rig"].hide_viewport = True
    yield from picture("solve")


def save():
    scene, played = window().scene, []
    frames = [scene.frame_current - before for before in (20, 5, 0)]
    for frame in frames:
        scene.frame_set(frame)
        played.append(vertices())
    np.savez(OUT / "played.npz", frames=frames, vertices=played)
    if not SIMULATED:
        head().facewright_wrinkles.compression = head().facewright_wrinkles.stretch = 0
        render("smooth")
        head().facewright_wrinkles.compression = head().facewright_wrinkles.stretch = 1
        render("wrinkled")
    with in_view():
        bpy.ops.wm.save_as_mainfile(filepath=str(OUT / "rigged.blend"))
    yield


play(install, import_head, rig, load_scans, train, wrinkle, light, animate, save)
