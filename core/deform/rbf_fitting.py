"""Fitting each region's radial basis function to the scans."""

import numpy as np

from ..arrays import Floats, Ints
from .rbf import PoseSpace, dense_metric, kernel

# Trend and nugget. The first is used unless the scans speak clearly for another.
# A stronger trend predicts a little better, but float32 playback could no longer follow it.
_KERNELS = np.array([(100, 0), (25, 0), (4, 0), (100, 1), (30, 3), (1, 3)], float)
# Dropping negative weights undoes a trend, and the canceling of float32 rounding in playback.
_NORMALIZED = np.array([(0.5, 0.1)])
_EVIDENCE = 0.15  # in log likelihood for each scan and coordinate
_FEW = 5  # scans, which are too few to choose a kernel by
_CAUTION = 6.0


def caution(scans: int) -> float:
    """Return the factor on all distances, by which a few scans reach less far than many."""
    return max(1.0, _CAUTION / float(np.sqrt(scans + 1)))


def fit_pose_space(
    poses: Floats,
    columns: Ints,
    scales: Floats,
    shared: Floats,
    grams: Floats,
    twins: Ints,
    normalize: bool,
    solid: Ints,
) -> PoseSpace:
    """Return the pose space through the inputs (E + 1, G) of the neutral and the scans.

    `grams` (R, E + 1, E + 1) are the inner products of each region's corrections, by which it
    chooses its kernel. A pose whose entry in `twins` is an earlier pose gets no weight. The
    `solid` regions need no caution, since a rigid motion interpolates well from few scans.
    """
    distinct, stretch = np.unique(twins), np.full(len(columns), caution(len(poses) - 1))
    stretch[solid] = 1
    scales = scales * stretch[:, None]
    metric, kept = dense_metric(columns, scales, shared), poses[distinct]
    distances = np.sqrt(np.stack([metric @ np.square(kept - pose).T for pose in kept], axis=1))
    grams = grams[:, distinct][:, :, distinct]
    count, regions = len(distinct), len(columns)
    least = np.full(regions, np.inf)
    inverses, chosen = np.zeros((regions, count + 1, count + 1)), np.zeros((regions, 2))
    system = np.ones_like(inverses)
    system[:, -1, -1] = 0
    kernels = _NORMALIZED if normalize else _KERNELS if count > _FEW + 1 else _KERNELS[:1]
    for index, (trend, nugget) in enumerate(kernels):
        pair = np.column_stack([min(trend, count**2 / 3) / stretch, nugget * stretch])
        system[:, :-1, :-1] = kernel(distances, pair[:, :1, None], pair[:, 1:, None])
        inverse = np.linalg.inv(system)
        # The restricted likelihood. Leave-one-out error would misjudge scans of single
        # expressions, none of which can be predicted from the others.
        energy = np.maximum(-(inverse[:, :-1, :-1] * grams).sum(axis=(1, 2)), 1e-300)
        error = np.log(energy) + np.linalg.slogdet(system)[1] / max(count - 1, 1)
        error += _EVIDENCE if index else 0
        better = error < least
        least[better], chosen[better] = error[better], pair[better]
        inverses[better] = inverse[better]

    solvers, offsets = np.zeros((regions, len(poses), len(poses))), np.zeros((regions, len(poses)))
    solvers[:, distinct[:, None], distinct] = inverses[:, :-1, :-1]
    offsets[:, distinct] = inverses[:, :-1, -1]
    trends, nuggets = chosen.T.copy()
    return PoseSpace(poses, columns, scales, shared, trends, nuggets, solvers, offsets, normalize)
