import numpy as np
import pytest

from facewright.core.motion.transitions.blends import Ends
from facewright.core.motion.transitions.model import transitions
from facewright.formats.transition_file import read_transition_model, write_transition_model

# Spelled out, so that it stays a file of version 1 whatever today's writer does.
FIRST_VERSION = {
    "facewright_transitions": 1,
    "names": ["smile", "jawOpen"],
    "units": [1.0, 2.0],
    "seconds": 30.0,
    "gain": 0.4,
    "mean": [0.4, 0.2],
    "spread": [0.2, 0.3],
    "pace": [0.05, 0.07],
    "kinship": [[1.0, 0.3], [0.3, 1.0]],
    "poses": [[0.4, 0.2]],
    "reach": 1.0,
    "fastest": 10.0,
    "longest": 1.2,
    "weights_0": 0.2 * np.sin(np.arange(40 * 8) ** 2).reshape(40, 8),
    "biases_0": np.full(8, 2.0),
    "weights_1": 0.1 * np.cos(np.arange(8 * 6) ** 2).reshape(8, 6),
    "biases_1": np.zeros(6),
}
# What the last release that wrote version 1 plays from it, toward a moving and a bare target.
PLAYED = [[[0.29541, 0.420004], [0.535761, 0.325644]], [[0.300667, 0.423531], [0.575076, 0.341283]]]


def test_a_file_of_version_1_plays_as_in_its_release_and_when_saved_again(tmp_path):
    np.savez(tmp_path / "old.npz", **FIRST_VERSION)
    write_transition_model(tmp_path / "new.npz", read_transition_model(tmp_path / "old.npz"))
    lead = np.array([[[0.2, 0.5], [0.22, 0.47], [0.25, 0.45]]] * 2)
    tail = np.array([[[0.6, 0.3], [0.62, 0.31], [0.63, 0.33]], [[0.6, 0.3]] * 3])
    ends, limits = Ends.between(lead, tail, 0.5), np.array([[0.0, 0.0], [1.0, 1.0]])
    for name in ("old.npz", "new.npz"):
        model = read_transition_model(tmp_path / name)
        made = transitions(model, model.names, ends, np.array([0.3, 0.7]), limits)
        assert made.paths == pytest.approx(np.array(PLAYED), abs=1e-5)
