"""How the dots can move together, and fitting that to their pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ...arrays import Bools, Floats
from ...geometry.rigid import rigid_modes
from ...markers.prior import MM
from ..camera import Camera

_MODES = 96
_SLIP = np.array([0.02, 0.02, 0.02, 3 * MM, 3 * MM, 3 * MM])  # of the helmet: radians, meters


@dataclass(frozen=True, eq=False)
class DotPrior:
    """The dots are at `mean + weights @ modes`, for weights of unit variance, give or take."""

    mean: Floats  # (M, 3) meters, in the cameras' world
    modes: Floats  # (K, M, 3) float32
    slack: float  # meters that a dot typically strays from the modes

    @classmethod
    def of_motions(
        cls, mean: Floats, motions: Floats, smooth: Sequence[tuple[float, float]], slack: float
    ) -> "DotPrior":
        """Join known motions (N, M, 3), helmet slip, and smooth ones of each (width, size)."""
        slip = rigid_modes(mean - mean.mean(axis=0)) * _SLIP[:, None, None]
        rows = np.concatenate([motions, slip]).reshape(-1, mean.size)
        squares = np.square(mean[:, None] - mean).sum(axis=2)
        kernel = sum(size**2 * np.exp(-squares / (2 * width**2)) for width, size in smooth)
        values, vectors = np.linalg.eigh(rows.T @ rows + np.kron(kernel, np.eye(3)))
        modes = (vectors * np.sqrt(np.maximum(values, 0))).T[::-1][:_MODES]
        return cls(mean, modes.reshape(len(modes), -1, 3).astype(np.float32), slack)

    def shape(self, weights: Floats) -> Floats:
        """Return positions (..., M, 3) for weights (..., K)."""
        moved = weights.astype(np.float32) @ self.modes.reshape(len(self.modes), -1)
        return self.mean + moved.reshape(*weights.shape[:-1], -1, 3)

    def weights_of(self, positions: Floats) -> Floats:
        """Return the likeliest weights (K,) for positions (M, 3) that are NaN where unknown."""
        known = np.isfinite(positions[:, 0])
        rows = self.modes[:, known].reshape(len(self.modes), -1) / self.slack
        wanted = (positions - self.mean)[known].ravel() / self.slack
        return np.asarray(np.linalg.solve(rows @ rows.T + np.eye(len(rows)), rows @ wanted))


def pixels_per_meter(camera: Camera, points: Floats) -> float:
    """Return the camera's magnification at the middle of the points."""
    return float(camera.focal.mean() / np.median(camera.to_camera(points)[:, 2]))


class ViewFit:
    """The prior seen through the cameras, linear around one shape.

    Places are pixels divided by each camera's magnification, so distances are meters on the face.
    """

    def __init__(
        self,
        prior: DotPrior,
        cameras: Sequence[Camera],
        scales: Floats,
        around: Floats,
        offsets: Floats,
    ) -> None:
        pixels, slopes = zip(*(each.project_with_jacobian(around) for each in cameras), strict=True)
        self.slopes = np.nan_to_num(np.array(slopes) / scales[:, None, None, None])  # (C, M, 2, 3)
        base = np.nan_to_num(np.array(pixels) / scales[:, None, None])
        self._base = base + (self.slopes @ (prior.mean + offsets - around)[..., None])[..., 0]
        self._jacobian = self.slopes.astype(np.float32) @ prior.modes.transpose(1, 2, 0)
        self._rows = self._jacobian.reshape(-1, len(prior.modes))
        self._factor = np.eye(len(prior.modes))

    def places(self, weights: Floats) -> Floats:
        """Return where each camera should see each dot (C, M, 2)."""
        return self._base + (self._rows @ weights.astype(np.float32)).reshape(self._base.shape)

    def solve(self, places: Floats, trust: Floats, toward: Floats) -> Floats:
        """Return the likeliest weights, given places (C, M, 2) with inverse variances (C, M)."""
        roots = np.sqrt(np.repeat(trust.ravel(), 2)).astype(np.float32)
        rows = self._rows * roots[:, None]
        wanted = np.where(trust[..., None] > 0, places - self._base, 0).ravel() * roots
        normal = (rows.T @ rows).astype(float) + np.eye(len(toward)) * 1.001
        self._factor, weights, _ = lapack.dposv(normal, wanted.astype(np.float32) @ rows + toward)
        return np.asarray(weights)

    def spreads(self, chosen: Bools) -> Floats:
        """Return the covariances (N, 2, 2) of the chosen (C, M) places after the last solve."""
        rows = self._jacobian[chosen].astype(float)
        if not len(rows):
            return np.zeros((0, 2, 2))
        whitened = lapack.dtrtrs(self._factor, rows.reshape(-1, rows.shape[2]).T, trans=1)[0]
        whitened = whitened.T.reshape(rows.shape)
        return np.asarray(whitened @ whitened.transpose(0, 2, 1))

    def along_rays(self, seen: Bools) -> Floats:
        """Return how places (C, M, 2, 2) spread as each dot slides along a camera's ray to it."""
        slopes = self.slopes[seen.argmax(axis=0), np.arange(seen.shape[1])]
        rays = np.cross(slopes[:, 0], slopes[:, 1]) * seen.any(axis=0)[:, None]
        slides = self.slopes @ rays[..., None]
        return np.asarray(slides @ slides.swapaxes(2, 3))

    def lift(self, misses: Floats, seen: Bools) -> tuple[Floats, Floats]:
        """Return the least moves (M, 3) that explain misses (C, M, 2), and what is left (M,).

        What is left is how far the cameras' rays pass from one point.
        """
        count = seen.shape[1]
        slopes = (self.slopes * seen[..., None, None]).transpose(1, 0, 2, 3).reshape(count, -1, 3)
        wanted = np.where(seen[..., None], misses, 0).transpose(1, 0, 2).reshape(count, -1, 1)
        turned = slopes.transpose(0, 2, 1)
        moves = np.linalg.solve(turned @ slopes + 1e-4 * np.eye(3), turned @ wanted)
        return moves[..., 0], np.sqrt(np.square(wanted - slopes @ moves).sum(axis=(1, 2)))
