import numpy as np
import pytest

from facewright.core.deform.pose_correctives import fit_pose_space, input_scales
from facewright.core.errors import FacewrightError


def fit(poses, normalize=True):
    poses = np.array(poses, float)
    blocks = np.arange(poses.shape[1])
    scales = input_scales(poses, blocks, np.full(len(blocks), 0.1))
    return fit_pose_space([f"e{n}" for n in range(len(poses))], poses, scales, blocks, normalize)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("reach", [0, 0.3, 1, 4])
def test_exact_at_examples_and_zero_at_rest(normalize, reach):
    random = np.random.default_rng(0)
    poses = random.uniform(-1, 1, (60, 40)) * (random.random((60, 40)) < 0.3)
    weights = fit(poses, normalize).weights(np.vstack([poses, np.zeros(40)]), reach)
    np.testing.assert_allclose(weights, np.eye(61, 60), atol=1e-9)


def test_one_slider_blends_in_straight_lines():
    weights = fit([[0.5], [1.0]]).weights(np.array([[0.25], [0.75], [-0.3]]))
    np.testing.assert_allclose(weights, [[0.5, 0], [0.5, 0.5], [0, 0]], atol=1e-9)


def test_examples_on_other_inputs_do_not_weaken_each_other():
    np.testing.assert_allclose(fit(np.eye(2)).weights(np.ones((1, 2))), [[1, 1]])


def test_normalized_weights_share_at_most_one():
    random = np.random.default_rng(1)
    weights = fit(random.random((20, 5))).weights(random.uniform(-1, 2, (500, 5)), 4)
    assert weights.min() >= 0 and weights.sum(axis=1).max() <= 1 + 1e-9


def test_an_inputs_unit_does_not_matter():
    poses, probe = np.array([[1, 0.5], [0.2, 1]]), np.array([[0.6, 0.6]])
    unit = np.array([1, 100])
    np.testing.assert_allclose(fit(poses).weights(probe), fit(poses * unit).weights(probe * unit))


def test_repeated_poses_are_named():
    with pytest.raises(FacewrightError, match="'e1' from 'e0'"):
        fit([[1, 0], [1, 0]])
