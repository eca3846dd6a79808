from dataclasses import replace

import bpy
import numpy as np
import pytest

from facewright.facial_addon.scene import storage
from facewright.formats.takes import read_take, write_take
from facewright.sample_scenes.take import sample_take

TWO_SUBJECTS = "Ann:a_x;Ann:a_y;Ann:a_z;Bob:a_x (cm);Bob:a_y;Bob:a_z\n1;2;3;4;5;6,5\n"


def stored(use="SOLVE"):
    return storage.load_takes(bpy.context.scene, use)[0]


def added(name, data=None):
    made = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(made)
    made.select_set(True)
    return made


def key(owner, path, values):
    for frame, value in enumerate(values, 1):
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)


def test_a_table_is_imported_with_its_subject_and_rate(operators, tmp_path, capfd):
    (tmp_path / "two.csv").write_text(TWO_SUBJECTS)
    operators.import_take(filepath=str(tmp_path / "two.csv"))
    assert stored().names == ("Ann:a", "Bob:a")
    said = capfd.readouterr().out
    assert "subjects Ann, Bob" in said
    assert "was assumed" in said
    operators.import_take(filepath=str(tmp_path / "two.csv"), subject="Bob", rate=59.94)
    with pytest.raises(RuntimeError, match="Choose from 'Ann', 'Bob'"):
        operators.import_take(filepath=str(tmp_path / "two.csv"), subject="Cy")
    assert (stored().names, stored().rate) == (("a",), 59.94)
    np.testing.assert_allclose(stored().positions, [[[0.04, 0.05, 0.065]]], rtol=1e-6)


def test_empties_are_read_in_world_meters_with_constraints_and_gaps(operators):
    scene = bpy.context.scene
    scene.frame_end, scene.render.fps, scene.render.fps_base = 3, 30, 1.001
    scene.unit_settings.scale_length = 0.01
    root, chin, follower = added("root"), added("chin"), added("follower")
    root.select_set(False)
    root.location.z, root.scale, chin.parent = 100, (2, 2, 2), root
    key(chin, "location", [(1, 0, 0), (2, 0, 0), (3, 0, 0)])
    follower.constraints.new("COPY_LOCATION").target = chin
    key(follower, "hide_viewport", [False, True, False])
    chin.hide_render = True
    scene.frame_set(9)
    operators.take_from_selection()
    expected = np.array([[[x, 0, 1]] * 2 for x in (0.02, 0.04, 0.06)])
    expected[1, 1] = np.nan
    np.testing.assert_allclose(stored().positions, expected, atol=1e-7)
    assert stored().names == ("chin", "follower")
    assert stored().rate == pytest.approx(30 / 1.001)
    assert scene.frame_current == 9


def test_bones_are_all_read_in_object_mode_and_the_selected_in_pose_mode(operators):
    bpy.context.scene.frame_end = 2
    armature = added("Markers", bpy.data.armatures.new("Markers"))
    armature.location.z = 1
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    for x, name in enumerate("ab"):
        bone = armature.data.edit_bones.new(name)
        bone.head, bone.tail = (x, 0, 0), (x, 1, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    key(armature.pose.bones["b"], "location", [(0, 0, 0), (0, 0.5, 0)])
    operators.take_from_selection(use="TRAINING")
    expected = np.array([[[0, 0, 1], [1, 0, 1]], [[0, 0, 1], [1, 0.5, 1]]])
    np.testing.assert_allclose(stored("TRAINING").positions, expected, atol=1e-7)
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="DESELECT")
    bpy.ops.object.select_pattern(pattern="b")
    operators.take_from_selection()
    assert stored().names == ("b",)
    np.testing.assert_allclose(stored().positions, expected[:, 1:], atol=1e-7)


def test_a_selection_that_is_no_performance_is_refused(operators):
    assert not operators.take_from_selection.poll()
    added("still").location.x = 1
    with pytest.raises(RuntimeError, match="Nothing selected moves"):
        operators.take_from_selection()
    assert not storage.take_infos(bpy.context.scene)
    operators.take_from_selection(use="NEUTRAL")
    assert stored("NEUTRAL").frame_count == 250


def test_the_solved_markers_are_exported_filled_and_stabilized(operators, tmp_path):
    take = replace(sample_take(), start_timecode=3600.5)
    write_take(tmp_path / "take.c3d", take)
    operators.open_sample_scene()
    operators.import_take(filepath=str(tmp_path / "take.c3d"))
    assert not operators.export_markers.poll()
    operators.solve_take()
    face = next(each for each in bpy.data.objects if storage.solve_info(each))
    for name in ("clean.trc", "clean.c3d"):
        operators.export_markers(filepath=str(tmp_path / name))
        clean = read_take(tmp_path / name)
        assert (clean.names, clean.duration) == (take.names, take.duration)
        solved = storage.load_solve(face).markers.positions
        np.testing.assert_allclose(clean.positions, solved, atol=1e-6)
    assert clean.missing_share < take.missing_share
    assert clean.start_timecode == 3600.5
    sway = [np.median(np.nanstd(each.positions, axis=0)) for each in (clean, take)]
    assert sway[0] < sway[1] / 3
    with pytest.raises(RuntimeError, match=r"\.c3d or \.trc"):
        operators.export_markers(filepath=str(tmp_path / "clean.csv"))
