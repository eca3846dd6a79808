import numpy as np
import pytest

from facewright.benchmarks.drift_cases import drifted, noisy_track
from facewright.formats.bvh import write_bvh
from facewright.formats.position_table import write_position_table
from facewright.tests.walker_fixtures import walker

bpy = pytest.importorskip("bpy")
WALK = walker(3)


def imported(tmp_path, motion, scale=0.01):
    write_bvh(tmp_path / "suit.bvh", motion)
    bpy.ops.import_anim.bvh(filepath=str(tmp_path / "suit.bvh"), global_scale=scale)
    return bpy.context.object


def hips(body):
    places = []
    for frame in range(1, 181, 20):
        bpy.context.scene.frame_set(frame)
        places.append(body.matrix_world @ body.pose.bones["Hips"].head)
    return np.array(places)


@pytest.mark.parametrize("scale", [0.01, 1.0])
def test_drift_is_corrected_in_a_new_action(operators, tmp_path, scale):
    body = imported(tmp_path, drifted(WALK, "heading"), scale)
    old, before, track = body.animation_data.action, hips(body), str(tmp_path / "t.csv")
    write_position_table(track, noisy_track(WALK))
    with pytest.raises(RuntimeError, match="Capture Rate"):
        operators.correct_drift(filepath=track)
    operators.correct_drift(filepath=track, rate=60)
    assert np.abs(hips(body) * 0.01 / scale - WALK.root[::20]).max() < 0.05
    assert body.animation_data.action != old and old.use_fake_user
    body.animation_data.action = old
    np.testing.assert_allclose(hips(body), before)


def test_a_keyed_object_serves_as_the_track(operators, tmp_path):
    bpy.context.scene.render.fps = 60
    body, track = imported(tmp_path, drifted(WALK, "steady")), noisy_track(WALK)
    sensor = bpy.data.objects.new("Sensor", None)
    bpy.context.scene.collection.objects.link(sensor)
    for time, sensor.location in zip(track.times, track.positions, strict=True):
        sensor.keyframe_insert("location", frame=1 + round(time * 60))
    operators.correct_drift(track="Sensor")
    assert np.abs(hips(body) - WALK.root[::20]).max() < 0.05


def test_performers_move_to_their_marks_once(operators, tmp_path):
    bodies = [imported(tmp_path, WALK) for _ in range(2)]
    assert not operators.merge_performers.poll()
    for body in bodies:
        body.select_set(True)
    operators.add_start_marks()
    mark = bpy.data.objects[f"{bodies[0].name} Mark"]
    mark.location, mark.rotation_euler.z = (3, 2, 0), np.pi / 2
    operators.merge_performers()
    operators.merge_performers()
    np.testing.assert_allclose(hips(bodies[0])[3], [4, 2, 0.95], atol=1e-3)
    np.testing.assert_allclose(hips(bodies[1]), WALK.root[::20], atol=1e-3)
    assert len(bpy.data.actions) == 3
