"""The operators as a script uses them, on the sample head and its simulated take."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

from facewright.core.solve.binding import Role
from facewright.facial_addon import properties
from facewright.facial_addon.marker_view import HEAD, Glyph, visible_marks
from facewright.facial_addon.scene import files, storage
from facewright.facial_addon.scene.animation import read_curves
from facewright.facial_addon.scene.fcurves import action_curves
from facewright.formats import curves_csv
from facewright.formats.trc import write_trc
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.take import sample_take


@pytest.fixture(scope="module")
def take():
    return sample_take()


@pytest.fixture
def face(solved_sample, operators):
    """The solved sample, after a file load."""
    return files.open_rig(solved_sample)


@pytest.fixture
def played(face, take):
    return lambda: read_curves(face, sample_rig().control_names, take.times)


def binding():
    return properties.current_binding(bpy.context)


def saved(folder, take, name="next.trc"):
    write_trc(folder / name, take)
    return str(folder / name)


def test_the_overlay_follows_the_frame_and_the_object(face, played):
    scene = bpy.context.scene
    before = visible_marks(bpy.context)
    scene.frame_set(1 + round(played().times[np.argmax(played().column("jawOpen"))] * 24))
    face.location.x = 2
    bpy.context.view_layer.update()
    after = visible_marks(bpy.context)
    moves = np.array([b.position - a.position for a, b in zip(before, after, strict=True)])
    np.testing.assert_allclose(moves[:, 0], 2, atol=0.01)
    assert moves[:, 2].min() < -0.01
    assert max(np.linalg.norm(m.position - m.place) for m in after if m.place is not None) < 0.02
    assert sum(mark.color == HEAD for mark in after) == (binding().roles == Role.HEAD).sum() > 0
    solve = storage.load_solve(face)
    row = np.flatnonzero((solve.markers.status[:, binding().on_face] == 1).any(axis=1))[0]
    frame = 1 + 24 * solve.times[row]
    scene.frame_set(int(frame), subframe=frame % 1)
    assert Glyph.RING in {mark.glyph for mark in visible_marks(bpy.context)}


def test_exported_curves_are_what_blender_plays(face, operators, take, tmp_path, world_vertices):
    operators.export_curves(filepath=str(tmp_path / "curves.csv"))
    curves = curves_csv.read_curves(tmp_path / "curves.csv")
    assert len(curves.times) == take.frame_count
    row = np.argmax(curves.column("jawOpen"))
    vertices = world_vertices(face, frame=1 + 24 * take.times[row])
    np.testing.assert_allclose(vertices, sample_rig().pose(curves.values[row]), atol=2e-5)


def test_edits_to_the_binding_are_saved_loaded_and_refitted(face, operators, tmp_path):
    first, second, third = np.array(binding().names)[binding().on_face][:3]
    face.location.z = 1
    target = binding().anchors[binding().index(first)] + [0.005, 0, 0]
    operators.move_marker(marker=first, location=np.add(target, [0, 0, 1]))
    operators.set_marker_role(marker=second, role="EXCLUDED")
    operators.set_marker_confidence(marker=third, confidence=0.25)
    operators.save_binding(filepath=str(tmp_path / "binding.json"))
    bpy.context.window_manager.facewright.marker_index = binding().index(third)
    bpy.context.scene.facewright.marker_confidence = 0.75
    assert binding().confidences[binding().index(third)] == 0.75
    operators.load_binding(filepath=str(tmp_path / "binding.json"))
    operators.refit()
    assert np.linalg.norm(binding().anchors[binding().index(first)] - target) < 0.003
    assert binding().roles[binding().index(second)] == Role.EXCLUDED
    assert binding().confidences[binding().index(third)] == 0.25


def test_the_next_take_reuses_the_binding_only_if_its_names_match(face, operators, take, tmp_path):
    anchors = binding().anchors
    short = replace(take, positions=take.positions[:90], status=take.status[:90])
    operators.import_take(filepath=saved(tmp_path, short))
    operators.import_take(filepath=saved(tmp_path, take, "range.trc"), use="TRAINING")
    operators.import_take(filepath=saved(tmp_path, short, "rest.trc"), use="NEUTRAL")
    operators.set_neutral_frame(frame=4)
    assert not operators.solve_part.poll()
    operators.solve_take()
    np.testing.assert_allclose(binding().anchors, anchors, atol=1e-7)
    assert storage.binding_origin(face) == take.name
    assert (binding().neutral_take, binding().neutral_frame) == ("rest.trc", 4)
    assert face.data.shape_keys.animation_data.action.name == "next"
    assert bpy.data.actions[take.name].use_fake_user
    operators.remove_takes(use="TRAINING")
    assert not storage.take_infos(bpy.context.scene, "TRAINING")
    renamed = replace(short, names=tuple(f"m{index}" for index in range(len(take.names))))
    operators.import_take(filepath=saved(tmp_path, renamed))
    assert binding() is None


def test_landmarks_guide_a_new_binding(face, operators):
    chosen = np.flatnonzero(binding().on_face)[[0, 20, 41]]
    anchors = binding().anchors[chosen] + [0, 0, 0.003]
    for index, anchor in zip(chosen, anchors, strict=True):
        operators.add_landmark(marker=binding().names[index], location=anchor)
    operators.bind_markers()
    assert binding().placed[chosen].all()
    assert np.linalg.norm(binding().anchors[chosen] - anchors, axis=1).max() < 0.004
    operators.clear_landmarks()
    assert not bpy.context.scene.facewright.landmarks


def test_locked_and_kept_sliders(face, operators, played):
    gaze = action_curves(face.data.shape_keys).find('key_blocks["eyeLookUpLeft"].value')
    gaze.keyframe_points.clear()
    for point in [(1, 0), (200, 0.6)]:
        gaze.keyframe_points.insert(*point)
    before = played()
    operators.set_control_mode(control="eyeLookUpLeft", mode="KEEP")
    operators.set_control_mode(control="mouthSmileLeft", mode="LOCK")
    operators.solve_take()
    assert before.column("mouthSmileLeft").any() and not played().column("mouthSmileLeft").any()
    np.testing.assert_array_equal(played().column("eyeLookUpLeft"), before.column("eyeLookUpLeft"))


def test_a_part_is_solved_again_alone(face, operators, played, take):
    before = played()
    bpy.context.scene.facewright.settings.sliders.sparsity = 10
    operators.solve_part(region="MOUTH", frame_start=60, frame_end=180)
    rows, columns = np.nonzero(np.abs(played().values - before.values) > 1e-4)
    frames = 1 + 24 * take.times[rows]
    assert len(rows) and frames.min() >= 60 and frames.max() <= 180
    assert all(before.names[c].startswith(("mouth", "jaw", "tongue")) for c in columns)


def test_undo_brings_back_the_stored_data(face, operators, take):
    bpy.ops.ed.undo_push(message="Start")
    for _ in range(10):
        operators.remove_takes(use="SOLVE")
        bpy.ops.ed.undo_push(message="Remove")
        assert not storage.load_takes(bpy.context.scene)
        bpy.ops.ed.undo()
        np.testing.assert_array_equal(
            storage.load_takes(bpy.context.scene)[0].positions, take.positions
        )
        assert visible_marks(bpy.context)


def test_bad_input_gives_its_cause_and_changes_nothing(face, operators, take, tmp_path):
    (tmp_path / "cut.c3d").write_bytes(b"\x02\x50" + bytes(40))
    actions = bpy.data.actions.keys()
    for call, cause in [
        (lambda: operators.import_take(filepath=str(tmp_path / "cut.c3d")), "cut.c3d"),
        (lambda: operators.set_marker_role(marker="Nobody"), "no marker 'Nobody'"),
        (lambda: operators.move_marker(marker=take.names[0]), "No location"),
        (lambda: operators.set_control_mode(control="jawopen"), "Did you mean 'jawOpen'"),
        (lambda: operators.set_neutral_frame(frame=10**6), "has no frame"),
        (lambda: operators.solve_part(frame_start=9000), "no sample"),
    ]:
        with pytest.raises(RuntimeError, match=cause) as raised:
            call()
        assert "Traceback" not in str(raised.value)
    assert properties.current_solve(bpy.context)
    few = take.with_markers(np.arange(3))
    operators.import_take(filepath=saved(tmp_path, few))
    with pytest.raises(RuntimeError, match=r"next\.trc"):
        operators.solve_take()
    assert bpy.context.window_manager.facewright.unbindable_take
    assert bpy.data.actions.keys() == actions


def test_unavailable_operators_say_why(operators, toy_face):
    with pytest.raises(RuntimeError, match="shape keys"):
        operators.solve_take()
    toy_face()
    with pytest.raises(RuntimeError, match="Import one first"):
        operators.solve_take()
