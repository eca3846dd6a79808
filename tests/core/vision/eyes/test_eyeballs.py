import numpy as np

from facewright.core.progress import finish
from facewright.core.vision.eyes.eyeballs import (
    Eyeballs,
    Rays,
    angles,
    directions,
    fit_eyeballs,
    fit_gaze,
    onto_sphere,
    sized_eyeballs,
)

TRUE = Eyeballs(np.array([[0.032, 0.001, -0.01], [-0.031, 0.002, -0.011]]), 0.0115, 0.0061)
CAMERAS = np.array([[0.06, -0.05, 0.24], [-0.06, -0.05, 0.24]])


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def rims(gaze, random, balls=TRUE, cameras=CAMERAS):
    """Return the sides of both rims, as lids leave them, among as many stray edges."""
    frame, turns = [], np.r_[np.linspace(-0.7, 0.7, 12), np.pi + np.linspace(-0.7, 0.7, 12)]
    for center, way in zip(balls.centers, directions(gaze), strict=True):
        left = unit(np.cross([0, 1, 0], way))
        spokes = np.outer(np.cos(turns), left) + np.outer(np.sin(turns), np.cross(way, left))
        points = center + balls.iris_depth * way + balls.iris_radius * spokes
        points = np.vstack([points, points + random.normal(0, 0.004, points.shape)])
        tangents = np.vstack([np.cross(way, spokes), random.normal(size=spokes.shape)])
        ways = unit(points + random.normal(0, 3e-5, points.shape) - cameras[:, None])
        brighter = unit(np.cross(ways, tangents)).reshape(-1, 3)
        origins = np.repeat(cameras, len(points), axis=0)
        frame.append(
            Rays(origins, ways.reshape(-1, 3), brighter, np.ones(len(origins)), np.zeros(0))
        )
    return frame


def test_gaze_is_recovered_among_stray_edges():
    gaze = np.radians([[24.0, -13], [29, -13]])
    found, support = fit_gaze(TRUE, rims(gaze, np.random.default_rng(0)))
    assert np.degrees(np.abs(found - gaze)).max() < 0.5
    assert support.min() > 35


def test_eyeballs_are_recovered_from_a_rough_start():
    random = np.random.default_rng(1)
    looks = np.radians(random.uniform([-30, -20], [30, 20], (16, 2)))
    frames = [rims(np.array([look, look]), random) for look in looks]
    found = finish(fit_eyeballs(Eyeballs(TRUE.centers + np.array([0.001, -0.0015, 0.001])), frames))
    assert np.abs(found.centers - TRUE.centers).max() < 0.0003
    assert abs(found.iris_radius - TRUE.iris_radius) < 0.00005


def test_one_camera_finds_the_size_of_a_large_iris():
    large = Eyeballs(TRUE.centers - np.array([0, 0, 0.003]), 0.0137, 0.0074)
    frames = [rims(np.zeros((2, 2)), np.random.default_rng(2), large, CAMERAS[:1])]
    assert abs(sized_eyeballs(Eyeballs(TRUE.centers), frames).iris_radius - 0.0074) < 0.0002


def test_angles_undo_directions_and_rays_land_on_the_near_side():
    gaze = np.array([0.4, -0.3])
    np.testing.assert_allclose(angles(3 * directions(gaze)), gaze)
    origins = np.array([[0, 0, 5.0], [0, 2, 5]])
    hits = onto_sphere(origins, np.array([0, 0, -1.0]), np.zeros(3), 1)
    np.testing.assert_allclose(hits, [[0, 0, 1], [0, 2, 0]])
