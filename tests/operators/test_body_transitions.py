import bpy
import numpy as np
import pytest

from facewright.core.motion.body.workflow import replace_ranges
from facewright.facial_addon.scene import armature_motion, fcurves
from facewright.facial_addon.scene.body_record import load_model
from facewright.formats.body_model_file import write_body_model
from facewright.formats.bvh import write_bvh
from facewright.tests.body_fixtures import walk, walker_model

TAKE = walk(3, 0.9)


@pytest.fixture
def imported(operators, tmp_path):
    bpy.context.scene.render.fps = 30
    write_body_model(tmp_path / "model.npz", walker_model())

    def add(name, take, mode="NATIVE"):
        write_bvh(path := tmp_path / f"{name}.bvh", take)
        bpy.ops.import_anim.bvh(filepath=str(path), global_scale=0.01, rotate_mode=mode)
        return bpy.context.object

    return add


def played(armature, frames, names=TAKE.skeleton.names):
    rows = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame))
        rows.append([armature.matrix_world @ armature.pose.bones[name].head for name in names])
    return np.array(rows)


@pytest.mark.parametrize("mode", ["NATIVE", "QUATERNION"])
def test_a_bridge_plays_as_the_core_made_it(operators, imported, tmp_path, mode):
    body = imported("walk", TAKE, mode)
    old = body.animation_data.action
    operators.load_body_model(filepath=str(tmp_path / "model.npz"))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), copy=True)
    operators.bridge_body_frames(frame_start=31, frame_end=46, root_path="NEW")
    wanted = replace_ranges(TAKE, [(30, 45)], walker_model(), "new").motion.points()
    assert np.allclose(played(body, range(25, 50)), wanted[24:49, :11], atol=1e-3)
    body.animation_data.action = old
    assert np.allclose(played(body, [38]), TAKE.points()[37, :11], atol=1e-4)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert np.array_equal(load_model(bpy.data.objects["walk"]).decoder, walker_model().decoder)


def test_a_turned_scaled_and_animated_armature_with_a_floor_bone(imported):
    body = imported("walk", TAKE)
    bpy.ops.object.mode_set(mode="EDIT")
    floor = body.data.edit_bones.new("Floor")
    floor.head, floor.tail = (0, 0, -0.94), (0, 0.3, -0.94)
    body.data.edit_bones["Hips"].parent = floor
    bpy.ops.object.mode_set(mode="OBJECT")
    body.scale, body.rotation_euler.z = (2, 2, 2), 1
    for frame in (1, 91):
        body.location.x = body.pose.bones["Floor"].location.y = frame / 50
        body.keyframe_insert("location", frame=frame)
        body.pose.bones["Floor"].keyframe_insert("location", frame=frame)
    motion = armature_motion.read_motion(body)
    names, frames = motion.skeleton.names, np.array([1, 30, 77])
    assert names[0] == "Hips"
    assert np.allclose(motion.points()[frames - 1, :11], played(body, frames, names), atol=1e-4)
    moved = motion.moved(np.eye(3), np.array([1.0, 2, 0]))
    armature_motion.write_motion(body, moved, armature_motion.keyed_frames(body), "Moved")
    assert np.allclose(moved.points()[frames - 1, :11], played(body, frames, names), atol=1e-4)


def test_fill_between_keys(operators, imported, tmp_path):
    body = imported("walk", TAKE)
    with pytest.raises(RuntimeError, match="no frame to fill"):
        operators.fill_body_keys()
    for curve in fcurves.action_curves(body):
        for key in reversed([k for k in curve.keyframe_points if 31 < k.co.x < 46]):
            curve.keyframe_points.remove(key)
    before = played(body, range(32, 46)) - TAKE.points()[31:45, :11]
    operators.load_body_model(filepath=str(tmp_path / "model.npz"))
    keyed = armature_motion.read_motion(body, armature_motion.keyed_frames(body))
    wanted = replace_ranges(keyed, [(30, 45)], walker_model(), "guide").motion.points()
    operators.fill_body_keys()
    made = armature_motion.read_motion(body, armature_motion.keyed_frames(body))
    assert np.allclose(made.points(), wanted, atol=1e-3)
    after = played(body, range(32, 46)) - TAKE.points()[31:45, :11]
    # About 0.6, by a margin that depends on the processor that trained this small model.
    assert np.abs(after).mean() < 0.7 * np.abs(before).mean()


def test_train_append_test_replay_and_save(operators, imported, tmp_path):
    imported("other", walk(2, 1.1, heading=2), "QUATERNION")
    body, scene = imported("walk", TAKE), bpy.context.scene
    scene.facewright_body.training.rounds = 2
    operators.append_body_action(action="other")
    assert armature_motion.keyed_frames(body)[[0, -1]].tolist() == [1, 166]
    assert (np.diff(played(body, range(80, 160, 5))[:, 0, 1]) < 0).all()
    operators.train_body_transitions()
    assert load_model(body).seconds == pytest.approx(152 / 30)  # not the joined action too
    scene.facewright_transitions.testing.scenarios = 6
    operators.test_body_transitions(filepath=str(tmp_path / "page.html"))
    operators.replay_body_transition(scenario=2)
    assert body.animation_data.action.name == "Scenario 2"
    assert armature_motion.keyed_frames(body)[-1] < 65
    assert played(body, [10])[0, 0, 2] == pytest.approx(0.92, abs=0.06)
    operators.save_body_model(filepath=str(tmp_path / "a.onnx"))
    assert (tmp_path / "a.onnx").stat().st_size > 100_000
    body.pose.bones["ShinL"].name = "Calf"
    with pytest.raises(RuntimeError, match="lacks the joint 'ShinL'"):
        operators.load_body_model(filepath=str(tmp_path / "model.npz"))


def test_a_search_keys_the_same_motion_from_another_take(operators, imported):
    other = imported("later", TAKE.cut(slice(20, 60)))
    wanted = played(other, range(11, 26))
    body = imported("short", TAKE.cut(slice(25, 50)))
    operators.search_body_takes(frame_start=6, frame_end=20, count=2)
    assert body.animation_data.action.name == "later 11-25"
    assert np.allclose(played(body, range(1, 16)), wanted, atol=2e-3)
    assert len(bpy.data.actions) == 4
    with pytest.raises(RuntimeError, match="not a range within the keys"):
        operators.search_body_takes(frame_start=6, frame_end=200)
