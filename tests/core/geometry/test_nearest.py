import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.geometry.closest import closest_point
from facewright.core.geometry.nearest import NearestSurface


@pytest.mark.parametrize("count", [1, 4, 5, 300])
def test_agrees_with_a_search_of_every_triangle(count):
    random = np.random.default_rng(count)
    sizes = 10 ** random.uniform(-2, 0.5, (count, 1, 1))
    corners = random.normal(size=(count, 1, 3)) + sizes * random.normal(size=(count, 3, 3))
    corners[1::7, 2] = corners[1::7, 1]
    corners[2::7, 2] = corners[2::7, :2].mean(axis=1)
    positions, triangles = corners.reshape(-1, 3), np.arange(count * 3).reshape(-1, 3)
    points = random.normal(size=(60, 3)) * 10 ** random.uniform(-1, 1, (60, 1))
    found, distances = NearestSurface(positions, triangles).query(points)
    expected = [closest_point(positions, triangles, p).sample(positions)[0] for p in points]
    assert distances == pytest.approx(np.linalg.norm(expected - points, axis=1), abs=1e-9)
    assert distances == pytest.approx(np.linalg.norm(found.sample(positions) - points, axis=1))


def test_many_queries_of_a_point_cloud():
    random = np.random.default_rng(0)
    cloud, points = random.normal(size=(200, 3)), random.normal(size=(20_000, 3))
    found, _ = NearestSurface(cloud, np.repeat(np.arange(200)[:, None], 3, axis=1)).query(points)
    expected = np.linalg.norm(points[:, None] - cloud, axis=2).argmin(axis=1)
    assert (found.triangles[:, 0] == expected).all()


def test_refuses_a_mesh_without_faces():
    with pytest.raises(FacewrightError, match="no faces"):
        NearestSurface(np.zeros((3, 3)), np.zeros((0, 3), int))
