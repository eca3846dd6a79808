import bpy
import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.facial_addon.scene import key_feed, layers
from facewright.facial_addon.scene.controls import pick_controls
from facewright.facial_addon.scene.face_parts import face_parts
from facewright.facial_addon.scene.live_pose import Preview, key_pose, read_pose, set_pose
from facewright.facial_addon.scene.rig_reader import read_rig
from facewright.tests.character_fixtures import drive, link, toy_character


@pytest.fixture(autouse=True)
def as_on_a_large_rig(monkeypatch):
    monkeypatch.setattr(key_feed, "_WORTHWHILE", 0)
    monkeypatch.setattr(key_feed, "_FEW", 0)


def value_of(part, name):
    return part.data.shape_keys, f'key_blocks["{name}"].value'


@pytest.fixture(params=["keys", "correctives", "quaternion", "euler", "property"])
def face(request, toy_face):
    if request.param in ("quaternion", "euler"):
        skeleton, face, _ = toy_character(toy_face)
        skeleton.pose.bones["jaw"].rotation_mode = {"euler": "ZXY"}.get(request.param, "QUATERNION")
        return face
    face, teeth = toy_face(), toy_face("ad", "Teeth", 0.3)
    own, its = face.data.shape_keys.key_blocks, teeth.data.shape_keys.key_blocks
    if request.param == "correctives":
        drive(own["c"], "value", "a * b", a=value_of(face, "a"), b=value_of(face, "b"))
        drive(its["d"], "value", "c", c=value_of(face, "c"))
    if request.param == "property":
        board = link("Board")
        board["smile"] = 0.0
        drive(own["c"], "value", "x", x=(board, '["smile"]'))
        pick_controls(face, ["Board:smile=0..1"])
    return face


def contents():
    data, handlers = bpy.data, bpy.app.handlers
    animation = [each.animation_data for each in (*data.shape_keys, *data.objects)]
    return (
        [each.keys() for each in (data.objects, data.actions)],
        [each and [curve.data_path for curve in each.drivers] for each in animation],
        [key.reference_key.value for key in data.shape_keys],
        [len(handlers.depsgraph_update_post), len(handlers.save_pre)],
    )


def animate(face, names):
    for frame in (1, 11):
        bpy.context.scene.frame_set(frame)
        set_pose(face, names, np.full(len(names), frame / 20))
        key_pose(face, names)
    bpy.context.scene.frame_set(6)


@pytest.mark.parametrize(
    ("animated", "ending"), [(False, "cancel"), (True, "cancel"), (True, "finish")]
)
def test_a_preview_shows_poses_and_leaves_nothing(face, animated, ending, world_vertices):
    rig, parts = read_rig(face), face_parts(face)
    names = rig.control_names
    if animated:
        animate(face, names)
        layers.add_edit(face, {names[0]: 0.2}, 6, (3, 3))
        assert np.allclose(read_pose(face, names)[:2], [0.5, 0.3], atol=1e-5)
    set_pose(face, names[1:2], [0.9])  # by hand, and not keyed
    start, shape, before = read_pose(face, names), world_vertices(*parts), contents()
    assert start[1] == pytest.approx(0.9)
    preview = Preview(face, names)
    preview.show(start)
    for values in np.random.default_rng(0).random((3, len(names))):
        preview.show(values)
        assert np.abs(world_vertices(*parts) - rig.pose(values)).max() < 1e-4
    assert np.abs(world_vertices(*parts, frame=6) - rig.pose(values)).max() < 1e-4
    getattr(preview, ending)()
    assert contents() == before
    if ending == "finish":
        assert np.allclose(read_pose(face, names), values, atol=1e-5)
        assert np.abs(world_vertices(*parts) - rig.pose(values)).max() < 1e-4
    else:
        assert np.array_equal(read_pose(face, names), start)
        assert np.allclose(world_vertices(*parts), shape)


@pytest.mark.parametrize("face", ["keys"], indirect=True)
@pytest.mark.parametrize("limit", ["_WORTHWHILE", "_FEW"])
@pytest.mark.parametrize("ending", ["finish", "cancel"])
def test_so_does_one_of_a_smaller_rig(face, limit, ending, world_vertices, monkeypatch):
    monkeypatch.setattr(key_feed, limit, 1000)
    test_a_preview_shows_poses_and_leaves_nothing(face, True, ending, world_vertices)


def test_keying_keeps_other_values_set_by_hand(face):
    names = read_rig(face).control_names
    animate(face, names)
    set_pose(face, names, np.full(len(names), 0.8))
    key_pose(face, names[-1:])
    assert np.allclose(read_pose(face, names), 0.8, atol=1e-5)
    bpy.context.scene.frame_set(6)
    assert np.allclose(read_pose(face, names)[[0, -1]], [0.3, 0.8], atol=1e-5)


def test_an_object_that_follows_a_slider_follows_the_preview(toy_face):
    face, follower = toy_face(), link("Follower")
    drive(follower, "location", "a", 0, a=value_of(face, "a"))
    with Preview(face, "a") as preview:
        for value in (0.25, 0.5):
            preview.show([value])
            bpy.context.view_layer.update()
            assert follower.matrix_world.translation.x == pytest.approx(value)


def test_sliders_catch_up_with_the_mesh(toy_face, world_vertices):
    face = toy_face()
    rig, values = read_rig(face), np.array([0.25, 0.5, 0.75])
    with Preview(face, "abc") as preview:
        for shown in (np.zeros(3), values):
            preview.show(shown)
            bpy.context.view_layer.update()
        face.data.shape_keys.update_tag()  # a new copy has only the values of the sliders
        assert np.allclose(world_vertices(face), rig.pose(values), atol=1e-6)
        preview._feed.catch_up()  # as its timer does in a window
        assert np.allclose(read_pose(face, "abc"), values)
        assert np.allclose(world_vertices(face), rig.pose(values), atol=1e-6)


def test_an_error_cancels(toy_face):
    face = toy_face()
    before, preview = contents(), Preview(face, "ab")
    preview.show([1, 1])
    with pytest.raises(FacewrightError, match="2 finite values"):
        preview.show([np.nan, 1])
    assert contents() == before and not read_pose(face, "ab").any()
    with pytest.raises(FacewrightError, match="no slider 'z'"):
        Preview(face, "az")


def test_deleting_the_face_leaves_nothing(toy_face):
    face = toy_face()
    key, preview = face.data.shape_keys, Preview(face, "ab")
    preview.show([1, 1])
    bpy.data.objects.remove(face)
    with pytest.raises(FacewrightError, match="deleted"):
        preview.show([0, 1])
    assert not bpy.data.objects and key.animation_data is None


def test_a_file_saved_meanwhile_has_nothing_temporary(toy_face, tmp_path, world_vertices):
    face = toy_face()
    rig, before, preview = read_rig(face), contents(), Preview(face, "abc")
    preview.show([1, 1, 0])
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    preview.show([0, 1, 1])
    assert np.allclose(world_vertices(face), rig.pose(np.array([0, 1, 1])), atol=1e-6)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    preview.cancel()
    assert contents() == before
