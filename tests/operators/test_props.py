import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

from facewright.core.motion.flight import BallPhysics
from facewright.facial_addon.flight_properties import store_physics
from facewright.facial_addon.scene.files import open_scene, save_blend
from facewright.facial_addon.scene.finishing.installed import control_object
from facewright.formats.camera_file import read_cameras
from facewright.pipeline.cli import main
from facewright.tests.prop_fixtures import CAMERAS, MARKS, NAMES, RADIUS, ball, write_shoot


@pytest.fixture(scope="module")
def shoot(tmp_path_factory):
    return write_shoot(tmp_path_factory.mktemp("shoot"))


def calibrate(operators, shoot):
    for camera in CAMERAS[:2]:
        operators.add_witness_camera(filepath=str(shoot / f"{camera.name}.mp4"))
    operators.import_set_points(filepath=str(shoot / "points.csv"))
    operators.calibrate_witness_cameras()


def track(operators):
    operators.pick_prop(camera="left", frame=9, pixel=CAMERAS[0].project(ball(0.3)))
    operators.track_prop()


def place(name, seconds):
    scene = bpy.context.scene
    frame = 1 + seconds * scene.render.fps / scene.render.fps_base
    scene.frame_set(int(frame), subframe=frame % 1)
    return np.array(bpy.data.objects[name].matrix_world.translation)


def test_clicked_points_give_cameras_that_line_up(operators, shoot, tmp_path):
    for name, position in zip(("spare", *NAMES), [(9, 9, 9), *MARKS], strict=True):
        operators.add_set_point(name=name, position=position)
    for camera in CAMERAS[:2]:
        operators.add_witness_camera(filepath=str(shoot / f"{camera.name}.mp4"))
        with pytest.raises(RuntimeError, match="needs 6"):
            operators.calibrate_witness_cameras()
        for name, pixel in zip(NAMES, camera.project(MARKS), strict=True):
            operators.click_set_points(camera=camera.name, point=name, pixel=pixel)
    bpy.context.scene.facewright_witness.point_index = 0
    operators.remove_set_point()
    operators.calibrate_witness_cameras()
    operators.look_through_witness()
    scene, point = bpy.context.scene, (1.0, 0.5, 0.4)
    bpy.context.view_layer.update()
    x, y, _ = world_to_camera_view(scene, scene.camera, Vector(point))
    assert (640 * x - 0.5, 360 * (1 - y) - 0.5) == pytest.approx(
        CAMERAS[1].project(point), abs=0.05
    )
    operators.export_witness_cameras(filepath=str(tmp_path / "w.json"))
    assert read_cameras(tmp_path / "w.json")[0].focal == pytest.approx(600, rel=1e-3)
    assert (tmp_path / "w_points.csv").is_file()


def test_the_prop_is_keyed_in_scene_units_and_survives_a_reload(operators, shoot, tmp_path):
    bpy.context.scene.unit_settings.scale_length = 0.01
    calibrate(operators, shoot)
    track(operators)
    operators.follow_prop(follower="CAMERA")
    save_blend(tmp_path / "set.blend")
    open_scene(tmp_path / "set.blend")
    count = len(bpy.data.objects)
    operators.track_prop()
    operators.follow_prop(follower="CAMERA")
    assert len(bpy.data.objects) == count
    assert place("Prop", 0.74)[2] == pytest.approx(100 * RADIUS, abs=0.8)  # between two frames
    assert place("Prop", 1.0) == pytest.approx(100 * ball(1.0), abs=1)
    seen = world_to_camera_view(
        bpy.context.scene, bpy.data.objects["Prop Follow"], Vector(place("Prop", 1.0))
    )
    assert seen[:2] == pytest.approx((0.5, 0.5), abs=1e-3)


def test_the_eyes_follow_the_prop(operators, shoot):
    operators.open_sample_scene()
    calibrate(operators, shoot)
    track(operators)
    operators.follow_prop(follower="EYES")
    target = control_object(bpy.context.scene.facewright.face, "LOOK_AT", "target")
    assert place(target.name, 1.0) == pytest.approx(ball(1.0), abs=0.01)


def test_ball_physics_bridges_a_gap_that_hides_a_bounce(operators, tmp_path):
    calibrate(operators, write_shoot(tmp_path, hidden=(1.1, 1.35)))
    bpy.context.scene.facewright_witness.physics = True
    with pytest.raises(RuntimeError, match="no fit"):
        track(operators)
    heights = []
    for drag in (0, 3):  # the ball's own, and one that explains no flight
        physics = BallPhysics(drag=drag, bounce=1, friction=0, contact_height=RADIUS)
        store_physics(bpy.context.scene, physics, "Fitted")
        operators.track_prop()
        heights.append([place("Prop", time)[2] for time in (1.17, 1.3)])
    assert heights[0] == pytest.approx(ball(np.array([1.17, 1.3]))[:, 2], abs=0.01)
    assert heights[0] != pytest.approx(heights[1], abs=1e-4)


def test_nothing_is_tracked_before_calibration(operators):
    with pytest.raises(RuntimeError, match="Calibrate two"):
        operators.track_prop()


def test_the_command_writes_a_scene(empty_scene, shoot, monkeypatch):
    monkeypatch.chdir(shoot)
    assert main(["stage", "calibrate", "points.csv", "640x360", "-o", "c.json"]) == 0
    line = "stage track left.mp4 right.mp4 --cameras c.json --color DC1419 -o ball.blend"
    assert main([*line.split(), "--overlay", "seen.mp4"]) == 0
    assert open_scene(shoot / "ball.blend").camera.data.background_images[0].clip
    assert place("ball", 1.0) == pytest.approx(ball(1.0), abs=0.01)
