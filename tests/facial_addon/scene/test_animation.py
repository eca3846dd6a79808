import bpy
import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon.scene import files
from facewright.facial_addon.scene.animation import read_curves, revise_curves, write_curves
from facewright.facial_addon.scene.fcurves import action_curves
from facewright.facial_addon.scene.rig_reader import read_rig
from facewright.facial_addon.scene.timing import Timing


def waves(count=100, rate=100, names="abc"):
    times = np.arange(count) / rate
    values = np.clip(np.sin(times[:, None] * [5, 9, 14][: len(names)]), 0, 1)
    return ControlCurves(tuple(names), times, values)


def curve(face, name):
    return action_curves(face.data.shape_keys).find(f'key_blocks["{name}"].value')


@pytest.mark.parametrize(("fps", "base", "rate"), [(24, 1, 100), (30, 1.001, 29.476)])
def test_all_parts_play_by_seconds(toy_face, world_vertices, empty_scene, fps, base, rate):
    render = empty_scene.render
    render.fps, render.fps_base, empty_scene.frame_start = fps, base, 10
    face, teeth, curves = toy_face(), toy_face("a", "Teeth", 0.3), waves(rate=rate)
    action, rig = write_curves(face, curves, name="take"), read_rig(face)
    assert (render.fps, render.fps_base) == (fps, pytest.approx(base))
    assert tuple(action.frame_range) == pytest.approx((10, 10 + 99 / rate * fps / base))
    for row in (7, 31, 99):
        played = world_vertices(face, teeth, frame=10 + curves.times[row] * fps / base)
        np.testing.assert_allclose(played, rig.pose(curves.values[row]), atol=1e-5)


def test_the_tolerance_holds_on_blenders_curves(toy_face):
    face, curves = toy_face(), waves(2000)
    write_curves(face, curves, name="take", start_frame=5000, key_tolerance=0.01)
    for name in curves.names:
        played = [curve(face, name).evaluate(5000 + 24 * time) for time in curves.times]
        assert np.abs(played - curves.column(name)).max() <= 0.01
        assert len(curve(face, name).keyframe_points) < len(curves.times) / 2


def test_the_users_action_survives_and_other_sliders_keep_their_curves(toy_face, tmp_path):
    face = toy_face()
    for block in face.data.shape_keys.key_blocks[1:]:
        block.value = 0.7
        block.keyframe_insert("value", frame=3)
    face.data.shape_keys.animation_data.action.name = "mine"
    write_curves(face, waves(names="ab"), name="take")
    files.save_blend(tmp_path / "face.blend")
    face = files.open_rig(tmp_path / "face.blend")
    played = read_curves(face, "abc", waves().times)
    np.testing.assert_allclose(played.values[:, :2], waves().values[:, :2], atol=1e-5)
    assert curve(face, "c").evaluate(3) == pytest.approx(0.7)
    assert tuple(bpy.data.actions["mine"].frame_range) == (3, 3)


def test_a_revision_leaves_other_keys_as_the_animator_set_them(toy_face, empty_scene):
    face, times = toy_face(), waves().times
    write_curves(face, waves(), name="take", key_tolerance=0.02)
    edited = curve(face, "a").keyframe_points[1]
    edited.interpolation, edited.type = "BEZIER", "EXTREME"
    other_keys = len(curve(face, "b").keyframe_points)
    previous = read_curves(face, "abc", times)
    values = previous.values.copy()
    values[60:80, 0] = 0.5
    revised = ControlCurves(previous.names, times, values)
    revise_curves(face, previous, revised, Timing.of(empty_scene), name="again")
    np.testing.assert_allclose(read_curves(face, "abc", times).values, values, atol=1e-4)
    edited = curve(face, "a").keyframe_points[1]
    assert (edited.interpolation, edited.type) == ("BEZIER", "EXTREME")
    assert len(curve(face, "b").keyframe_points) == other_keys
    assert bpy.data.actions["take"].use_fake_user


def test_an_unknown_slider_changes_nothing(toy_face):
    with pytest.raises(FacewrightError, match="'z'"):
        write_curves(toy_face(), waves(names="az"), name="take")
    assert not bpy.data.actions
