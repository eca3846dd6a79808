"""Click known points and the prop in the footage, from the installed zip, and track it."""

import json
import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
from driving import (
    OUT,
    click,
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

CLICKS = json.loads((OUT / "clicks.json").read_text())


def call(name, *mode, **options):
    with in_view():
        getattr(bpy.ops.facewright, name)(*mode, **options)


def click_in_footage(pixel):
    area = next(area for area in window().screen.areas if area.type == "IMAGE_EDITOR")
    region = next(region for region in area.regions if region.type == "WINDOW")
    across, down = (pixel[0] + 0.5) / 640, (pixel[1] + 0.5) / 360
    x, y = region.view2d.view_to_region(across, 1 - down, clip=False)
    yield from click(region.x + x, region.y + y)


def calibrate():
    for panel in module("panels.witness").CLASSES[1:]:  # draw them open, and at the top
        fields = {"bl_options": set(), "bl_category": "Open", "bl_label": panel.bl_label}
        fields["draw_choices"] = panel.draw_choices
        if panel.bl_parent_id != "FACEWRIGHT_PT_stage":
            fields["bl_category"] = "Options"
        bpy.utils.register_class(type(f"{panel.__name__}_open", panel.__bases__, fields))
    for name in ("left", "right"):
        call("add_witness_camera", filepath=str(OUT / f"{name}.mp4"))
    call("import_set_points", filepath=str(OUT / "points.csv"))
    choices = window().scene.facewright_witness
    choices.camera_index = 0
    choices.cameras[0].clicks.clear()
    yield from (None, None)
    view("UI")[1].active_panel_category = "Open"
    call("click_set_points", "INVOKE_DEFAULT")
    yield from (None, None)
    for pixel in CLICKS["points"]:
        yield from click_in_footage(pixel)
    seen["clicks"] = [list(each.pixel) for each in choices.cameras[0].clicks]
    call("calibrate_witness_cameras")
    yield from screenshot("calibrated")


def track():
    scene = window().scene
    scene.facewright_witness.cameras[0].frame = 24
    call("pick_prop", "INVOKE_DEFAULT")
    yield from (None, None)
    yield from click_in_footage(CLICKS["ball"])
    call("track_prop", "INVOKE_DEFAULT")
    yield from wait_for(lambda: "Prop" in bpy.data.objects, "the prop")
    scene.frame_set(25)
    seen["prop"] = list(bpy.data.objects["Prop"].matrix_world.translation)
    call("look_through_witness")
    yield from screenshot("tracked")
    view("UI")[1].active_panel_category = "Options"
    yield from screenshot("options")


play(install, calibrate, track)
