import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.markers.take import MarkerTake
from facewright.core.vision.camera import Camera
from facewright.core.vision.eyes.track import LID_NAMES, distance_ratio, eye_track, with_lids


def lids(gaps):
    positions = np.zeros((len(gaps), 2, 6, 3))
    positions[:, :, :3, 1] = np.array(gaps)[:, None, None] / 1000
    return MarkerTake.measured(LID_NAMES, positions.reshape(-1, 12, 3), 10)


def test_a_blink_is_found_and_its_gaze_bridged():
    gaze = np.zeros((8, 2, 2))
    gaze[:, :, 0] = np.arange(8)[:, None] / 20 + [0.08, -0.08]  # irises that point apart
    gaze[3:5], gaze[6, 1] = 9, 9
    seen = np.ones((8, 2), bool)
    seen[6, 1] = False
    track = eye_track(lids([10, 10, 5, 1, 2, 10, 10, 10]), gaze, seen)
    assert track.blinks == [(0.2, 0.5)]
    np.testing.assert_allclose(track.gaze[..., 0].T, [np.arange(8) / 20] * 2, atol=1e-9)
    zeroed = eye_track(track.lids, gaze, seen, ahead=2)
    np.testing.assert_allclose(zeroed.gaze[2], 0, atol=1e-9)
    with pytest.raises(FacewrightError, match="frame 3"):
        eye_track(track.lids, gaze, seen, ahead=3)
    with pytest.raises(FacewrightError, match="No iris"):
        eye_track(track.lids, gaze, ~np.ones_like(seen))


def test_tracking_again_replaces_the_lids():
    take = MarkerTake.measured(["Chin"], np.ones((2, 1, 3)), 10)
    twice = with_lids(with_lids(take, lids([1, 1])), lids([7, 7]))
    assert twice.names == ("Chin", *LID_NAMES)
    assert twice.positions[0, 1, 1] == pytest.approx(0.007)


def test_one_camera_adopts_the_distance_of_the_take_and_two_refuse_it():
    face = np.random.default_rng(0).uniform([-0.07, -0.09, 0.24], [0.07, 0.09, 0.26], (400, 3))
    camera = Camera("left", (100, 100), np.eye(3))
    take = MarkerTake.measured([f"Dot{n}" for n in range(40)], 1.3 * face[None, :40], 10)
    assert distance_ratio(take, 0, face, [camera]) == pytest.approx(1.3)
    with pytest.raises(FacewrightError, match="not on the face"):
        distance_ratio(take, 0, face, [camera, camera])
