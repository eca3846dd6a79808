from types import SimpleNamespace

import bpy
import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon.scene import layers
from facewright.facial_addon.scene.animation import read_curves, revise_curves, write_curves
from facewright.facial_addon.scene.controls import control_names, face_channels, pick_controls
from facewright.facial_addon.scene.fcurves import action_curves
from facewright.facial_addon.scene.timing import Timing
from facewright.tests.character_fixtures import link, toy_character

FRAMES = np.arange(-2.0, 66)
TIMES = np.arange(150) / 60


def performance(names, seed=0):
    phases = np.random.default_rng(seed).uniform(0, 6, len(names))
    return ControlCurves(tuple(names), TIMES, 0.4 + 0.25 * np.sin(3 * TIMES[:, None] + phases))


def played(names, frames=FRAMES):
    """Step Blender through the frames, and read the properties themselves, with no limits."""
    face, rows = bpy.data.objects["Face"], []
    channels = {channel.name: channel for channel in face_channels(face)}
    for frame in frames:
        bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)
        rows.append(
            [
                channels[name].to_control(channels[name].address.get())
                if name in channels
                else face.data.shape_keys.key_blocks[name].value
                for name in names
            ]
        )
    return np.array(rows)


def at(frame):
    return int(frame - FRAMES[0])


def same(one, other):
    np.testing.assert_allclose(one, other, atol=2e-5)


@pytest.fixture
def rig(toy_face):
    """Sliders on two parts, a quaternion and a Euler bone, a scale, an object and a property."""
    skeleton, face, _ = toy_character(toy_face)
    lashes = toy_face("a", "Lashes", 0.03)
    lashes.location.y = -0.05
    knob = link("Knob")
    knob.location = (0.3, 0, 0)
    skeleton.pose.bones["neck"].rotation_mode = "XYZ"
    skeleton.pose.bones["head"]["puff"] = 0.0
    skeleton.pose.bones["head"].id_properties_ui("puff").update(min=-5, max=5, default=0.25)
    bpy.context.view_layer.update()
    pick_controls(
        face,
        [
            "jaw:rx=0..30",
            "jaw:rz=-6..8",
            "neck:ry=0..20",
            "neck:sx=1..2",
            "Knob:lx=0.3..0.5",
            "head:puff=0.25..1",
        ],
    )
    names = control_names(face)
    assert len(names) == 8
    write_curves(face, performance(names), name="take")
    return SimpleNamespace(
        face=face, names=names, skeleton=skeleton, lashes=lashes, take=played(names)
    )


def test_an_edit_is_exact_at_its_frame_and_leaves_the_take_alone(rig):
    key = rig.face.data.shape_keys
    action, own = key.animation_data.action, read_curves(rig.face, rig.names, TIMES).values
    assert layers.takes_layers(rig.face)
    layers.add_edit(rig.face, dict.fromkeys(rig.names, 0.1), 20, (4, 10))
    layers.add_edit(rig.face, dict.fromkeys(rig.names, 0.1), 20, (4, 10))
    shown = played(rig.names)
    change = shown - rig.take
    same(change[at(20)], 0.2)
    same(change[: at(17)], 0)
    same(change[at(30) :], 0)
    assert (np.diff(change[at(20) : at(31)], axis=0) < 0).all()
    same(change[at(25), 0], 0.1)
    same(layers.read_layered(rig.face, rig.names, FRAMES), shown)
    assert key.animation_data.action == action
    np.testing.assert_array_equal(read_curves(rig.face, rig.names, TIMES).values, own)
    played([], [20])
    same(rig.lashes.data.shape_keys.key_blocks["a"].value, key.key_blocks["a"].value)


def test_an_edit_shows_without_a_change_of_frame(rig):
    played([], [20])
    for count in (1, 2):
        layers.add_edit(rig.face, dict.fromkeys(rig.names, 0.1), 20)
        now = [c.to_control(c.address.get()) for c in face_channels(rig.face)]
        now = [block.value for block in rig.face.data.shape_keys.key_blocks[1:]] + now
        same(now, rig.take[at(20)] + 0.1 * count)


def test_neighboring_edits_keep_each_other_when_added_refaded_and_removed(rig):
    layers.add_edit(rig.face, dict.fromkeys(rig.names, 0.2), 20, (10, 10))
    one = played(rig.names)
    layers.add_edit(rig.face, dict.fromkeys(rig.names, -0.1), 24, (10, 2))
    two = played(rig.names)
    same(two[: at(21)], one[: at(21)])
    same(two[at(26) :], one[at(26) :])
    same(two[at(24)], one[at(24)] - 0.1)
    layers.set_fade(rig.face, "Edits", 20, (3, 3))
    shorter = played(rig.names)
    same(shorter[[at(20), at(24)]], two[[at(20), at(24)]])
    same(shorter[: at(18)], rig.take[: at(18)])
    assert layers.clear_edits(rig.face, 20) == 1
    same(played(rig.names, [24])[0], two[at(24)])
    assert layers.clear_edits(rig.face, 24) == 1
    same(played(rig.names), rig.take)


def test_values_stay_within_limits_and_edits_start_from_what_shows(rig):
    layers.set_pose_layer(
        rig.face, "Much", dict.fromkeys(rig.names, 0.7), dict.fromkeys(rig.names, 1)
    )
    shown = played(rig.names)
    same(shown, np.minimum(rig.take + 0.7, 1))
    layers.add_edit(rig.face, dict.fromkeys(rig.names, -0.1), 30)
    same(played(rig.names, [30])[0], shown[at(30)] - 0.1)
    assert played(rig.names).max() < 1 + 2e-5


def test_layers_follow_a_new_solve_and_play_after_reloading(rig, tmp_path):
    pose, amounts = dict.fromkeys(rig.names, 0.6), np.linspace(0.3, 1, 8)
    layers.set_pose_layer(
        rig.face, "Pose", pose, dict(zip(rig.names, amounts, strict=True)), "REPLACE", (10, 30, 4)
    )
    layers.add_edit(rig.face, {"a": 0.1}, 45, (3, 3))
    for revise in (False, True):
        new = performance(rig.names, 1 + revise)
        if revise:
            revise_curves(rig.face, performance(rig.names, 1), new, Timing(1, 24), name="take")
        else:
            write_curves(rig.face, new, name="take")
        with layers.mute_layers(rig.face):
            take = played(rig.names)
        assert np.abs(take - rig.take).max() > 0.1
        shown, inside = played(rig.names), slice(at(10), at(31))
        same(shown[inside], take[inside] + amounts * (0.6 - take[inside]))
        same(shown[: at(7)], take[: at(7)])
        same(shown[at(45), 0], take[at(45), 0] + 0.1)
    layers.change_layer(rig.face, "Pose", strength=0.5)
    same(played(["a"], [20])[0, 0], (shown[at(20), 0] + take[at(20), 0]) / 2)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "layers.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "layers.blend"), use_scripts=False)
    between = FRAMES + 0.3
    same(
        layers.read_layered(bpy.data.objects["Face"], rig.names, between),
        played(rig.names, between),
    )


def test_layers_wait_for_their_own_take_and_move_with_it(rig):
    layers.add_edit(rig.face, dict.fromkeys(rig.names, 0.2), 20)
    edited = played(rig.names)
    write_curves(rig.face, performance(rig.names), name="another")
    same(played(rig.names), rig.take)
    assert [(each.muted, each.other_take) for each in layers.list_layers(rig.face)] == [
        (True, "take")
    ]
    write_curves(rig.face, performance(rig.names), name="take", start_frame=101)
    same(played(rig.names, FRAMES + 100), edited)
    assert layers.list_layers(rig.face)[0].edits[0].frame == 120
    takes = layers.solved_takes(rig.face)
    assert len(takes) == 2
    same(takes[1].resampled(rig.names, np.arange(50) / 24), rig.take[at(1) : at(51)])


def test_removing_the_last_layer_leaves_nothing_behind(rig):
    actions = set(bpy.data.actions)
    layers.set_pose_layer(
        rig.face, "Pose", dict.fromkeys(rig.names, 2), dict.fromkeys(rig.names, 1)
    )
    layers.remove_layer(rig.face, "Pose")
    assert set(bpy.data.actions) == actions
    for owner in (rig.skeleton, rig.face.data.shape_keys):
        assert not len(owner.animation_data.nla_tracks)
        assert owner.animation_data.action_blend_type == "REPLACE"
    same(played(rig.names), rig.take)


def test_sliders_that_the_take_does_not_key_hold_their_values(toy_face):
    face = toy_face()
    assert not layers.takes_layers(face)
    write_curves(face, performance("a"), name="take")
    face.data.shape_keys.key_blocks["c"].value = 0.3
    layers.add_edit(face, {"b": 0.5, "c": 0.5}, 20)
    same(played("bc", [1, 20]), [[0, 0.3], [0.5, 0.8]])
    same(read_curves(face, "bc", TIMES[:1]).values, [[0, 0.3]])
    layers.change_layer(face, "Edits", mute=True)
    same(played("bc", [20]), [[0, 0.3]])
    layers.change_layer(face, "Edits", mute=False)
    layers.remove_layer(face, "Edits")
    same(played("bc", [20]), [[0, 0.3]])


def test_the_users_tracks_body_animation_and_hand_keys_keep_working(rig):
    animation, spine = rig.skeleton.animation_data, rig.skeleton.pose.bones["spine"]
    take, animation.action = animation.action, None
    for frame, value in ((1, 0.1), (40, 0.5)):
        spine.location.x = spine.scale.y = spine.rotation_quaternion.x = value
        rig.skeleton.pose.bones["jaw"].rotation_quaternion.x = value
        for field in ("location", "scale", "rotation_quaternion"):
            spine.keyframe_insert(field, frame=frame)
        rig.skeleton.pose.bones["jaw"].keyframe_insert("rotation_quaternion", frame=frame)
    animation.nla_tracks.new().strips.new("Walk", 1, animation.action)
    animation.action = take
    played([], [10])
    spine.scale.y = 2
    spine.keyframe_insert("scale")

    def body():
        return [np.array(spine.matrix_basis) for frame in (1, 20, 40) if played([], [frame]).shape]

    before = body()
    layers.add_edit(rig.face, dict.fromkeys(rig.names, 0.2), 20)
    same(body(), before)
    same(played(rig.names, [5, 20]), [rig.take[at(5)], rig.take[at(20)] + 0.2])
    block = rig.face.data.shape_keys.key_blocks["a"]
    block.value = 0.9
    block.keyframe_insert("value")
    same(played("a", [1, 20])[1], 0.9)
    same(layers.read_layered(rig.face, rig.names, FRAMES), played(rig.names))


def test_reading_follows_changes_made_in_the_nla_editor(toy_face):
    face = toy_face()
    write_curves(face, performance("abc"), name="take")
    layers.add_edit(face, {"a": 0.3}, 20)
    animation = face.data.shape_keys.animation_data
    strip, seen = animation.nla_tracks["Edits"].strips[0], [played("abc")]
    for holder, field, value in (
        (strip, "frame_start_ui", 30),
        (strip, "scale", 1.5),
        (animation, "action_influence", 0.5),
    ):
        setattr(holder, field, value)
        seen.append(played("abc"))
        assert np.abs(seen[-1] - seen[-2]).max() > 0.05
        same(layers.read_layered(face, "abc", FRAMES), seen[-1])
    layers.add_edit(face, {"a": 0.2}, 40)
    same(played("a", [40])[0], seen[-1][at(40), 0] + 0.2)


def test_curves_take_over_by_an_amount_that_varies(rig):
    frames = np.arange(10.0, 31)
    values, amounts = np.random.default_rng(0).random((21, 8)), np.ones((21, 1))
    amounts[[0, -1]] = 0
    layers.set_curve_layer(rig.face, "Speech", rig.names, frames, values, amounts, "REPLACE")
    expected = rig.take.copy()
    expected[at(11) : at(30)] = values[1:-1]
    same(played(rig.names), expected)
    layers.set_curve_layer(rig.face, "Speech", ["b"], [1.0], [[0.1]])
    same(played(rig.names), rig.take + 0.1 * (np.array(rig.names) == "b"))


def test_a_hand_key_shows_through_a_take_over_until_the_layers_are_updated(toy_face):
    face = toy_face()
    write_curves(face, performance("abc"), name="take")
    layers.set_pose_layer(face, "Pose", {"a": 0.5}, {"a": 1}, "REPLACE")
    played([], [21])
    block = face.data.shape_keys.key_blocks["a"]
    block.value = 0.7
    block.keyframe_insert("value")
    layers.add_edit(face, {"a": 0.1}, 21)
    same(played("a", [1, 21]), [[0.5], [0.8]])
    layers.update_layers(face)
    same(played("a", [21]), 0.6)


def test_take_overs_stack_in_order_beneath_what_adds(rig):
    full = dict.fromkeys(rig.names, 1)
    layers.set_pose_layer(rig.face, "More", dict.fromkeys(rig.names, 0.1), full)
    layers.set_pose_layer(rig.face, "First", dict.fromkeys(rig.names, 0.8), full, "REPLACE")
    layers.set_pose_layer(rig.face, "Second", {}, dict.fromkeys(rig.names, 0.5), "REPLACE")
    same(played(rig.names), 0.5)
    layers.change_layer(rig.face, "First", mute=True)
    same(played(rig.names), rig.take / 2 + 0.1)


def test_a_take_keyed_by_an_earlier_version_takes_layers_and_hand_keys_do_not(toy_face):
    face = toy_face()
    block = face.data.shape_keys.key_blocks["a"]
    for frame in range(1, 80, 4):
        block.keyframe_insert("value", frame=frame)
    assert not layers.takes_layers(face)
    for _ in range(2):  # the second is called take.001
        del write_curves(face, performance("abc"), name="take")["facewright_take"]
    assert layers.takes_layers(face)
    assert len(layers.solved_takes(face)) == 1
    layers.add_edit(face, {"a": 0.1}, 20)
    write_curves(face, performance("abc", 1), name="take")
    assert not layers.list_layers(face)[0].muted


def test_a_take_that_was_pushed_down_does_not_add_to_the_next_solve(rig):
    layers.add_edit(rig.face, dict.fromkeys(rig.names, 0.2), 20)
    layers.change_layer(rig.face, "Edits", strength=0.5)
    edited = played(rig.names)
    for owner in (rig.face.data.shape_keys, rig.skeleton):  # as the Push Down button does
        animation = owner.animation_data
        animation.nla_tracks.new().strips.new("Old", 1, animation.action).blend_type = "COMBINE"
        animation.action, animation.action_blend_type = None, "REPLACE"
    same(played(rig.names), edited)
    write_curves(rig.face, performance(rig.names), name="take")
    same(played(rig.names), edited)
    assert layers.list_layers(rig.face)[0].edits == ((20, 12, 28),)


def test_bad_input_is_refused_and_changes_nothing(rig):
    for call, message in (
        (lambda: layers.add_edit(rig.face, {"aa": 1}, 1), "no slider 'aa'"),
        (lambda: layers.add_edit(rig.face, {"a": np.nan}, 1), "finite"),
        (lambda: layers.add_edit(rig.face, {"a": 1}, 1, (-1, 1)), "negative"),
        (lambda: layers.set_pose_layer(rig.face, "P", {}, {"a": 1}, "ADD", (9, 1, 1)), "Swap"),
        (lambda: layers.set_pose_layer(rig.face, "P", {}, {"a": 1}, "MIX"), "ADD or REPLACE"),
        (lambda: layers.change_layer(rig.face, "Gone", mute=True), "no layer 'Gone'"),
    ):
        with pytest.raises(FacewrightError, match=message):
            call()
    key = rig.face.data.shape_keys
    assert not len(key.animation_data.nla_tracks)
    assert len(action_curves(key)) == 2


def test_renamed_shape_keys_stay_in_a_take_over(toy_face):
    face = toy_face()
    write_curves(face, performance("abc"), name="take")
    layers.set_pose_layer(face, "Pose", {"a": 0.6, "b": 0.2}, {"a": 1, "b": 1}, "REPLACE")
    for names in ("xyc", "pyc"):
        for block, name in zip(face.data.shape_keys.key_blocks[1:], names, strict=True):
            block.name = name
        if names == "pyc":
            face.shape_key_add(name="added")
        write_curves(face, performance(names, 2), name="take")
        same(played(names[:2], [5, 20]), [[0.6, 0.2]] * 2)
