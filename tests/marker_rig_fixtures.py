"""A small trained deformer, for the tests of the marker rig."""

from functools import cache

import numpy as np

from facewright.core.deform.marker_graph import default_markers
from facewright.core.deform.training import train_deformer
from facewright.sample_scenes.scans import sample_scans


@cache
def sample_deformer():
    scans = sample_scans()
    return train_deformer(scans, default_markers(scans, 40))


def blended_markers(deformer, count=4, seed=0):
    """Return markers between and beyond the scans, with a tracker's noise."""
    random = np.random.default_rng(seed)
    moves = deformer.example_markers - deformer.rest_markers
    mixes = random.random((count, len(moves))) ** 4
    noise = random.normal(0, 2e-4, (count, *moves.shape[1:]))
    return deformer.rest_markers + np.tensordot(mixes, moves, axes=1) + noise
