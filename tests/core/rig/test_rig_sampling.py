import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from facewright.core.geometry.mesh import Mesh
from facewright.core.rig.face_rig import Control, FaceRig
from facewright.core.rig.rig_sampling import Shapes, measure_match, sample_shapes

CONTROLS = (Control("jaw", -0.2, 1), Control("smile"), Control("brow", -1, 1))
POINTS = np.array([[0, -0.1, -0.05], [0.03, -0.09, -0.02], [0, -0.1, 0.06]])  # chin, lip, brow


def hinged(values, size=1.0):
    """A smile under a jaw that turns, and a brow that stops short of its limit."""
    jaw, smile, brow = values
    moved = POINTS + np.array([[0, 0, 0], [0, 0.01 * smile, 0], [0, 0, 0.01 * min(brow, 0.3)]])
    weights = np.array([[1], [0.5], [0]])
    turned = Rotation.from_rotvec([0.5 * jaw, 0, 0]).apply(moved)
    return size * (weights * turned + (1 - weights) * moved)


def learn(pose, **options):
    neutral, (names, rules, deltas) = sample_shapes(pose, CONTROLS, Shapes([], [], []), **options)
    mesh = Mesh(neutral, np.array([3]), np.arange(3))
    return FaceRig(mesh, tuple(names), np.stack(deltas), CONTROLS, tuple(rules))


@pytest.mark.parametrize("size", [1, 100])
def test_arcs_corners_and_pairs_are_learned_at_any_size(size):
    rig = learn(lambda values: hinged(values, size))
    for values in np.random.default_rng(3).uniform(*rig.limits, (200, 3)):
        assert np.abs(rig.pose(values) - hinged(values, size)).max() < 1e-4 * size
    assert len(rig.rules) < 45


def test_controls_that_move_different_vertices_are_never_tried_together():
    tried = []
    learn(lambda values: tried.append(values != 0) or hinged(values))
    assert any(jaw and smile for jaw, smile, _ in tried)
    assert not any(brow and (jaw or smile) for jaw, smile, brow in tried)


def test_the_match_shows_what_is_missing():
    assert measure_match(learn(hinged), hinged, [0]).worst < 1e-4
    assert measure_match(learn(hinged, combinations=False), hinged, [0]).worst > 1e-3
