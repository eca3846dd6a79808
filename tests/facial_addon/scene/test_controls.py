import math

import bpy
import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon.scene import posing
from facewright.facial_addon.scene.animation import read_curves, revise_curves, write_curves
from facewright.facial_addon.scene.controls import face_channels, pick_controls
from facewright.facial_addon.scene.face_parts import face_parts, rig_to_world, transformed
from facewright.facial_addon.scene.fcurves import action_curves
from facewright.facial_addon.scene.files import open_rig
from facewright.facial_addon.scene.rig_reader import find_face, inspect_face, read_face, read_rig
from facewright.facial_addon.scene.storage import stored_record
from facewright.facial_addon.scene.timing import Timing
from facewright.tests.character_fixtures import add_skeleton, drive, link, skin, toy_character

TIMES = np.arange(12) / 24


def keys(face):
    return face.data.shape_keys.key_blocks


def random_curves(rig):
    values = np.random.default_rng(2).uniform(*rig.limits, (len(TIMES), len(rig.controls)))
    return ControlCurves(rig.control_names, TIMES, values)


def limits(face):
    return {c.address.label: pytest.approx((c.minimum, c.maximum)) for c in face_channels(face)}


@pytest.fixture
def character(toy_face):
    return toy_character(toy_face)


@pytest.fixture
def played(world_vertices):
    """Key random poses, and return how far Blender's vertices get from the rig's."""

    def measure(face):
        rig = read_rig(face)
        curves = random_curves(rig)
        write_curves(face, curves, name="take")
        back = read_curves(face, curves.names, TIMES)
        np.testing.assert_allclose(back.values, curves.values, atol=1e-4)
        shown = [world_vertices(*face_parts(face), frame=1 + row) for row in range(len(TIMES))]
        assert np.ptp(shown, axis=0).max() > 0.005
        return np.abs(shown - transformed(rig_to_world(face), rig.pose(curves.values))).max()

    return measure


@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ", "ZXY"])
def test_a_jaw_bone_plays_as_sampled_in_a_scaled_and_turned_rig(character, played, mode):
    skeleton, face, teeth = character
    skeleton.pose.bones["jaw"].rotation_mode = mode
    skeleton.scale, skeleton.rotation_euler, skeleton.location = (1.2,) * 3, (2, 1, 0), (3, 0, 1)
    pick_controls(face, ["jaw:rotation_euler[0]=-5..30", "Rig/jaw:rz=-8..8", "jaw:ly"])
    assert face_parts(face) == [face, teeth]
    assert played(face) < 2e-4
    assert 0 < inspect_face(face).match.worst < 2e-4


@pytest.mark.parametrize(
    ("name", "roll"),
    [("jaw", 0), ("CC_Base_JawRoot", math.pi / 2), ("lowerJaw", math.pi), ("mixamorig:Jaw", -1.5)],
)
def test_a_jaw_bone_is_noticed_and_opens_downward(character, name, roll):
    skeleton, face, _ = character
    bpy.context.view_layer.objects.active = skeleton
    bpy.ops.object.mode_set(mode="EDIT")
    skeleton.data.edit_bones["jaw"].roll = roll
    bpy.ops.object.mode_set(mode="OBJECT")
    skeleton.data.bones["jaw"].name = name
    rig, warnings = read_face(face)
    assert name in warnings[0]
    assert "matches Blender within 0." in warnings[1]
    opened = rig.pose(np.equal(rig.control_names, "jawOpen") * 1.0) - rig.neutral.positions
    assert opened[-8:, 2].max() < -0.01  # the teeth


def test_a_jaw_shape_is_preferred_unless_it_needs_the_bone(character, played):
    _, face, _ = character
    block = keys(face)["a"]
    block.name = "Jaw_Open"
    block.points[0].co.z -= 0.04
    assert not face_channels(face)
    for point, rest in zip(block.points, keys(face)[0].points, strict=True):
        point.co = rest.co.lerp(point.co, 0.05)
    assert face_channels(face)[0].name == "Jaw_Open"
    assert played(face) < 2e-4
    pick_controls(face, [])
    assert inspect_face(face).match is None


def test_a_face_with_bones_alone(character, played, empty_scene):
    _, face, _ = character
    face.shape_key_clear()
    assert find_face(empty_scene) == face
    assert played(face) < 2e-4


def test_a_slider_that_drives_the_jaw_bone(character, played):
    skeleton, face, teeth = character
    jaw = skeleton.pose.bones["jaw"]
    jaw.rotation_mode = "XYZ"
    drive(jaw, "rotation_euler", "a/2", 0, a=(face.data.shape_keys, 'key_blocks["a"].value'))
    assert read_rig(face).control_names == ("a", "b")
    assert face_parts(face) == [face, teeth]
    assert played(face) < 2e-4


def test_a_board_of_bones_and_properties_is_used_with_no_set_up(toy_face, played):
    face = toy_face(["smile", "frown", "brow", "puff", "both", "apart"], size=0.1)
    board = add_skeleton({"mouth": ((0.3, 0, 0), (0.3, 0, 0.1), None)}, "Board", deform=False)
    board["brow"], board.data["puff"] = 2.0, 0.0
    board.id_properties_ui("brow").update(min=1, max=4, soft_min=1, soft_max=4, default=2)
    board.update_tag()
    board.data.update_tag()
    slide, brow, puff = (board, "mouth", "LOC_Y"), (board, '["brow"]'), (board, 'data["puff"]')
    keys(face)["brow"].slider_min = keys(face)["apart"].slider_min = -1
    drive(keys(face)["smile"], "value", "y*20", y=slide)
    drive(keys(face)["frown"], "value", "-y*50", y=slide)
    drive(keys(face)["brow"], "value", "(p-2)/2", p=brow)
    drive(keys(face)["puff"], "value", "p/10", p=puff)
    drive(keys(face)["both"], "value", "min(y*20, p/10)", y=slide, p=puff)
    drive(keys(face)["apart"], "value", "(p-2)*q/40 + p*q*q/1000", p=brow, q=puff)
    assert limits(face) == {"mouth:ly": (-0.02, 0.05), "Board:brow": (1, 4), "Board:puff": (0, 10)}
    rig = read_rig(face)
    assert rig.controls[1].minimum == -0.5
    np.testing.assert_allclose(rig.pose(np.zeros(3)), rig.neutral.positions, atol=1e-6)
    assert played(face) < 2e-4


def test_an_empty_as_a_slider_keeps_its_rest_once_keyed(toy_face, played):
    face, knob = toy_face(["a"], size=0.1), link("Knob")
    knob.location.x = 0.5
    drive(keys(face)["a"], "value", "(x-0.5)*4", x=(knob, "location[0]"))
    assert played(face) < 2e-4
    assert limits(face) == {"Knob:lx": (0.5, 0.75)}


def test_the_bodys_correctives_are_not_taken_for_a_board(character):
    skeleton, face, _ = character
    for name in "ab":
        drive(keys(face)[name], "value", "x", x=(skeleton, "neck", "ROT_X"))
    assert {channel.address.bone for channel in face_channels(face)} == {"jaw"}


def test_limits_come_from_constraints_and_a_bare_bone_uses_them(character):
    skeleton, face, _ = character
    limit = skeleton.pose.bones["head"].constraints.new("LIMIT_ROTATION")
    limit.owner_space, limit.use_limit_y, limit.min_y, limit.max_y = "LOCAL", True, -0.25, 0.5
    pick_controls(face, ["head", "neck:lx"])
    assert limits(face) == {"head:ry": (-0.25, 0.5), "neck:lx": (-0.01, 0.01)}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("jow:rx", "no bone or object 'jow'.*jaw"),
        ("jaw:rw", "no channel 'rw'"),
        ("jaw:rx=5", "Cannot read the limits"),
        ("jaw:rx=30..0", "must rise"),
        ("jaw:rx=0..1e999", "must rise"),
        ("jaw:rx=5..30", "rests at 0"),
        ("jaw:rx=0..120", "90 degrees"),
        ("jaw=0..30", "no channel"),
        ("Rig:count", "Float"),
        ("", "no bone or object"),
    ],
)
def test_a_bad_spec_is_refused_and_changes_nothing(character, spec, message):
    skeleton, face, _ = character
    skeleton["count"] = 3
    pick_controls(face, ["jaw:rx"])
    with pytest.raises(FacewrightError, match=message):
        pick_controls(face, ["jaw:rz", spec])
    assert list(limits(face)) == ["jaw:rx"]


def test_a_renamed_bone_and_a_newer_record_are_named(character):
    skeleton, face, _ = character
    pick_controls(face, ["jaw:rx"])
    skeleton.data.bones["jaw"].name = "chin"
    with pytest.raises(FacewrightError, match=r"jaw:rx.*no such bone"):
        read_rig(face)
    stored_record(face)["controls"]["version"] = 99
    with pytest.raises(FacewrightError, match="newer"):
        read_rig(face)


@pytest.mark.parametrize("fails", [False, True])
def test_sampling_ignores_the_pose_and_leaves_it_as_it_was(
    character, world_vertices, empty_scene, monkeypatch, fails
):
    skeleton, face, teeth = character
    resting, bones = read_rig(face), skeleton.pose.bones
    write_curves(face, random_curves(resting), name="earlier")
    bones["neck"].rotation_quaternion = (0.9, 0.1, 0.4, 0)
    bones["neck"].keyframe_insert("rotation_quaternion", frame=3)
    face.modifiers.new("Subdivision", "SUBSURF")
    empty_scene.frame_set(5, subframe=0.5)
    world_vertices(face)
    bones["jaw"].rotation_quaternion, keys(face)["a"].value = (2, 0.3, 0, 0), 0.123  # not keyed
    teeth.hide_viewport = True

    def state():
        poses = [bone.rotation_quaternion[:] for bone in bones]
        action = skeleton.animation_data.action
        shown = world_vertices(face).tolist(), teeth.hide_viewport, empty_scene.frame_current_final
        return poses, action, action.use_fake_user, len(action_curves(skeleton)), shown

    before = state()
    if fails:
        monkeypatch.setattr(posing.Poser, "_positions", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            read_rig(face)
    else:
        values = random_curves(resting).values
        np.testing.assert_allclose(read_rig(face).pose(values), resting.pose(values), atol=1e-5)
    assert state() == before


def test_keying_keeps_the_body_and_a_revision_keeps_the_rest(character, empty_scene):
    skeleton, face, _ = character
    skeleton.pose.bones["spine"].keyframe_insert("location", frame=1)
    skeleton.pose.bones["jaw"].keyframe_insert("location", frame=1)
    body = skeleton.animation_data.action
    curves = random_curves(read_rig(face))
    write_curves(face, curves, name="take")
    assert skeleton.animation_data.action != body
    assert body.use_fake_user
    assert len(action_curves(skeleton)) == 3 + 3 + 4
    changed = ControlCurves(curves.names, TIMES, curves.values.copy())
    changed.column("jawOpen")[4:7] = 0.25
    revise_curves(face, curves, changed, Timing.of(empty_scene), name="again")
    back = read_curves(face, curves.names, TIMES)
    np.testing.assert_allclose(back.values, changed.values, atol=1e-4)


def test_another_characters_teeth_are_not_a_part(character, toy_face):
    _, face, teeth = character
    skin(toy_face(["z"], "Theirs", 0.03), add_skeleton(name="Other"), jaw=1)
    assert face_parts(face) == [face, teeth]


@pytest.mark.parametrize("kind", ["glb", "fbx"])
def test_the_jaw_of_an_imported_character_opens(character, played, tmp_path, kind):
    export = bpy.ops.export_scene.gltf if kind == "glb" else bpy.ops.export_scene.fbx
    export(filepath=str(tmp_path / f"character.{kind}"))
    face = open_rig(tmp_path / f"character.{kind}")
    rig = read_rig(face)
    opened = rig.pose(np.equal(rig.control_names, "jawOpen") * 1.0) - rig.neutral.positions
    assert len(face_parts(face)) == 2
    assert (opened @ rig_to_world(face)[2, :3])[-8:].max() < -0.01  # the teeth
    assert played(face) < 2e-4
