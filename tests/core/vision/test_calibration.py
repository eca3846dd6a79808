from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.calibration_boards import (
    arc_of_cameras,
    board_poses,
    photograph,
    printed,
)
from facewright.core.errors import FacewrightError
from facewright.core.progress import finish
from facewright.core.vision.boards import Board
from facewright.core.vision.boards_finding import BoardFinder
from facewright.core.vision.calibration import DISAGREES, POOR_FIT, Sightings, calibrate_steps
from facewright.core.vision.calibration_check import check_size

BOARD = Board(7, 7, 0.025)
CAMERAS = arc_of_cameras(3, (640, 480))
POSES = list(board_poses(14))


def corners(cameras=CAMERAS[:2], poses=POSES, board=BOARD, noise=0.1):
    exact = np.array([[c.project(board.corners @ r.T + t) for r, t in poses] for c in cameras])
    return exact + np.random.default_rng(0).normal(0, noise, exact.shape)


def calibrate(pixels):
    count, labels = len(pixels), tuple(map(str, range(pixels.shape[1])))
    sightings = Sightings(
        BOARD, tuple("abc"[:count]), ((640, 480),) * count, (labels,) * count, pixels
    )
    return finish(calibrate_steps(sightings))


def test_a_chain_of_cameras_is_recovered_whatever_the_corner_order():
    pixels = corners(CAMERAS[::2] + CAMERAS[1:2], list(board_poses(20, facing=0.3)))
    random = np.random.default_rng(1)
    for view in pixels.reshape(-1, 49, 2):
        view[:] = view[BOARD.orders[random.integers(4)]]
    pixels[0, 10:] = pixels[1, :10] = np.nan  # the outer two never see the board together
    found = calibrate(pixels)
    assert found.used.sum() == 40
    assert found.rms_pixels == pytest.approx(0.1 * np.sqrt(2), rel=0.1)
    for camera, truth in zip(found.cameras, CAMERAS[::2] + CAMERAS[1:2], strict=True):
        assert camera.center == pytest.approx(truth.center, abs=0.002)
        assert camera.focal == pytest.approx(truth.focal, rel=0.005)


def test_bad_views_are_dropped_and_no_others():
    pixels, random = corners(), np.random.default_rng(2)
    pixels[1, [2, 5]] = pixels[1, [5, 2]]
    pixels[0, 7] += random.normal(0, 1.5, (49, 2))
    pixels[1, 9] = random.permutation(pixels[1, 9])
    pixels[1, 11] += [0, 2]  # the board moved between the exposures
    found = calibrate(pixels)
    expected = {"2": DISAGREES, "5": DISAGREES, "7": POOR_FIT, "9": POOR_FIT, "11": DISAGREES}
    assert {each.view: each.reason for each in found.dropped} == expected
    assert found.baseline == pytest.approx(np.linalg.norm(CAMERAS[1].center), rel=0.003)


def test_a_wide_lens_gets_the_rational_model():
    matrix = np.array([[280, 0, 320], [0, 280, 240], [0, 0, 1]])
    lens = [0.3, 0.02, 0, 0, 0, 0.9, 0.08, 0]
    wide = replace(CAMERAS[0], matrix=matrix, distortion=lens, translation=[0, 0, -0.27])
    found = calibrate(corners([wide], noise=0.02))
    assert len(found.cameras[0].distortion) == 8
    assert found.rms_pixels < 0.03


@pytest.mark.parametrize(
    ("pixels", "message"),
    [
        (np.array([corners()[0], np.roll(corners()[1], 1, axis=0)]), "same moments"),
        (corners()[[0, 0]], "same pictures"),
        (corners(poses=POSES[:1] * 8), "do not determine"),
        (corners(poses=POSES[:2]), "at least 3"),
    ],
)
def test_views_that_cannot_calibrate_are_refused(pixels, message):
    with pytest.raises(FacewrightError, match=message):
        calibrate(pixels)


def test_a_camera_that_slipped_is_warned_of():
    pixels = corners()
    slipped = CAMERAS[1].moved(np.eye(3), np.array([0.001, 0.001, 0]))
    pixels[1, 7:] = corners([slipped])[0, 7:]
    assert "out of step or loose" in calibrate(pixels).warnings[-1]


@pytest.mark.parametrize(
    ("dictionary", "legacy", "told"), [("5X5_100", False, (8, 6)), ("4X4_50", True, (6, 8))]
)
def test_a_charuco_board_is_found_however_it_is_printed(dictionary, legacy, told):
    board = Board(8, 6, 0.05, charuco=True)  # too large for the picture
    picture = photograph(CAMERAS[0], board, printed(board, dictionary, legacy), POSES[0])
    found = BoardFinder(Board(*told, 0.05, charuco=True)).find(picture)
    truth = corners(CAMERAS[:1], POSES[:1], board, noise=0)[0, 0]
    if told != (8, 6):
        truth = np.rot90(truth.reshape(5, 7, 2)).reshape(-1, 2)
    assert 0.5 < np.isfinite(found).mean() < 1
    assert np.nanmax(np.abs(found - truth)) < 0.2


def test_a_known_length_shows_a_misprinted_board():
    ends = np.array([each.project([[-0.05, 0, 0.4], [0.05, 0, 0.4]]) for each in CAMERAS])
    assert check_size(CAMERAS, ends, 0.1).warnings == ()
    larger = [replace(each, translation=1.04 * each.translation) for each in CAMERAS]
    assert "104.00 mm" in check_size(larger, ends, 0.1).warnings[0]
    ends[1] = ends[1, ::-1]
    assert "disagree" in check_size(CAMERAS, ends, 0.1).warnings[0]
