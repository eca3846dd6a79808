import bpy
import numpy as np
import pytest
from mathutils import Quaternion

from facewright.facial_addon.scene import pose_correctives
from facewright.facial_addon.scene.controls import control_names
from facewright.facial_addon.scene.face_parts import face_parts
from facewright.facial_addon.scene.key_shapes import clear_shape_keys
from facewright.facial_addon.scene.overlay_keys import POSES, overlay_record
from facewright.facial_addon.scene.pose_corrective_drivers import pose_space
from facewright.facial_addon.scene.pose_corrective_inputs import (
    feature_rows,
    load_pose_set,
    present_pose,
    rest_features,
)
from facewright.facial_addon.scene.posed_mesh import posed_positions
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.facial_addon.scene.rig_reader import read_face
from facewright.facial_addon.scene.scans import add_scan
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.scans import sample_scans
from facewright.tests.character_fixtures import add_skeleton, link, skin, toy_character
from facewright.tests.overlay_fixtures import gap, inventory, replayed, shown

EXACT = 1e-5


def pose(face, **values):
    for block in face.data.shape_keys.key_blocks[1:]:
        if block.name in control_names(face):
            block.value = values.get(block.name, 0.0)


def sculpt(operators, face, seed, **arguments):
    """Sculpt the present pose at random, add it, and return the vertices that were asked for."""
    operators.sculpt_pose_example()
    copy = bpy.data.objects[f"{face.name} Sculpt"]
    for vertex, move in zip(
        copy.data.vertices, np.random.default_rng(seed).normal(0, 0.005, (8, 3)), strict=True
    ):
        vertex.co = np.array(vertex.co) + move
    wanted = shown(copy)
    operators.add_pose_example(**arguments)
    return wanted


def assert_weights_match_core(face, reach):
    parts = face_parts(face)
    face["corrective_reach"] = reach
    face.update_tag()
    key = face.data.shape_keys.evaluated_get(bpy.context.evaluated_depsgraph_get())
    poses = load_pose_set(face, parts)
    played = [key.key_blocks[each.shape].value for each in poses.examples]
    present, rest = present_pose(face, parts, poses), rest_features(parts, poses)
    wanted = pose_space(poses, rest).weights(feature_rows([present], rest), reach)[0]
    np.testing.assert_allclose(played, wanted, atol=2e-4)
    return wanted


def test_sculpts_on_sliders_and_bones_play_without_the_add_on(operators, toy_face, tmp_path):
    skeleton, face, teeth = toy_character(toy_face)
    face.modifiers.new("Subdivision", "SUBSURF")
    skeleton.pose.bones["head"].rotation_quaternion = Quaternion((0, 1, 0), 0.7)
    jaw, wanted = skeleton.pose.bones["jaw"], []
    cases = [(0.4, 0.0), (0.2, 1.0), (0.0, 0.6)]
    rest, names = shown(face, teeth), control_names(face)
    for frame, (angle, a) in enumerate(cases, 1):
        bpy.context.scene.frame_set(frame)
        jaw.rotation_quaternion = Quaternion((1, 0, 0.2), angle)
        pose(face, a=a)
        wanted.append(sculpt(operators, face, frame))
        jaw.keyframe_insert("rotation_quaternion")
        face.data.shape_keys.key_blocks["a"].keyframe_insert("value")
    assert gap(replayed(tmp_path, [face], [1, 2, 3]), np.array(wanted)) < EXACT
    bpy.context.scene.frame_set(1, subframe=0.4)
    assert assert_weights_match_core(face, 0.7).max() > 0.1
    jaw.rotation_quaternion = (-1, 0, 0, 0)
    pose(face)
    assert gap(shown(face, teeth), rest) < 1e-6
    assert control_names(face) == names
    rig, warnings = read_face(face)
    assert not any("fix" in text for text in (*rig.shape_names, *warnings))


def test_a_mesh_with_only_bones_is_left_as_it_was(operators, toy_face):
    skeleton, face = add_skeleton(), toy_face(size=0.1)
    clear_shape_keys(face)
    skin(face, skeleton, neck=np.arange(8) / 7, spine=1 - np.arange(8) / 7)
    bpy.context.scene.facewright.face = face
    bone, before = skeleton.pose.bones["neck"], inventory()
    bone.rotation_mode, bone.rotation_euler.y, bone.location.x = "XYZ", 3.1, 0.01
    wanted = sculpt(operators, face, 0, name="twist")
    assert gap(shown(face), wanted) < EXACT
    bone.rotation_euler.y = 3.2  # past the half turn, where a quaternion flips
    assert assert_weights_match_core(face, 1.0)[0] > 0.95
    bone.name = 'n"eck'
    operators.set_pose_options(normalize=False)
    operators.go_to_pose_example(name="twist")
    assert gap(shown(face), wanted) < EXACT
    operators.remove_pose_example(name="twist")
    assert inventory() == before


def test_dozens_of_examples_and_inputs_stay_simple_and_exact(operators, toy_face):
    names = [f'x"]+__import__({n})' for n in range(56)]
    face, random = toy_face(names, size=0.1), np.random.default_rng(0)
    rig = read_face(face)[0]
    scans = rig.pose(random.random((54, 56))) + random.normal(0, 0.003, (54, 8, 3))
    for number, scan in enumerate(scans):
        add_scan(face, f"scan {number}", scan)
    operators.train_pose_correctives()
    drivers = [*overlay_record(face, POSES)["hub"].animation_data.drivers]
    drivers += face.data.shape_keys.animation_data.drivers
    for driver in (each.driver for each in drivers):
        assert driver.is_simple_expression and driver.is_valid
        assert len(driver.expression) <= 255 and "import" not in driver.expression
    for number in range(0, 54, 6):
        operators.go_to_pose_example(name=f"scan {number} fix")
        assert gap(shown(face), scans[number]) < EXACT
    face.data.shape_keys.key_blocks[names[3]].value = 0.5
    assert_weights_match_core(face, 1.3)


def test_the_rig_passes_through_every_scan_and_reads_as_before(operators):
    face, scans = build_face(sample_rig(), "Head"), sample_scans()
    face.location, face.scale = (1, 2, 3), (2, 2, 2)
    bpy.context.view_layer.update()
    for name, positions in zip(scans.names, scans.positions, strict=True):
        add_scan(face, name, 2 * positions)
    add_scan(face, "swelling", 2 * scans.neutral.positions + [0, 0, 1e-4])
    before, (rig, _) = inventory(), read_face(face)
    for _ in range(2):
        operators.train_pose_correctives()
    assert len(load_pose_set(face).examples) == len(scans.names) + 1
    for name, positions in zip(scans.names, scans.positions, strict=True):
        operators.go_to_pose_example(name=f"{name} fix")
        assert gap(shown(face), 2 * positions + face.location) < EXACT
    after, warnings = read_face(face)
    assert after.control_names == (*rig.control_names, "swelling") and not warnings
    operators.remove_pose_example(all=True)
    assert inventory() == before


def test_an_object_replaces_the_fix_of_its_pose(operators, toy_face):
    face = toy_face(size=0.1)
    pose(face, a=1)
    sculpt(operators, face, 0, name="first")
    other = link(
        "Scan",
        bpy.data.meshes.new_from_object(face.evaluated_get(bpy.context.evaluated_depsgraph_get())),
    )
    other.data.vertices[0].co.x += 0.01
    face.data.shape_keys.key_blocks["first"].name = "renamed"
    face.data.shape_keys.key_blocks["a"].name = "z"
    operators.add_pose_example(sculpt="Scan")
    assert [each.shape for each in load_pose_set(face).examples] == ["renamed"]
    assert gap(shown(face), shown(other)) < EXACT


def test_an_existing_key_is_an_output_on_every_part_and_is_given_back(operators, toy_face):
    face, lashes = toy_face(size=0.1), toy_face("c", "Lashes", 0.05)
    before = inventory()
    pose(face, a=0.8, b=1)
    operators.add_pose_key(shape="c", value=0.6, name="both")
    pose(face, a=0.8)
    operators.add_pose_key(name="none")
    for name, value in (("both", 0.6), ("none", 0.0)):
        operators.go_to_pose_example(name=name)
        for part in (face, lashes):
            assert part.data.shape_keys.key_blocks["c"].value == pytest.approx(value, abs=1e-5)
    with pytest.raises(RuntimeError, match="cannot tell 'none' from 'both'"):
        operators.remove_pose_input(name="b")
    operators.remove_pose_example(all=True)
    assert inventory() == before


def test_a_deleted_input_is_named_and_goes_with_its_examples(operators, toy_face):
    face = toy_face(size=0.1)
    for name, values in {"half": {"a": 0.5}, "whole": {"a": 1}, "other": {"b": 1}}.items():
        pose(face, **values)
        wanted = sculpt(operators, face, len(name), name=name)
    face.shape_key_remove(face.data.shape_keys.key_blocks["a"])
    with pytest.raises(RuntimeError, match="'a' is gone"):
        operators.set_pose_options(normalize=False)
    operators.remove_pose_input(name="a")
    assert [each.name for each in load_pose_set(face).examples] == ["other"]
    assert gap(shown(face), wanted) < EXACT


def test_a_drag_moves_sliders_and_the_corrective_follows(operators, toy_face):
    face = bpy.context.view_layer.objects.active = toy_face("a", size=0.1)
    rest = shown(face)
    pose(face, a=1)
    wanted = sculpt(operators, face, 0)
    pose(face)
    operators.drag_point(vertex=5, translation=(wanted - rest)[5] / 2)
    assert gap(shown(face), (rest + wanted) / 2) < 5e-4
    assert gap(shown(face)[5], (rest + wanted)[5] / 2) < 1e-4


def test_a_duplicate_keeps_its_correctives_when_the_original_loses_them(operators, toy_face):
    face = toy_face(size=0.1)
    pose(face, a=1)
    wanted = sculpt(operators, face, 0)
    twin = face.copy()
    twin.data = face.data.copy()
    bpy.context.scene.collection.objects.link(twin)
    pose_correctives.change_options(twin)
    operators.remove_pose_example(all=True)
    pose(face)
    assert gap(posed_positions(twin), wanted) < EXACT


@pytest.mark.parametrize(
    ("on", "call", "message"),
    [
        ({}, lambda o: o.sculpt_pose_example(), "at rest"),
        ({"a": 1}, lambda o: o.add_pose_example(), "no sculpt"),
        ({"a": 1}, lambda o: o.add_pose_example(sculpt="x"), "no object"),
        ({"a": 1}, lambda o: o.add_pose_key(shape="b", value=3), "Widen"),
        ({"a": 1}, lambda o: o.add_pose_key(shape="d"), "no shape key"),
        ({"a": 1}, lambda o: o.add_pose_input(name="d"), "no slider or bone"),
    ],
)
def test_refusals_change_nothing(operators, toy_face, on, call, message):
    pose(toy_face(size=0.1), **on)
    before = inventory()
    with pytest.raises(RuntimeError, match=message):
        call(operators)
    assert inventory() == before
