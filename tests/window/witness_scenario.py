"""Click known points and the prop in the footage, from the installed zip, and track it."""

import json
import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
from driving import (
    OUT,
    call,
    click,
    install,
    open_panels,
    play,
    screenshot,
    seen,
    wait_for,
    window,
)

CLICKS = json.loads((OUT / "clicks.json").read_text())


def click_in_footage(pixel):
    area = next(area for area in window().screen.areas if area.type == "IMAGE_EDITOR")
    region = next(region for region in area.regions if region.type == "WINDOW")
    across, down = (pixel[0] + 0.5) / 640, (pixel[1] + 0.5) / 360
    x, y = region.view2d.view_to_region(across, 1 - down, clip=False)
    yield from click(region.x + x, region.y + y)


def calibrate():
    for name in ("left", "right"):
        call("add_witness_camera", filepath=str(OUT / f"{name}.mp4"))
    call("import_set_points", filepath=str(OUT / "points.csv"))
    choices = window().scene.facewright_witness
    choices.camera_index = 0
    choices.cameras[0].clicks.clear()
    yield from open_panels("witness_cameras", "props", alone=True)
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
    yield from open_panels("witness_options", "prop_options", alone=True)
    yield from screenshot("options")


play(install, calibrate, track)
