import numpy as np
import pytest

from facewright.benchmarks.flight_simulation import FOOTBALL
from facewright.core.motion.flight import PositionTrack, simulate_flight
from facewright.formats.position_table import write_position_table

bpy = pytest.importorskip("bpy")
TIMES = np.arange(48) / 24
PATH = simulate_flight(FOOTBALL, np.ones(3), np.array([7, 2, 4]), np.array([0, 20, 9]), TIMES)


def apart():
    points = bpy.data.objects["kick.csv Simulated"].data.splines[0].points
    return np.abs([point.co[:3] for point in points] - PATH).max()


@pytest.fixture
def fitted(operators, tmp_path):
    write_position_table(tmp_path / "kick.csv", PositionTrack("", TIMES, PATH))
    operators.fit_flights(directory=str(tmp_path))
    return operators


def test_paths_are_shown_and_follow_edited_physics_after_a_reload(fitted, tmp_path):
    assert apart() < 0.005
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    ball = bpy.context.scene.facewright_flight
    assert ball.bounce == pytest.approx(FOOTBALL.bounce, abs=0.01)
    ball.bounce = 0.3
    fitted.compare_flights()
    assert apart() > 0.1 and len(bpy.data.objects) == len(bpy.data.curves) == 2


def test_a_scene_without_units_is_in_meters_whatever_its_scale(fitted):
    units = bpy.context.scene.unit_settings
    units.scale_length, units.system = 0.01, "NONE"
    fitted.compare_flights()
    assert apart() < 0.005
    assert bpy.data.curves["kick.csv Simulated"].bevel_depth < FOOTBALL.radius


def test_a_props_gap_is_bridged_in_a_new_action(fitted):
    prop = bpy.data.objects.new("Ball", None)
    bpy.context.scene.collection.objects.link(prop)
    bpy.context.view_layer.objects.active = prop
    for frame in np.r_[:20, 29:48]:
        prop.location = PATH[frame]
        prop.keyframe_insert("location", frame=frame + 1)
    old = prop.animation_data.action
    fitted.bridge_flight()
    bpy.context.scene.frame_set(25)
    np.testing.assert_allclose(prop.location, PATH[24], atol=0.01)
    assert prop.animation_data.action != old and old.use_fake_user
    with pytest.raises(RuntimeError, match="no gap"):
        fitted.bridge_flight()
