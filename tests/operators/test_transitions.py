import bpy
import numpy as np
import pytest

from facewright.core.motion.clips import Clip
from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon.library_properties import add_rows, library_of
from facewright.facial_addon.scene import transition_record
from facewright.facial_addon.scene.animation import write_curves
from facewright.facial_addon.scene.controls import control_names
from facewright.facial_addon.scene.fcurves import action_curves
from facewright.facial_addon.scene.layers import list_layers, remove_layer
from facewright.tests.character_fixtures import toy_character
from facewright.tests.transition_fixtures import NAMES, performance, trained_model


@pytest.fixture
def face(operators, toy_face):
    bpy.context.scene.render.fps = 30
    bpy.context.view_layer.objects.active = face = toy_face(NAMES)
    transition_record.store_model(face, trained_model())
    return face


def played(face, frames):
    rows = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        rows.append([face.data.shape_keys.key_blocks[name].value for name in NAMES])
    return np.array(rows)


def keys_of(face):
    curves = action_curves(face.data.shape_keys)
    return [[tuple(key.co) for key in curve.keyframe_points] for curve in curves]


@pytest.mark.parametrize("interpolation", ["BEZIER", "CONSTANT"])
def test_filling_goes_on_a_layer_and_keeps_the_keys(operators, face, interpolation):
    for frame, value in ((1, 0.1), (16, 0.8), (31, 0.3)):
        for name in NAMES[:3]:
            block = face.data.shape_keys.key_blocks[name]
            block.value = value
            block.keyframe_insert("value", frame=frame)
    for curve in action_curves(face.data.shape_keys):
        for key in curve.keyframe_points:
            key.interpolation = interpolation
    keys, before = keys_of(face), played(face, range(40))
    operators.fill_between_keys(use_model=False)
    plain = played(face, range(40))
    operators.fill_between_keys()
    after, (layer,) = played(face, range(40)), list_layers(face)
    held = [0, 1, 16, 31, 39]
    assert keys_of(face) == keys and after[held] == pytest.approx(before[held], abs=1e-6)
    assert plain[8, 0] == pytest.approx(0.415, abs=0.01) and np.abs(after - plain).max() > 0.02
    assert np.abs(np.diff(after, axis=0)).max() < 0.2
    operators.fill_between_keys(frame_start=1, frame_end=20)  # over the first, without doubling it
    assert played(face, range(40)) == pytest.approx(after, abs=1e-5)
    for each in (layer.name, "Transitions 1-20"):
        remove_layer(face, each)
    assert played(face, range(40)) == pytest.approx(before)


def test_bridging_hides_a_glitch(operators, face):
    take = performance(3, seed=5)
    clean = take.values.copy()
    take.values[33] = 1
    write_curves(face, take, name="take")
    operators.bridge_frames(frame_start=29, frame_end=43)
    assert np.abs(played(face, range(1, 91)) - clean).max() < 0.06
    with pytest.raises(RuntimeError, match="free frame"):
        operators.fill_between_keys()
    with pytest.raises(RuntimeError, match="no frame between"):
        operators.bridge_frames(frame_start=9, frame_end=3)


def test_train_test_replay_and_add_outlive_the_file(operators, face, tmp_path):
    with pytest.raises(RuntimeError, match="nothing to learn"):
        operators.train_transitions()
    write_curves(face, performance(6), name="take")
    options = bpy.context.scene.facewright_transitions
    options.training.rounds, options.testing.scenarios = 1, 40
    operators.save_transition_model(filepath=str(tmp_path / "old.npz"))
    operators.train_transitions()
    assert "from 6 s" in transition_record.model_summary(face)
    operators.test_transitions(filepath=str(tmp_path / "p.html"), against=str(tmp_path / "old.npz"))
    assert f"No. {options.scenario}<" in (tmp_path / "p.html").read_text()

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    face = bpy.data.objects["Face"]
    before = played(face, [*range(299, 400), 300])
    operators.replay_transition()
    after = played(face, [*range(299, 400), 300])
    assert np.abs(after - before).max() > 0.05 and after[[0, -2]] == pytest.approx(before[[0, -2]])
    operators.add_transition_case()
    count = transition_record.case_count(face)
    operators.add_transition_case()
    assert len(transition_record.load_cases(face)) == count > 0
    operators.train_transitions()
    operators.clear_transition_cases()
    assert not transition_record.load_cases(face)
    operators.load_transition_model(filepath=str(tmp_path / "old.npz"))
    assert transition_record.load_model(face).gain == trained_model().gain


def test_marked_clips_are_joined_from_the_playhead(operators, face):
    take = performance(4, seed=6)
    write_curves(face, take, name="take")
    clips = [Clip("take", 11, 30), Clip("take", 81, 100)]
    add_rows(bpy.context, library_of(bpy.context).clips, clips)
    bpy.context.scene.frame_set(200)
    operators.join_clips(first=clips[1].name, second=clips[0].name, duration=0.4)
    joined = played(face, range(200, 251))
    assert joined[:20] == pytest.approx(take.values[80:100], abs=1e-5)
    assert joined[31:] == pytest.approx(take.values[10:30], abs=1e-5)
    assert np.abs(np.diff(joined, axis=0)).max() < 0.2
    with pytest.raises(RuntimeError, match="Did you mean 'take'"):
        operators.join_clips(first="take", second="tale")


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_a_jaw_bone_is_filled_bridged_and_joined(operators, toy_face, mode):
    skeleton, face, _ = toy_character(toy_face)
    scene, jaw = bpy.context.scene, skeleton.pose.bones["jaw"]
    scene.render.fps, jaw.rotation_mode, bpy.context.view_layer.objects.active = 30, mode, face

    def angles(frames):
        found = []
        for frame in frames:
            scene.frame_set(frame)
            found.append(jaw.matrix_basis.to_euler().x)
        return np.array(found)

    names = tuple(control_names(face))
    keyed = np.zeros((3, len(names)))
    keyed[:, [name.startswith("jaw") for name in names].index(True)] = 0.1, 0.8, 0.3
    write_curves(face, ControlCurves(names, np.array([0, 0.5, 1]), keyed), name="take")
    before = angles(range(1, 32))
    operators.fill_between_keys()
    eased = angles(range(1, 32))
    assert eased[[0, 15, 30]] == pytest.approx(before[[0, 15, 30]], abs=1e-5)
    assert (eased[3] - eased[0]) / (eased[15] - eased[0]) == pytest.approx(0.104, abs=0.005)
    operators.bridge_frames(frame_start=4, frame_end=30)
    assert abs(angles([16])[0]) < 0.7 * abs(before[15])
    scene.frame_set(100)
    operators.join_clips(first="take", second="take", duration=0.4)
    joined = angles(range(100, 173))
    assert joined[[0, 15, 30, 42, 57]] == pytest.approx(before[[0, 15, 30, 0, 15]], abs=1e-5)
    assert np.abs(np.diff(joined)).max() < 0.1 * abs(before[15])
