"""A Gaussian model of how markers move, from the actor's scans.

The covariance is a sum of parts, whose amounts are fitted to a take by maximum likelihood:
blends of whole scans, blends that vary over the face at two ranges, smooth motion that no scan
shows, each marker's own stray motion, and noise.
"""

import numpy as np

from ..arrays import Floats
from ..geometry.gaussian import inverse_covariance
from ..geometry.rigid import rigid_modes, squared_lengths
from ..markers.prior import MM, ShapePrior

_BLEND_RANGES = (np.inf, 40 * MM, 15 * MM)
_UNSEEN_RANGE = 20 * MM
_LEAST_AMOUNTS = np.array([0.05, 1e-3, 1e-4, 1e-3, 1e-3, 1e-4])


class ScanMotion:
    """Markers that rest at `rest` (M, 3) and have offsets `deltas` (S, M, 3) in the scans."""

    def __init__(self, rest: Floats, deltas: Floats) -> None:
        self.amounts: Floats = np.array([1, 0.1, 0.03, 1, 1, 0.1])  # the last three in mm²
        self._unseen = np.ones(len(rest))  # where the face does what no scan shows
        self._stray = np.ones(len(rest))
        self.move(rest, deltas)

    def move(self, rest: Floats, deltas: Floats) -> None:
        """Follow the markers to other places, keeping what was learned."""
        self.rest, self.deltas = rest, deltas
        squares = squared_lengths(rest[:, None] - rest)
        self._nearness = np.array([np.exp(-squares / (2 * r**2)) for r in _BLEND_RANGES])
        self._smooth = MM**2 * np.exp(-squares / (2 * _UNSEEN_RANGE**2))
        flat = deltas.reshape(len(deltas), -1)
        self._moments = (flat.T @ flat / len(flat)).reshape(len(rest), 3, len(rest), 3)

    @property
    def noise(self) -> float:
        """The standard deviation of what markers do independently, in a typical one."""
        return float(MM * np.sqrt(self.amounts[5] + self.amounts[4] * np.median(self._stray)))

    def _plain_parts(self) -> list[Floats]:
        """Return the parts (M, M) that are alike along every axis."""
        unseen = self._smooth * np.outer(self._unseen, self._unseen)
        return [unseen, MM**2 * np.diag(self._stray), MM**2 * np.eye(len(self.rest))]

    def prior(self, size: float = 1.0) -> ShapePrior:
        """Return the model of frames whose motion has this share of the usual variance."""
        blends = size * np.tensordot(self.amounts[:3], self._nearness, axes=1)
        covariance = self._moments * blends[:, None, :, None]
        plain = np.tensordot(self.amounts[3:] * [size, size, 1], self._plain_parts(), axes=1)
        for axis in range(3):
            covariance[:, axis, :, axis] += plain
        return ShapePrior(self.rest, covariance.reshape(self.rest.size, -1))

    def scan_weights(self, pulls: Floats) -> Floats:
        """Return each scan's weight (F, M, S) at each marker, given precision times offsets."""
        votes = np.einsum("fmd,smd->fms", pulls, self.deltas, optimize=True) / len(self.deltas)
        weights: Floats = np.tensordot(self.amounts[:3], self._nearness, axes=1) @ votes
        return weights

    def learn(self, offsets: Floats, rounds: int = 1) -> None:
        """Fit the amounts to roughly stabilized offsets (F, M, 3), by multiplicative steps."""
        count = len(self.rest)
        for _ in range(rounds):
            precision = head_free_precision(self.prior())
            pulls = offsets.reshape(len(offsets), -1) @ precision
            scores, plains = [], []
            for matrix in (pulls.T @ pulls / len(pulls), precision):
                blocks = matrix.reshape(count, 3, count, 3)
                along_scans = np.einsum("minj,minj->mn", blocks, self._moments)
                plain = np.einsum("mini->mn", blocks)
                scores.append(
                    [np.vdot(along_scans, near) for near in self._nearness]
                    + [np.vdot(plain, part) for part in self._plain_parts()]
                )
                plains.append(plain)
            found, expected = np.maximum(scores, 1e-12)
            gains = np.clip(found / expected, 0.1, 10) ** 0.8
            self.amounts = np.maximum(self.amounts * gains, _LEAST_AMOUNTS)

            # A few frames say little about one marker, so its evidence is shrunk.
            doubt = 3 / len(offsets)
            ratios = (np.diag(plains[0]) / np.diag(plains[1]) + doubt) / (1 + doubt)
            self._stray = _relative(self._stray * ratios**0.8, 0.3, 1e5)
            fields = [np.einsum("mn,mn->m", self._smooth @ p, self._smooth) for p in plains]
            ratios = (fields[0] / np.maximum(fields[1], 1e-30) + doubt) / (1 + doubt)
            self._unseen = _relative(self._unseen * ratios**0.25, 0.3, 30)


def _relative(values: Floats, low: float, high: float) -> Floats:
    relative: Floats = np.clip(values / np.median(values), low, high)
    return relative


def head_free_precision(prior: ShapePrior) -> Floats:
    """Return the prior's inverse covariance (3M, 3M) when any small rigid motion costs nothing."""
    precision = inverse_covariance(prior.covariance)
    rigid = rigid_modes(prior.mean - prior.mean.mean(axis=0)).reshape(6, -1)
    pulled = rigid @ precision
    free: Floats = precision - pulled.T @ np.linalg.solve(pulled @ rigid.T, pulled)
    return free
