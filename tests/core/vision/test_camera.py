from dataclasses import replace

import cv2
import numpy as np
import pytest

from facewright.benchmarks.calibration_boards import arc_of_cameras
from facewright.core.vision.triangulation import epipolar_distances, triangulate

CAMERAS = arc_of_cameras(3, (640, 480))
WIDE = replace(CAMERAS[1], distortion=[0.3, 0.02, 0.01, -0.02, 0.01, 0.65, 0.08, 0.01])
POINTS = np.random.default_rng(0).uniform([-0.1, -0.1, 0.3], [0.1, 0.1, 0.5], (40, 3))


def test_projection_and_its_derivative_are_opencvs():
    expected, slopes = cv2.projectPoints(
        POINTS, cv2.Rodrigues(WIDE.rotation)[0], WIDE.translation, WIDE.matrix, WIDE.distortion
    )
    pixels, jacobian = WIDE.project_with_jacobian(POINTS)
    assert pixels == pytest.approx(expected[:, 0])
    assert jacobian == pytest.approx(slopes[:, 3:6].reshape(-1, 2, 3) @ WIDE.rotation)


def test_rays_and_undistortion_undo_the_projection():
    pixels, toward = WIDE.project(POINTS), POINTS - WIDE.center
    assert WIDE.rays(pixels) == pytest.approx(toward / np.linalg.norm(toward, axis=1)[:, None])
    assert WIDE.undistort(pixels) == pytest.approx(replace(WIDE, distortion=[]).project(POINTS))
    assert WIDE.resized((320, 240)).project(POINTS) == pytest.approx((pixels + 0.5) / 2 - 0.5)


def test_nothing_is_seen_behind_the_camera_or_past_the_fold_of_its_lens():
    barrel = replace(CAMERAS[0], distortion=[-0.5, 0, 0, 0])
    assert barrel.sees(np.array([[0, 0, 1], [0, 0, -1], [1.4, 0, 1]])).tolist() == [1, 0, 0]
    assert np.isnan(barrel.rays(np.array([900.0, 240]))).all()


def test_triangulation_uses_the_cameras_that_see_each_point():
    pixels = np.array([camera.project(POINTS) for camera in CAMERAS])
    pixels[0, :10] = pixels[1, :3] = np.nan
    points, errors = triangulate(CAMERAS, pixels.reshape(3, 4, 10, 2))
    assert np.isnan(points[0, :3]).all() and np.isnan(errors[0, :3]).all()
    assert points.reshape(-1, 3)[3:] == pytest.approx(POINTS[3:])
    assert np.isnan(triangulate(CAMERAS[2:] * 2, pixels[[2, 2]])[0]).all()


def test_a_triangulated_point_has_the_least_error():
    noise = np.random.default_rng(1).normal(0, 1, (3, 40, 2))
    pixels = np.array([camera.project(POINTS) for camera in CAMERAS]) + noise
    points, errors = triangulate(CAMERAS, pixels)
    for nudge in np.vstack([np.eye(3), -np.eye(3)]) * 1e-5:
        misses = [camera.project(points + nudge) for camera in CAMERAS] - pixels
        assert (np.sqrt((misses**2).sum(axis=2).mean(axis=0)) > errors).all()


def test_epipolar_distance_is_in_pixels():
    left = replace(CAMERAS[0], distortion=[])
    right = replace(left, translation=[-0.1, 0, 0])
    distances = epipolar_distances(left, right, np.array([[9.0, 50]]), np.array([[1, 50], [5, 53]]))
    assert distances == pytest.approx(np.array([[0, 3]]))
