import numpy as np
import pytest

from facewright.core.deform.residual import Compressor
from facewright.core.deform.residual_markers import bridged


def compressed(offsets, tolerance, most):
    compressor = Compressor(offsets.shape[1], tolerance, most)
    compressor.add(offsets)
    layer = compressor.finish()
    return layer, np.linalg.norm(layer.offsets() - offsets, axis=2).max()


def test_a_long_take_needs_no_more_shapes_than_it_has_directions():
    random = np.random.default_rng(0)
    weights = random.normal(size=(3000, 12)) * (np.arange(3000)[:, None] > 200 * np.arange(12))
    offsets = np.tensordot(weights, random.normal(0, 1e-3, (12, 100, 3)), axes=1)
    layer, error = compressed(offsets, 1e-5, 50)
    assert len(layer.shapes) == 12 and error < 1e-5
    unit = layer.within_unit_range()
    assert unit.weights.min() >= 0 and unit.weights.max() <= 1
    np.testing.assert_allclose(unit.offsets(), offsets, atol=1e-6)


@pytest.mark.parametrize("most", [10, 400])
def test_noise_is_bounded_and_its_error_is_told(most):
    offsets = np.random.default_rng(1).normal(0, 1e-4, (600, 100, 3))
    layer, error = compressed(offsets, 1e-5, most)
    assert len(layer.shapes) <= most and error <= layer.error + 1e-9
    assert (layer.error <= 1e-5) == (most == 400)


def test_nothing_needs_no_shapes():
    layer, error = compressed(np.zeros((5, 4, 3)), 1e-5, 10)
    assert not len(layer.within_unit_range().shapes) and error == 0


def test_gaps_are_bridged():
    offsets = np.full((3, 2, 3), np.nan)
    offsets[[0, 2], 0] = [[0], [2]]
    np.testing.assert_array_equal(bridged(offsets)[1], [[1, 1, 1], [0, 0, 0]])
