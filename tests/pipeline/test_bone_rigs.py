import bpy
import numpy as np
import pytest

from facewright.facial_addon.scene.files import save_blend
from facewright.formats.curves_csv import read_curves
from facewright.sample_scenes.performance import sample_performance
from facewright.tests.character_fixtures import jaw_character


def test_a_picked_bone_is_solved_on_a_face_with_no_shapes(
    facewright, inputs, empty_scene, tmp_path
):
    skeleton, (head, *_) = jaw_character(subdivide=False)
    head.shape_key_clear()
    skeleton.data.bones["jaw"].name = "b07"
    save_blend("rig.blend")
    solve = ("solve", inputs / "take.c3d", "--rig", "rig.blend")
    assert "has shape keys" in facewright(*solve, "-o", "out.csv").err

    solve += ("--control", "b07:rx=-30..30")
    assert facewright(*solve, "-o", "out.csv").status == 0
    jaw = read_curves("out.csv").values[:, 0]
    assert abs(np.corrcoef(jaw, sample_performance().column("jawOpen")[: len(jaw)])[0, 1]) > 0.8

    assert facewright(*solve, "--head-bone", "head", "-o", "out.blend").status == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    bpy.context.scene.frame_set(1 + round(np.abs(jaw).argmax() * 24 / 60))
    bones = bpy.data.objects["Rig"].pose.bones
    assert bones["b07"].matrix_basis.to_quaternion().angle > 0.05
    assert bones["head"].matrix_basis.to_quaternion().angle > 0.01


def test_a_head_bone_with_nothing_to_follow_is_reported(facewright, empty_scene, tmp_path):
    jaw_character(subdivide=False)
    save_blend("rig.blend")
    (tmp_path / "take.csv").write_text("time,jawOpen\n0,0\n1,1\n")
    options = ("--rig", "rig.blend", "--head-bone", "head", "-o", "out.blend")
    outcome = facewright("solve", "take.csv", *options)
    assert outcome.status == 0
    assert "no head motion for --head-bone" in outcome.err


@pytest.mark.parametrize("options", [(), ("--control", "jaw:rx=-30..30")])
def test_a_capture_opens_and_swings_a_jaw_bone_the_right_way(
    facewright, empty_scene, world_vertices, tmp_path, options
):
    skeleton, _ = jaw_character(subdivide=False)
    bpy.context.view_layer.objects.active = skeleton
    bpy.ops.object.mode_set(mode="EDIT")
    jaw = skeleton.data.edit_bones["jaw"]
    jaw.roll += np.pi * (jaw.x_axis.x > 0)  # so that it opens about its negative X
    bpy.ops.object.mode_set(mode="OBJECT")
    save_blend("rig.blend")
    rows = "".join(f"{step / 24},{0.6 * step / 24},{step / 24},0\n" for step in range(25))
    (tmp_path / "ramp.csv").write_text("time,jawOpen,jawLeft,mouthPucker\n" + rows)
    solve = ("solve", "ramp.csv", "--rig", "rig.blend", "-o", "out.blend")
    assert "one of the face's controls" in facewright(*solve, "--head-bone", "jaw").err
    assert facewright(*solve, *options).status == 0

    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    teeth = bpy.data.objects["Teeth"]
    left, _, up = (world_vertices(teeth, frame=25) - world_vertices(teeth, frame=1)).mean(axis=0)
    assert up < -0.008
    assert left > 0.002 or options  # only the automatic controls include the swing
