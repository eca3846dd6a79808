"""Layers through the operators: the panel's, solving again, and the exports."""

from pathlib import PurePath

import bpy
import numpy as np
import pytest

import facewright
from facewright.benchmarks.export_round_trip import KINDS, round_trip
from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon.scene import files, layers, storage
from facewright.facial_addon.scene.animation import write_curves
from facewright.facial_addon.scene.controls import control_names, pick_controls
from facewright.facial_addon.scene.export import export_animation
from facewright.facial_addon.scene.face_parts import face_parts
from facewright.facial_addon.scene.linked import override_face
from facewright.facial_addon.scene.rig_reader import read_rig
from facewright.formats import curves_csv
from facewright.formats.pc2 import read_pc2
from facewright.formats.trc import write_trc
from facewright.pipeline.cli import main
from facewright.tests.character_fixtures import toy_character


def slider(face, name, frame):
    bpy.context.scene.frame_set(frame)
    return face.data.shape_keys.key_blocks[name].value


@pytest.fixture
def character(operators, toy_face):
    _, face, _ = toy_character(toy_face)
    pick_controls(face, ["jaw:rx"])
    times = np.arange(25) / 24
    values = 0.3 + 0.2 * np.sin(5 * times[:, None] + np.arange(3))
    write_curves(face, ControlCurves(tuple(control_names(face)), times, values), name="take")
    return face


@pytest.fixture(scope="module")
def solved_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("layered") / "layered.blend"
    files.new_scene()
    facewright.register()
    try:
        bpy.ops.facewright.open_sample_scene()
        bpy.ops.facewright.solve_take()
        face = bpy.data.objects["Sample Head"]
        layers.add_edit(face, {"cheekPuff": 0.5}, 20)
        layers.set_pose_layer(
            face, "Open", {"jawOpen": 0.7}, {"jawOpen": 1}, "REPLACE", (30, 60, 4)
        )
        files.save_blend(path)
    finally:
        facewright.unregister()
    return path


def test_the_panels_operators_and_fields(character, operators):
    options, take = bpy.context.scene.facewright_layers, slider(character, "a", 10)
    assert not operators.flatten_layers.poll()
    options.fade_before, options.fade_after = 2, 3
    layers.add_edit(character, {"a": 0.4}, 10)
    assert layers.list_layers(character)[0].edits == ((10, 8, 13),)
    operators.add_layer()
    layers.add_edit(character, {"a": 0.1}, 10)
    options.layer_name, options.strength = "Fine", 0.5
    assert [(each.name, each.strength) for each in layers.list_layers(character)] == [
        ("Edits", 1),
        ("Fine", 0.5),
    ]
    assert slider(character, "a", 10) == pytest.approx(take + 0.45)
    layers.add_edit(character, {"a": -0.1, "jawOpen": 0.1}, 10)
    assert slider(character, "a", 10) == pytest.approx(take + 0.35)
    operators.set_layer(mute=True)
    assert slider(character, "a", 10) == pytest.approx(take + 0.4)
    operators.remove_layer()
    options.fade_after = 6
    operators.refade_edit()
    assert layers.list_layers(character)[0].edits == ((10, 8, 16),)
    bpy.context.scene.frame_set(3)
    with pytest.raises(RuntimeError, match="no edit at frame 3"):
        operators.remove_edit()
    with pytest.raises(RuntimeError, match="no layer 'Edit'"):
        operators.remove_layer(layer="Edit")
    operators.jump_to_edit()
    operators.remove_edit()
    assert slider(character, "a", 10) == pytest.approx(take)


def test_flattening_shows_the_same_and_keeps_the_take(character, operators, world_vertices):
    animation = character.data.shape_keys.animation_data
    take = animation.action
    layers.add_edit(character, {"a": 0.9, "jawOpen": 0.3}, 22)
    layers.set_pose_layer(character, "Pose", {}, {"b": 1, "jawOpen": 0.5}, "REPLACE", (5, 8, 3))
    before = [world_vertices(character, frame=frame) for frame in range(33)]
    operators.flatten_layers()
    after = [world_vertices(character, frame=frame) for frame in range(33)]
    np.testing.assert_allclose(after, before, atol=1e-6)
    assert (len(animation.nla_tracks), animation.action_blend_type) == (0, "REPLACE")
    assert animation.action != take
    assert take.use_fake_user
    assert layers.takes_layers(character)


def test_exports_have_the_layers_and_the_rig_reads_the_same(character, world_vertices, tmp_path):
    scene, rig = bpy.context.scene, read_rig(character)
    plain = world_vertices(character, frame=10)
    export_animation(scene, character, tmp_path / "plain.pc2")
    layers.add_edit(character, {"a": 0.5, "jawOpen": 0.5}, 10)
    actions, shown = set(bpy.data.actions), world_vertices(character, frame=10)
    np.testing.assert_allclose(read_rig(character).deltas, rig.deltas, atol=1e-7)
    export_animation(scene, character, tmp_path / "layered.pc2")
    one, other = (read_pc2(tmp_path / f"{name}.pc2").positions[9] for name in ("plain", "layered"))
    assert np.linalg.norm(other - one) == pytest.approx(np.linalg.norm(shown - plain), rel=1e-4)
    assert set(bpy.data.actions) == actions
    np.testing.assert_array_equal(world_vertices(character, frame=10), shown)


@pytest.mark.parametrize("kind", KINDS)
def test_an_export_plays_as_the_layered_face_does(character, tmp_path, kind):
    layers.add_edit(character, {"a": 0.5, "jawOpen": 0.5}, 10)
    layers.add_edit(character, {"b": 0.5}, 31)  # past the take's end
    layers.set_pose_layer(character, "Pose", {}, {"b": 1, "jawOpen": 1}, "REPLACE", (15, 18, 3))
    result = round_trip(face_parts(character), np.arange(31) / 24, tmp_path / f"out{kind}")
    assert result.at_samples < 0.05 < result.motion
    assert result.duration == pytest.approx(30 / 24, abs=1e-3)


@pytest.mark.parametrize("way", ["linked", "copied"])
def test_a_linked_or_copied_character_keeps_layers_of_its_own(character, tmp_path, way):
    names, frames = control_names(character), np.array([10.0])
    layers.add_edit(character, {"a": 0.1}, 10)
    before = layers.read_layered(character, names, frames)
    if way == "linked":
        files.save_blend(tmp_path / "library.blend")
        scene = files.new_scene()
        with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (found, wanted):
            wanted.objects = found.objects
        for each in wanted.objects:
            scene.collection.objects.link(each)
        face = override_face(bpy.data.objects["Face"])
    else:
        face = character.copy()
        face.data = character.data.copy()
        bpy.context.scene.collection.objects.link(face)
    layers.add_edit(face, {"a": 0.2, "b": 0.2}, 10)
    if way == "copied":
        np.testing.assert_array_equal(layers.read_layered(character, names, frames), before)
    name = face.name
    files.save_blend(tmp_path / "shot.blend")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    shown = [slider(bpy.data.objects[name, None], each, 10) for each in "ab"]
    assert shown == pytest.approx(before[0, :2] + 0.2, abs=1e-5)


def test_exported_curves_go_past_the_take_only_as_far_as_needed(solved_file, operators, tmp_path):
    def exported():
        operators.export_curves(filepath=str(tmp_path / "curves.csv"))
        return curves_csv.read_curves(tmp_path / "curves.csv").times

    face, times = files.open_rig(solved_file), exported()
    end = np.float32(1 + times[-1] * bpy.context.scene.render.fps)
    frames = np.array([1, np.nextafter(end, np.float32(np.inf))], float)  # as keys round it
    layers.set_curve_layer(face, "Clip", ["jawOpen"], frames, np.full((2, 1), 0.1))
    assert len(exported()) == len(times)
    layers.set_pose_layer(face, "Held", {"jawOpen": 0.4}, {"jawOpen": 1}, "ADD", (9, 10**6, 4))
    with pytest.raises(RuntimeError, match="plays until frame 1,000,000"):
        exported()


def test_solving_again_keeps_the_layers_and_another_take_sets_them_aside(
    solved_file, operators, tmp_path
):
    face = files.open_rig(solved_file)

    def check():
        with layers.mute_layers(face):
            puff = slider(face, "cheekPuff", 20)
        assert slider(face, "cheekPuff", 20) == pytest.approx(puff + 0.5, abs=1e-5)
        assert [slider(face, "jawOpen", f) for f in (30, 41, 60)] == pytest.approx(
            [0.7] * 3, abs=1e-4
        )

    operators.set_control_mode(control="jawOpen", mode="LOCK")
    operators.solve_take()
    check()
    operators.set_control_mode(control="jawOpen", mode="SOLVE")
    operators.solve_part(frame_start=25, frame_end=50)
    check()
    operators.export_curves(filepath=str(tmp_path / "other.csv"))
    table = curves_csv.read_curves(tmp_path / "other.csv")
    at = np.array([40 / bpy.context.scene.render.fps])
    assert table.resampled(["jawOpen"], at) == pytest.approx(0.7, abs=1e-3)
    layers.set_pose_layer(face, "Late", {"jawOpen": 0.4}, {"jawOpen": 1}, "REPLACE", (400, 409, 4))
    operators.export_curves(filepath=str(tmp_path / "longer.csv"))
    assert curves_csv.read_curves(tmp_path / "longer.csv").duration == pytest.approx(17, abs=0.02)
    layers.remove_layer(face, "Late")

    operators.export_live_link(filepath=str(tmp_path / "link.csv"))
    operators.import_capture(filepath=str(tmp_path / "link.csv"))
    assert all(each.muted and each.other_take for each in layers.list_layers(face))
    assert slider(face, "jawOpen", 41) == pytest.approx(0.7, abs=0.01)
    assert len(layers.solved_takes(face)) == 2
    operators.solve_take()
    check()


def test_the_command_line_keeps_the_layers_of_a_blend_rig(solved_file, tmp_path):
    files.open_rig(solved_file)
    take = storage.load_takes(bpy.context.scene)[0]
    path, out = tmp_path / f"{PurePath(take.name).stem}.trc", tmp_path / "out.blend"
    write_trc(path, take)
    assert main(["solve", str(path), "--rig", str(solved_file), "-o", str(out)]) == 0
    face = files.open_rig(out)
    assert [each.muted for each in layers.list_layers(face)] == [False, False]
    assert slider(face, "jawOpen", 41) == pytest.approx(0.7, abs=1e-4)
