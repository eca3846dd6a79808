import numpy as np

from facewright.core.deform.skinning import INFLUENCES, fit_skinning, pull_weights
from facewright.tests.marker_rig_fixtures import sample_deformer


def test_weights_suit_an_engine_and_follow_the_scans():
    deformer = sample_deformer()
    skinning = fit_skinning(deformer)
    weights = skinning.weights
    assert weights.min() >= 0
    assert weights.sum(axis=1).max() <= 1
    assert (weights > 0).sum(axis=1).max() < INFLUENCES
    for members in deformer.parts.members:
        assert not np.ptp(weights[members], axis=0).any()
    deltas = deformer.scans.deltas
    misses = deltas - weights @ (deformer.example_markers - deformer.rest_markers)
    assert np.isclose(np.linalg.norm(misses, axis=2).max(), skinning.worst_error, rtol=1e-3)
    assert np.linalg.norm(misses) < 0.4 * np.linalg.norm(deltas)


def test_a_pull_moves_its_own_marker_and_no_other():
    deformer = sample_deformer()
    falloffs, solver = pull_weights(deformer)
    reached = deformer.markers.sample(falloffs @ solver)
    assert np.allclose(reached, np.eye(len(reached)), atol=1e-5)
