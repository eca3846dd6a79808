from dataclasses import replace

import bpy
import numpy as np
import pytest

from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon.library_properties import listed_clips
from facewright.facial_addon.library_session import scene_library
from facewright.facial_addon.scene.layers import list_layers
from facewright.facial_addon.scene.results import KeyOptions, apply_curves
from facewright.formats.curves_csv import read_curves, write_curves
from facewright.sample_scenes.performance import sample_performance
from facewright.tests.character_fixtures import slider_at

NAMES = ("eyeBlinkLeft", "eyeBlinkRight", "mouthSmileLeft", "mouthSmileRight", "jawOpen")


def performance(gain=1.0):
    take = sample_performance()
    return ControlCurves(NAMES, take.times, gain * take.resampled(NAMES, take.times))


def solve(face, name="act", gain=1.0, start=1):
    apply_curves(bpy.context.scene, face, performance(gain), None, name, KeyOptions(start))


def options():
    return bpy.context.scene.facewright_library


def results():
    return [(row.source, row.first, row.last) for row in options().results]


@pytest.fixture
def face(operators, toy_face):
    face = toy_face(NAMES)
    bpy.context.scene.render.fps = 30
    solve(face)
    return face


def test_marks_survive_a_new_solve_another_rate_and_a_reload(operators, face, tmp_path):
    scene = bpy.context.scene
    with pytest.raises(RuntimeError, match="No clip is started"):
        operators.mark_clip_out()
    options().tags = "Smile, warm"
    for frame, mark in ((76, operators.mark_clip_in), (121, operators.mark_clip_out)):
        scene.frame_set(frame)
        mark()
    options().clips[0].note = "the good one"
    operators.save_clip_list(filepath=str(tmp_path / "list"))
    before = listed_clips(bpy.context)
    operators.remove_clip()
    scene.render.fps = 60
    solve(face, gain=0.5, start=1001)
    for _ in range(2):
        operators.load_clip_list(filepath=str(tmp_path / "list.json"))
    operators.show_clip()
    assert (scene.frame_preview_start, scene.frame_preview_end) == (1151, 1241)
    solve(face, "another")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    assert listed_clips(bpy.context) == before
    operators.export_clips(directory=str(tmp_path / "out"))
    written = read_curves(tmp_path / "out/act_0076-0121_30fps_smile.csv")
    assert written.values == pytest.approx(performance(0.5).values[150:241], abs=1e-3)


def test_automatic_tags_are_renewed_but_edited_ones_stay(operators, face):
    operators.tag_take()
    count = len(options().clips)
    assert sum(row.tags == "blink" for row in options().clips) == 5
    options().clips[1].note = "keep"
    operators.tag_take()
    assert len(options().clips) == count
    assert [row.note for row in options().clips if not row.automatic] == ["keep"]


def test_searches_cover_the_scene_and_a_folder_as_it_changes(operators, face, tmp_path):
    other = replace(
        performance(0.9),
        names=("Eye_Blink_L", "Eye_Blink_R", "Mouth_Smile_L", "Mouth_Smile_R", "Jaw_Open"),
    )
    write_curves(tmp_path / "batch.csv", other)
    write_curves(tmp_path / "act.csv", performance())  # the scene's own solve of it wins
    solve(face, "weak", 0.7)
    solve(face)
    options().folder = str(tmp_path)
    operators.search_tags(query="blink")
    assert [source for source, *_ in results()] == 5 * ["act"] + 5 * ["batch"] + 5 * ["weak"]
    operators.add_clip(frame_start=76, frame_end=121)
    operators.search_like(motion=True)
    assert results()[:2] == [("batch", 151, 241), ("weak", 76, 121)]
    write_curves(tmp_path / "new.csv", performance())
    bpy.context.scene.frame_set(131)
    options().region = "MOUTH"
    operators.search_like()
    assert results()[0][0] == "new" and options().results[0].distance < 1e-3
    operators.keep_clip()
    assert listed_clips(bpy.context)[-1].source == "new"


def test_a_placed_clip_takes_over_its_region_and_hands_back(operators, face):
    smile, blink = slider_at(face, "mouthSmileLeft", 96), slider_at(face, "eyeBlinkLeft", 180)
    operators.add_clip(frame_start=86, frame_end=106)
    operators.place_clip(frame=170, region="MOUTH")
    assert slider_at(face, "mouthSmileLeft", 180) == pytest.approx(smile, abs=1e-4) and smile > 0.7
    assert slider_at(face, "eyeBlinkLeft", 180) == pytest.approx(blink) and blink > 0.7
    assert 0 < slider_at(face, "mouthSmileLeft", 192) < smile
    assert slider_at(face, "mouthSmileLeft", 195) == slider_at(face, "mouthSmileLeft", 165) == 0
    for options().use_layers in (False, True):
        read = scene_library(bpy.context).takes["act"].column("mouthSmileLeft")[179]
        assert read == pytest.approx(smile * options().use_layers, abs=1e-4)


def test_an_asset_plays_on_another_rig_in_another_file(operators, face, toy_face, tmp_path):
    operators.add_clip(frame_start=76, frame_end=121, tags="smile, warm", note="Best")
    for _ in range(2):
        operators.make_clip_assets()
    (asset,) = [action for action in bpy.data.actions if action.asset_data]
    assert [tag.name for tag in asset.asset_data.tags] == ["smile", "warm"]
    assert asset.asset_data.description == "Best (From act, frames 76 to 121)"
    assert np.std(asset.preview.image_pixels_float[:]) > 0.05
    name, file = asset.name, str(tmp_path / "assets.blend")
    bpy.ops.wm.save_as_mainfile(filepath=file)
    bpy.ops.wm.read_homefile(use_empty=True)
    other = toy_face(("Mouth_Smile_L", "Jaw_Open"))
    for bad, message in (({"name": "none"}, "no asset"), ({"filepath": file + "x"}, "Cannot read")):
        with pytest.raises(RuntimeError, match=message):
            operators.place_clip_asset(**{"name": name, "filepath": file} | bad)
    operators.place_clip_asset(name=name, filepath=file, frame=11)
    assert [layer.name for layer in list_layers(other)] == [name] and not bpy.data.libraries
    for frame in (11, 17, 35):
        expected = performance().resampled(["mouthSmileLeft"], np.array([2.5 + (frame - 11) / 24]))
        assert slider_at(other, "Mouth_Smile_L", frame) == pytest.approx(expected[0, 0], abs=0.01)


def test_keys_set_by_hand_are_a_take_too(operators, toy_face):
    key = toy_face(NAMES).data.shape_keys.key_blocks["jawOpen"]
    with pytest.raises(RuntimeError, match="not animated"):
        operators.mark_clip_in()
    for frame, key.value in ((10, 0), (30, 1)):
        key.keyframe_insert("value", frame=frame)
    with pytest.raises(RuntimeError, match="plays from frame 1 to 30"):
        operators.add_clip(frame_start=50, frame_end=60)
    operators.add_clip(frame_start=20, frame_end=60)
    (curves,) = scene_library(bpy.context).segments()
    assert curves.column("jawOpen")[[0, -1]] == pytest.approx([0.5, 1], abs=1e-3)
