from dataclasses import replace

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.vision.witness import calibrate_witness
from facewright.tests.prop_fixtures import CAMERAS, MARKS, aimed

LEFT = CAMERAS[0]
RAISED = np.vstack([MARKS, [[0.6, 0.4, 0.5], [2.0, 1.1, 0.6], [1.2, 0.2, 0.3], [0.2, 1.4, 0.7]]])


def fit(camera, points, pixels=None, **options):
    pixels = camera.project(points) if pixels is None else pixels
    return calibrate_witness(camera.name, camera.size, points, pixels, **options)


@pytest.mark.parametrize("seed", range(6))
def test_six_points_in_a_plane_give_the_camera(seed):
    random = np.random.default_rng(seed)
    angle, distance = random.uniform(0, 6.3), random.uniform(3, 14)
    place = [1.3, 0.7, 0] + distance * np.array([np.cos(angle), np.sin(angle), 0.5])
    camera = aimed("any", place, 450 * distance, (1920, 1080))
    found = fit(camera, MARKS)
    assert found.camera.focal == pytest.approx(camera.focal, rel=1e-4)
    assert found.camera.center == pytest.approx(camera.center, abs=1e-3)


def test_surveyed_coordinates_far_from_their_origin():
    shift = np.array([5e5, 4e6, 90])
    found = fit(LEFT, MARKS + shift, LEFT.project(MARKS))
    assert found.camera.center - shift == pytest.approx(LEFT.center, abs=1e-3)


def test_distortion_is_fitted_only_where_it_shows():
    bent = replace(LEFT, distortion=[-0.2, 0, 0, 0, 0])
    assert fit(bent, RAISED).camera.distortion[0] == pytest.approx(-0.2, abs=1e-3)
    noisy = np.random.default_rng(0).normal(LEFT.project(RAISED), 0.5)
    assert not fit(LEFT, RAISED, noisy).camera.distortion.any()


def test_a_wrong_click_is_named_and_left_out_if_there_are_points_to_spare():
    pixels = LEFT.project(RAISED)
    pixels[2] += (30, -25)
    found = fit(LEFT, RAISED, pixels)
    assert "'point 3' is 39 pixels off" in found.warnings[0]
    assert found.camera.center == pytest.approx(LEFT.center, abs=1e-3)
    with pytest.raises(FacewrightError, match="'point 3' is 39 pixels off"):
        fit(LEFT, MARKS, pixels[:6])


def test_a_plane_seen_squarely_needs_its_focal_length():
    above = aimed("above", (1.3, 0.7, 4))
    with pytest.raises(FacewrightError, match="do not show the focal length"):
        fit(above, MARKS)
    assert fit(above, MARKS, focal=600).camera.center == pytest.approx(above.center, abs=1e-3)


def test_mirrored_points_are_noticed():
    with pytest.raises(FacewrightError, match="mirror image"):
        fit(LEFT, RAISED * [1, -1, 1], LEFT.project(RAISED))
    assert "below its points" in fit(LEFT, MARKS * [1, -1, 1], LEFT.project(MARKS)).warnings[0]


@pytest.mark.parametrize(
    ("points", "pixels", "message"),
    [
        (MARKS[:5], LEFT.project(MARKS[:5]), "needs 6"),
        (np.outer(range(6), [0.4, 0, 0]), LEFT.project(MARKS), "one line"),
        (MARKS, np.full((6, 2), 9.0), "one line"),
        (MARKS, LEFT.project(MARKS) * 3, "outside"),
        (MARKS, LEFT.project(MARKS)[[3, 0, 5, 1, 2, 4]], "Check"),
    ],
)
def test_bad_points_are_refused(points, pixels, message):
    with pytest.raises(FacewrightError, match=message):
        fit(LEFT, points, pixels)
