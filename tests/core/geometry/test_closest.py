import numpy as np

from facewright.core.geometry.closest import closest_point
from facewright.core.geometry.sampling import sample_evenly


def test_no_sample_of_the_surface_is_closer():
    random = np.random.default_rng(0)
    positions, triangles = random.normal(size=(9, 3)), np.arange(9).reshape(3, 3)
    samples = sample_evenly(positions, triangles, 20_000).sample(positions)
    for target in random.normal(size=(30, 3)):
        found = np.linalg.norm(
            closest_point(positions, triangles, target).sample(positions) - target
        )
        assert 0 <= np.linalg.norm(samples - target, axis=1).min() - found < 0.05
