import numpy as np
import pytest
from scipy.spatial.distance import cdist

from facewright.core.vision.dots.detection import detect_dots
from facewright.tests.dot_fixtures import draw_dots


def scattered(spacing):
    grid = np.mgrid[1:6, 1:6].reshape(2, -1).T
    return spacing * (grid + np.random.default_rng(0).uniform(-0.15, 0.15, grid.shape))


@pytest.mark.parametrize("dark", [True, False])
@pytest.mark.parametrize("radius", [2.5, 7])
def test_dots_of_any_size_and_shade_are_found_to_a_tenth_of_a_pixel(radius, dark):
    truth = scattered(10 * radius)
    centers, radii = detect_dots(draw_dots((int(60 * radius),) * 2, truth, radius, dark))
    assert len(centers) == len(truth)
    assert cdist(truth, centers).min(axis=1).mean() < 0.1
    assert np.median(radii) == pytest.approx(radius, rel=0.15)


def test_a_shadow_and_a_crease_are_no_dots_and_pull_none():
    truth = np.array([(x, 40.3 + 45 * y) for x in (40.2, 100.4, 160.6) for y in range(4)])
    picture = draw_dots((240, 220), truth, 4).astype(float)
    picture[:, 106:] *= 0.55
    picture[:, 200:203] *= 0.3
    centers, _ = detect_dots(picture.astype(np.uint8))
    assert len(centers) == len(truth)
    assert cdist(truth, centers).min(axis=1).max() < 0.3


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (64, 64)])
def test_a_blank_picture_has_no_dots(shape):
    centers, radii = detect_dots(np.full(shape, 128, np.uint8))
    assert centers.shape == (0, 2)
    assert radii.shape == (0,)
