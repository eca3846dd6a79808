"""Mark clips with the keys while the sample plays, search, and place an asset from the browser."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
from driving import (
    call,
    face,
    in_view,
    install,
    module,
    open_panels,
    play,
    press,
    screenshot,
    seen,
    wait_for,
    window,
)


def library():
    return window().scene.facewright_library


def prepare():
    scene = window().scene
    with in_view():
        bpy.data.objects.remove(bpy.data.objects["Cube"])
        head = module("sample_scenes.head").sample_rig()
        scene.facewright.face = module("facial_addon.scene.rig_builder").build_face(
            head, "Head", scene.collection
        )
        curves = module("sample_scenes.performance").sample_performance()
        module("facial_addon.scene.results").apply_curves(
            scene, face(), curves, None, "hello_take1"
        )
    yield from open_panels("library_search", alone=True)


def mark():
    library().tags = "greeting"
    call("mark_clips", "INVOKE_DEFAULT")
    yield from press("O")  # too early, which must not end the marking
    yield from press("I")
    yield from wait_for(lambda: window().scene.frame_current > library().in_frame + 5, "playback")
    yield from press("O")
    seen["playing_after_out"] = window().screen.is_animation_playing
    yield from press("ESC")
    seen["playing_after_esc"] = window().screen.is_animation_playing
    seen["clips"] = [(row.first, row.last, row.tags) for row in library().clips]
    yield from press("Z", ctrl=True)
    seen["clips_after_undo"] = len(library().clips)


def search():
    call("add_clip", frame_start=60, frame_end=96, tags="smile, warm", note="For the reunion")
    call("tag_take")
    call("search_like", motion=True)
    call("make_clip_assets", only_chosen=True)
    yield from screenshot("library")
    area = next(area for area in window().screen.areas if area.type == "PROPERTIES")
    area.ui_type = "ASSETS"
    yield from wait_for(lambda: area.spaces.active.params, "the asset browser")
    area.spaces.active.params.asset_library_reference = "LOCAL"
    asset = next(action for action in bpy.data.actions if action.asset_data)
    yield from [None] * 10
    yield from screenshot("assets")
    region = next(region for region in area.regions if region.type == "WINDOW")

    def in_browser():
        return bpy.context.temp_override(window=window(), area=area, region=region)

    def is_chosen():
        area.spaces.active.activate_asset_by_id(asset)  # the browser fills in its own time
        area.tag_redraw()
        with in_browser():
            return bpy.context.asset is not None

    yield from wait_for(is_chosen, "the asset")
    with in_browser():
        bpy.ops.facewright.place_clip_asset()
        seen["layers"] = [
            each.name for each in module("facial_addon.scene.layers").list_layers(face())
        ]


play(install, prepare, mark, search)
