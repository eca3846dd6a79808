import bpy
import numpy as np
import pytest

from facewright.facial_addon.scene import storage
from facewright.facial_addon.scene.footage_record import tracked_footage
from facewright.tests.markerless_fixtures import SHOOT, errors_mm, registered


def test_skin_is_tracked_through_a_track_of_the_clip_editor(operators):
    scene = bpy.context.scene
    assert not operators.track_markerless.poll()
    options = scene.facewright_markerless
    options.left, options.right = map(str, SHOOT.films())
    options.cameras = str(SHOOT.camera_file())
    camera = SHOOT.cameras[1]
    x, y = camera.project(registered().neutral.tracker.model.rest[9]) + np.array([7, 3])
    track = bpy.data.movieclips.load(options.right).tracking.tracks.new(name="Skin010", frame=3)
    track.markers[0].co = (x + 0.5) / 480, 1 - (y + 0.5) / 640

    operators.track_markerless()
    take = storage.load_takes(scene)[0]
    assert errors_mm(take.positions).mean() < 0.7
    assert camera.project(take.positions[2, 9]) == pytest.approx((x, y), abs=0.3)
    assert tracked_footage(scene).sources == (options.left, options.right)
