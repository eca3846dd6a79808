import bpy
import pytest

from facewright.core.vision.dot_removal import painted_look
from facewright.core.vision.eyes.track import LID_NAMES
from facewright.facial_addon.scene import gaze_record, storage
from facewright.facial_addon.scene.animation import read_curves
from facewright.facial_addon.scene.footage_record import remember_footage
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.formats.footage import open_footage
from facewright.tests.eye_fixtures import SHOOT, dots_take


def test_the_gaze_survives_saving_and_is_held_by_the_solve(operators, tmp_path):
    scene = bpy.context.scene
    assert not operators.track_eyes.poll()
    build_face(SHOOT.rig, "Actor", scene.collection)
    storage.store_take(scene, dots_take())
    remember_footage(scene, SHOOT.films(), SHOOT.camera_file())
    assert not operators.key_gaze.poll()
    scene.facewright_eyes.ahead = 0
    operators.track_eyes()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    scene, face = bpy.context.scene, bpy.data.objects["Actor"]
    assert storage.load_takes(scene)[0].names[-12:] == LID_NAMES

    # In frame 3 the actor looks 9.8 degrees up, which is all that the head can do.
    for operator in (operators.solve_take, operators.key_gaze):
        operator()
        looks = read_curves(face, ["eyeLookUpLeft"], dots_take().times).values[:, 0]
        assert looks[[0, 3]] == pytest.approx([0, 1], abs=0.15)

    operators.remove_dots(filepath=str(tmp_path / "clean"), camera=2)
    assert painted_look(next(open_footage(tmp_path / "clean.mp4").frames(gray=True)).image) is None
    operators.forget_gaze()
    assert gaze_record.load_gaze(scene) is None
