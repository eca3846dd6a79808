"""A smooth warp of space, with a fourth coordinate that keeps touching lips apart."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular
from scipy.spatial.distance import cdist

from ...arrays import Floats
from ...deform.registration.warp import Pulls

# How far, in millimeters, faces differ over each distance.
_SCALES = ((120.0, 14.0), (35.0, 4.5), (10.0, 1.3))
_BLOCK = 8192


class SpaceWarp:
    """A Gaussian process, held by `centers` (C, 4) that are ordered from coarse to fine."""

    def __init__(self, centers: Floats, points: Floats) -> None:
        self._centers, self._rest = centers, points[:, :3]
        root = cholesky(_kernel(centers, centers) + 1e-3 * np.eye(len(centers)), lower=True)
        self._whitening = solve_triangular(root, np.eye(len(centers)), lower=True).T
        self._modes = _kernel(points, centers) @ self._whitening
        self._amounts = np.zeros((len(centers), 3))
        self.points: Floats = self._rest

    def fit(self, pulls: Pulls, count: int) -> None:
        """Take the likeliest warp for pulls on the points, using the first `count` centers."""
        used = pulls.matrices.any(axis=(1, 2))
        matrices, modes = pulls.matrices[used].astype(np.float32), self._modes[used, :count]
        forces = (pulls.vectors - (pulls.matrices @ self._rest[..., None])[..., 0])[used]
        count, single = modes.shape[1], modes.astype(np.float32)
        system = np.zeros((3, count, 3, count))
        for i in range(3):
            for j in range(i, 3):
                system[i, :, j] = single.T @ (matrices[:, i, j, None] * single)
        system = system.reshape(3 * count, -1)
        # The second term outweighs the rounding of single precision.
        system[np.diag_indices_from(system)] += 1 + 1e-5 * system.diagonal()
        amounts = cho_solve(cho_factor(system, check_finite=False), (forces.T @ modes).ravel())
        self._amounts[:] = 0
        self._amounts[:count] = amounts.reshape(3, count).T
        self.points = self._rest + self._modes @ self._amounts

    def apply(self, points: Floats) -> Floats:
        """Return where any points (N, 4) go, as (N, 3)."""
        weights = self._whitening @ self._amounts
        blocks = np.array_split(points, 1 + len(points) // _BLOCK)
        return points[:, :3] + np.concatenate(
            [_kernel(each, self._centers) @ weights for each in blocks]
        )


def _kernel(points: Floats, centers: Floats) -> Floats:
    """A sum of Matérn 3/2 kernels."""
    distances = cdist(points, centers)
    total = np.zeros_like(distances)
    for reach, amplitude in _SCALES:
        scaled = distances * (-(3**0.5) / reach)
        total += amplitude**2 * (1 - scaled) * np.exp(scaled)
    return total
