"""Fitting each region's radial basis function to the scans."""

import numpy as np

from ..arrays import Floats, Ints
from .rbf import PoseSpace, dense_metric, kernel

# Trend and nugget. The first is used unless the scans speak for another.
_KERNELS = ((3.0, 0.0), (0.5, 0.0), (15.0, 0.0), (3.0, 1.0), (15.0, 3.0), (0.5, 3.0))
_EVIDENCE = 0.9


def fit_pose_space(
    poses: Floats,
    columns: Ints,
    scales: Floats,
    shared: Floats,
    grams: Floats,
    twins: Ints,
    normalize: bool,
) -> PoseSpace:
    """Return the pose space through the inputs (E + 1, G) of the neutral and the scans.

    `grams` (R, E + 1, E + 1) are the inner products of each region's corrections, by which it
    chooses its kernel. A pose whose entry in `twins` is an earlier pose gets no weight.
    """
    distinct = np.unique(twins)
    metric, kept = dense_metric(columns, scales, shared), poses[distinct]
    distances = np.sqrt(np.stack([metric @ np.square(kept - pose).T for pose in kept], axis=1))
    grams = grams[:, distinct][:, :, distinct]
    count, regions = len(distinct), len(columns)
    least = np.full(regions, np.inf)
    inverses, chosen = np.zeros((regions, count + 1, count + 1)), np.zeros((regions, 2))
    system = np.ones_like(inverses)
    system[:, -1, -1] = 0
    for index, pair in enumerate(np.array(_KERNELS if count > 5 else _KERNELS[:1])):
        system[:, :-1, :-1] = kernel(distances, *pair)
        inverse = np.linalg.inv(system)
        error = _held_out_error(inverse[:, :-1, :-1], grams) * (1 if index else _EVIDENCE)
        better = error < least
        least[better], inverses[better], chosen[better] = error[better], inverse[better], pair

    solvers, offsets = np.zeros((regions, len(poses), len(poses))), np.zeros((regions, len(poses)))
    solvers[:, distinct[:, None], distinct] = inverses[:, :-1, :-1]
    offsets[:, distinct] = inverses[:, :-1, -1]
    trends, nuggets = chosen.T.copy()
    return PoseSpace(poses, columns, scales, shared, trends, nuggets, solvers, offsets, normalize)


def _held_out_error(solvers: Floats, grams: Floats) -> Floats:
    """Return each region's summed leave-one-out error (R,), by Rippa's closed form."""
    squares = ((solvers @ grams) * solvers).sum(axis=2)
    pivots = np.maximum(np.abs(np.diagonal(solvers, axis1=1, axis2=2)), 1e-30)
    errors: Floats = (np.sqrt(np.maximum(squares, 0)) / pivots)[:, 1:].sum(axis=1)
    return errors
