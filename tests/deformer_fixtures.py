"""Simulated scans of the sample head, shared by the deformer's tests."""

from functools import cache

import numpy as np

from facewright.benchmarks.simulated_actor import Actor, made_up_controls
from facewright.core.deform.scan_set import ScanSet
from facewright.core.deform.training import train_deformer
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.marker_set import sample_marker_places

EXACT = 1e-5  # meters


@cache
def actor():
    return Actor(sample_rig())


@cache
def markers():
    return sample_marker_places()[1]


def posed(*poses):
    """Return the actor (N, V, 3) in poses that each map controls to values."""
    names = actor().rig.control_names
    assert all(set(pose) <= set(names) for pose in poses)
    return actor().pose(np.array([[pose.get(name, 0.0) for name in names] for pose in poses]))


def scan_set(positions, neutral=None):
    names = tuple(f"scan{index}" for index in range(len(positions)))
    return ScanSet(neutral or actor().neutral, names, np.asarray(positions, np.float32))


def performance(poses, seed):
    return actor().pose(made_up_controls(actor().rig, 12 * poses, seed)[::12])


@cache
def trained():
    return train_deformer(scan_set(performance(40, seed=1)), markers())


def misses(deformer, meshes, *arguments, **options):
    """Return how far (N, V) the deformer, given the meshes' markers, is from the meshes."""
    made = deformer.deform(deformer.markers.sample(meshes), *arguments, **options)
    return np.linalg.norm(made - meshes, axis=2)
