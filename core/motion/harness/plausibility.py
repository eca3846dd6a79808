"""How much a motion looks like the recorded ones, learned from the recordings alone.

A Gaussian mixture models each frame's pose, speed and acceleration together. It never sees a
blend or a model's output, so it cannot favor one. Motion can be too smooth as well as too rough.
"""

import warnings
from collections.abc import Callable

import numpy as np

from ...arrays import Floats
from ...errors import FacewrightError
from .scenarios import Recordings

_POSE_AXES, _CLUSTERS = 8, 8
_FEWEST_FRAMES, _MOST_FRAMES, _FRAMES_PER_CLUSTER = 10, 10_000, 250


def learn_plausibility(recordings: Recordings) -> Callable[[Floats], Floats]:
    """Return a function from motions (N, F, D) to scores (N,), from 0 to 100."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    total = sum(max(len(poses) - 2, 0) for poses in recordings.poses)
    if total < _FEWEST_FRAMES:
        raise FacewrightError("There are too few frames to judge transitions by. Add more clips.")
    stride = -(-total // _MOST_FRAMES)
    real = np.concatenate([_triples(each)[::stride] for each in recordings.poses if len(each) > 2])
    center = real[..., 1].mean(axis=0, dtype=float)
    axes = np.linalg.svd(real[..., 1] - center, full_matrices=False)[2][:_POSE_AXES]
    floor = 0.01 * float(np.linalg.norm(real[..., 2] - real[..., 1], axis=-1).mean()) + 1e-9

    def describe(triples: Floats) -> Floats:
        before, now, after = np.moveaxis(triples, -1, 0)
        along = (now - center) @ axes.T
        rest = (now - center - along @ axes, (after - before) / 2, after - 2 * now + before)
        sizes = np.stack([np.linalg.norm(each, axis=-1) for each in rest], axis=-1)
        return np.concatenate([along, np.log(sizes + floor)], axis=-1)

    features = describe(real)
    spread = features.std(axis=0) + 1e-6
    clusters = int(np.clip(len(real) // _FRAMES_PER_CLUSTER, 1, _CLUSTERS))
    mixture = GaussianMixture(
        clusters, reg_covar=0.02, max_iter=30, init_params="k-means++", random_state=0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a rough fit ranks as well
        mixture.fit(features / spread)
    ranked = np.sort(mixture.score_samples(features / spread))

    def score(motions: Floats) -> Floats:
        rows = describe(_triples(motions)).reshape(-1, len(spread))
        ranks = np.searchsorted(ranked, mixture.score_samples(rows / spread))
        return np.asarray(100 * ranks.reshape(len(motions), -1).mean(axis=1) / len(ranked))

    return score


def _triples(poses: Floats) -> Floats:
    return np.lib.stride_tricks.sliding_window_view(poses, 3, axis=-2)
