import bpy
import numpy as np
import pytest

from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon.drag_properties import locked_controls
from facewright.facial_addon.scene import layers
from facewright.facial_addon.scene.animation import read_curves, write_curves
from facewright.facial_addon.scene.live_pose import Preview, read_pose
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.facial_addon.scene.slider_list import peek_sliders
from facewright.sample_scenes.head import sample_rig
from facewright.tests.character_fixtures import drive, toy_character

NAMES = ["jawOpen", "mouthSmileLeft", "mouthSmileRight", "browInnerUp"]


def blocks(part):
    return part.data.shape_keys.key_blocks


def test_a_row_moves_all_parts_and_correctives_have_none(operators, toy_face):
    face, teeth = toy_face([*NAMES, "fix"]), toy_face(["jawOpen"], "Teeth", 0.3)
    key = face.data.shape_keys
    drive(blocks(face)["fix"], "value", "a", a=(key, 'key_blocks["jawOpen"].value'))
    operators.refresh_sliders()
    rows = bpy.context.scene.facewright_sliders.rows
    assert rows.keys() == NAMES
    rows["jawOpen"].value = 0.5
    assert blocks(face)["jawOpen"].value == blocks(teeth)["jawOpen"].value == 0.5
    assert rows["jawOpen"].value == 0.5
    blocks(face)["browInnerUp"].name = "other"
    assert peek_sliders(face) is None


def test_a_bone_is_a_slider(operators, toy_face):
    skeleton, face, _ = toy_character(toy_face)
    operators.set_slider(control="jawOpen", value=0.5)
    assert skeleton.pose.bones["jaw"].rotation_quaternion.angle == pytest.approx(
        np.radians(15), abs=1e-5
    )
    assert peek_sliders(face).value("jawOpen") == pytest.approx(0.5)


def test_search(operators, toy_face):
    face = toy_face(NAMES)
    operators.refresh_sliders()
    wanted = {"AU1": {3}, "au 12": {1, 2}, "smile left": {1}, "puller R": {2}, "jaw drop": {0}}
    assert {text: peek_sliders(face).search(text) for text in wanted} == wanted


def test_reset_and_lock_by_region(operators, toy_face):
    face = toy_face(NAMES)
    for name in NAMES:
        operators.set_slider(control=name, value=7)
    operators.reset_sliders(region="MOUTH")
    assert read_pose(face, NAMES).tolist() == [1, 0, 0, 1]
    operators.lock_sliders(region="MOUTH")
    operators.lock_sliders(control="mouthSmileLeft", lock=False)
    assert locked_controls(face) == {"mouthSmileRight"}
    with pytest.raises(RuntimeError, match="jawOpen"):
        operators.reset_sliders(control="jawOpn")


def test_keys_without_a_take_go_in_the_action(operators, toy_face):
    face, scene = toy_face(NAMES), bpy.context.scene
    operators.key_sliders()
    scene.frame_set(11)
    scene.tool_settings.use_keyframe_insert_auto = True
    operators.set_slider(control="jawOpen", value=1)
    scene.frame_set(6)
    assert blocks(face)["jawOpen"].value == pytest.approx(0.5)
    assert not layers.list_layers(face)


def test_keys_on_a_take_go_on_the_edit_layer(operators, toy_face):
    face, scene, times = toy_face(NAMES), bpy.context.scene, np.arange(100) / 24
    write_curves(face, ControlCurves(tuple(NAMES[:2]), times, np.full((100, 2), 0.25)), name="Take")
    scene.frame_set(50)
    for name in ("jawOpen", "mouthSmileLeft", "browInnerUp"):  # the last has no curve
        operators.set_slider(control=name, value=0.75)
    operators.key_sliders(control="jawOpen")
    operators.key_sliders(region="BROWS")
    assert read_pose(face, NAMES) == pytest.approx([0.75, 0.75, 0, 0.75])
    for frame, wanted in ((10, [0.25, 0.25, 0, 0]), (50, [0.75, 0.25, 0, 0.75])):
        scene.frame_set(frame)
        assert read_pose(face, NAMES) == pytest.approx(wanted, abs=1e-5)
    assert read_curves(face, ["jawOpen"], times).values == pytest.approx(0.25)


def test_meaningless_names_get_regions_from_geometry(operators):
    face = build_face(sample_rig(), "Head")
    renamed = {name: f"Key {number}" for number, name in enumerate(blocks(face).keys())}
    for block in blocks(face)[1:]:
        block.name = renamed[block.name]
    operators.refresh_sliders()
    groups = [peek_sliders(face).places[renamed[name]].group for name in NAMES]
    assert groups == ["jaw", "mouth", "mouth", "brows"]


def test_the_list_stays_during_a_preview_with_drivers(operators):
    face = build_face(sample_rig(), "Head")
    operators.refresh_sliders()
    drivers = len(face.data.shape_keys.animation_data.drivers)
    with Preview(face, NAMES) as preview:
        preview.show([0.5, 0.2, 0, 0])
        assert len(face.data.shape_keys.animation_data.drivers) > drivers
        assert peek_sliders(face) is not None


def test_listed_sliders_spare_the_layer_list_a_search_for_bones(operators, toy_face, monkeypatch):
    _, face, _ = toy_character(toy_face)
    layers.add_edit(face, {"jawOpen": 0.2}, 1)
    searched = layers.list_layers(face)
    operators.refresh_sliders()
    monkeypatch.delattr(layers, "face_owners")
    assert layers.list_layers(face) == searched != []
