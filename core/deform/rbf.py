"""The pose space: one radial basis function for each region of the face.

Pose 0 is the neutral and pose e + 1 is scan e. For region r, with `gap = inputs - poses[p]`:

    d[p]   = sqrt(sum over k of (scales[r, k] * gap[columns[r, k]])**2
                  + sum over g of (shared_scales[g] * gap[g])**2)
    phi[p] = trends[r] * d[p]**2 + d[p] + nuggets[r] * d[p] / (d[p] + NUGGET_WIDTH)
    w      = solvers[r] @ phi + offsets[r]              # sums to 1; at pose p, w[p] is 1
    w      = max(w, 0) / sum(max(w, 0))                 # only if `normalize`
    fade   = 1 / sqrt(1 + (min(d) / (FADE_RADIUS * max(reach, LEAST_REACH)))**4)
    weight[r, e] = fade * w[e + 1]

This is kriging. The squared term is a ridge-regularized linear trend, and the nugget lets a
scan that its neighbors contradict count only close to itself.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints

NUGGET_WIDTH = 0.03  # distances are scaled so that a region's farthest scan lies at 1 or more
FADE_RADIUS = 2.0
LEAST_REACH = 0.01


def kernel(distances: Floats, trends: Floats, nuggets: Floats) -> Floats:
    values: Floats = distances * (trends * distances + 1 + nuggets / (distances + NUGGET_WIDTH))
    return values


@dataclass(frozen=True, eq=False)
class PoseSpace:
    """Turns G inputs into each of R regions' weights for E scans."""

    poses: Floats  # (E + 1, G): the inputs at the neutral and at each scan
    columns: Ints  # (R, K): the inputs that each region watches
    scales: Floats  # (R, K); zero where a region watches fewer
    shared_scales: Floats  # (G,), small: tells apart scans that are alike within a region
    trends: Floats  # (R,)
    nuggets: Floats  # (R,)
    solvers: Floats  # (R, E + 1, E + 1)
    offsets: Floats  # (R, E + 1)
    normalize: bool

    @cached_property
    def metric(self) -> Floats:
        """What each input's squared gap counts for (R, G) in each region's squared distance."""
        return dense_metric(self.columns, self.scales, self.shared_scales)

    @cached_property
    def _scaled_poses(self) -> tuple[Floats, Floats]:
        scaled = self.metric[:, None] * self.poses
        return scaled.reshape(-1, scaled.shape[2]), self.metric @ np.square(self.poses).T

    def distances(self, inputs: Floats) -> Floats:
        """Return how far inputs (F, G) are from each pose in each region (F, R, E + 1)."""
        scaled, lengths = self._scaled_poses
        squares = -2 * (inputs @ scaled.T).reshape(len(inputs), *lengths.shape)
        squares += lengths + (np.square(inputs) @ self.metric.T)[..., None]
        # Right at a pose the expansion cancels to rounding, which the root would magnify.
        for frame, pose in np.argwhere((squares < 1e-11).any(axis=1)):
            squares[frame, :, pose] = self.metric @ np.square(inputs[frame] - self.poses[pose])
        distances: Floats = np.sqrt(np.maximum(squares, 0))
        return distances

    def weights(self, inputs: Floats, reach: float | Floats = 1.0) -> Floats:
        """Return the scans' weights (F, R, E). `reach` is one number, or one for each frame."""
        distances = self.distances(inputs)
        values = kernel(distances, self.trends[:, None], self.nuggets[:, None])
        weights = (self.solvers @ values.transpose(1, 2, 0)).transpose(2, 0, 1) + self.offsets
        return self.limited(weights, distances.min(axis=2), reach)[..., 1:]

    def limited(self, weights: Floats, nearest: Floats, reach: float | Floats = 1.0) -> Floats:
        """Normalize weights (F, R, E + 1), and fade them by the nearest pose's distance (F, R)."""
        if self.normalize:
            weights = np.maximum(weights, 0)
            weights /= weights.sum(axis=2, keepdims=True)
        radius = FADE_RADIUS * np.maximum(np.reshape(reach, (-1, 1)), LEAST_REACH)
        faded: Floats = weights / np.sqrt(1 + (nearest / radius) ** 4)[..., None]
        return faded


def dense_metric(columns: Ints, scales: Floats, shared_scales: Floats) -> Floats:
    metric = np.tile(np.square(shared_scales), (len(columns), 1))
    np.add.at(metric, (np.arange(len(columns))[:, None], columns), np.square(scales))
    return metric
