import numpy as np
import pytest

from facewright.core.motion.network import Network
from facewright.core.motion.network_training import fit_network_steps
from facewright.core.progress import finish


def folded(random, wild=0.0):
    features = np.column_stack([random.normal(500, 100, 2000), np.ones(2000)])
    answers = np.abs(features[:, :1] - 500) / 100
    return features, answers + wild * (random.random(answers.shape) < 0.1)


def test_it_learns_from_unscaled_and_constant_features_and_survives_storage():
    network = finish(fit_network_steps(folded, (16, 8), 30, learning_rate=0.01, members=2))
    features, answers = folded(np.random.default_rng(9))
    assert np.abs(network(features) - answers).mean() < 0.03
    assert np.array_equal(Network.from_arrays(network.to_arrays())(features), network(features))


def test_outliers_barely_move_a_robust_fit():
    features, answers = folded(np.random.default_rng(9))
    errors = []
    for outlier in (None, 0.5):
        steps = fit_network_steps(
            lambda random: folded(random, 10), (16,), 40, learning_rate=0.01, outlier=outlier
        )
        errors.append(np.abs(finish(steps)(features) - answers).mean())
    assert errors[1] < 0.3 * errors[0]


def test_layers_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        Network.from_arrays({"weights_0": np.ones((2, 3)), "biases_0": np.ones(4)})
