"""The smooth warp from an actor's markers to their places on another person's face.

The warp is a Gaussian process, mostly symmetric. Each marker's own evidence about its place
(the surface, its motion, its name) has many peaks, so it is folded in by expectation
propagation: as the Gaussian that has the same effect on that marker.
"""

import numpy as np

from ...arrays import Floats, Ints
from ...geometry.gaussian import inverse_covariance
from ...geometry.rigid import fit_similarity, rigid_modes, squared_lengths

_MIRROR = np.array([-1.0, 1.0, 1.0])
# Standard deviations, in millimeters, of the ways in which two faces differ.
_BROAD, _FINE, _LOPSIDED, _PER_MARKER = 2.3, 1.0, 1.0, 1.2
_TWINS_DIFFER = 3.0
_STRETCH = 0.05  # along each axis, as a share


class WarpBelief:
    """What is known so far about where each marker belongs."""

    def __init__(self, places: Floats, normals: Floats, pairs: Ints) -> None:
        """Begin near `places` (M, 3) on the skin. `pairs` (P, 2) are mirror twins."""
        self._pairs = pairs
        self._precisions = np.eye(3) / 6.0**2 + normals[:, :, None] * normals[:, None] / 2.0**2
        self._pulls = (self._precisions @ places[..., None])[..., 0]

    def expectations(self, markers: Floats, normals: Floats) -> tuple[Floats, Floats]:
        """Return where the other markers expect each one: means (M, 3), precisions (M, 3, 3)."""
        count = len(markers)
        each = np.arange(count)
        precision = inverse_covariance(_warp_covariance(markers, normals))
        pull = precision @ markers.ravel()
        blocks = precision.reshape(count, 3, count, 3)
        for first, second in (self._pairs.T, self._pairs.T[::-1]):
            blocks[first, :, first] += np.eye(3) / _TWINS_DIFFER**2
            blocks[first, :, second] -= np.diag(_MIRROR) / _TWINS_DIFFER**2
        blocks[each, :, each] += self._precisions
        covariance = inverse_covariance(precision)
        means = (covariance @ (pull + self._pulls.ravel())).reshape(count, 3, 1)
        marginals = np.linalg.inv(covariance.reshape(count, 3, count, 3)[each, :, each])
        precisions = marginals - self._precisions
        pulls = marginals @ means - self._pulls[..., None]
        return np.linalg.solve(precisions, pulls)[..., 0], precisions

    def learn(self, means: Floats, precisions: Floats, places: Floats, chances: Floats) -> None:
        """Fold in the chances (M, N) of candidate places (M, N, 3), given `expectations`."""
        centers = np.einsum("mn,mnd->md", chances, places)
        arms = places - centers[:, None]
        spreads = (arms * chances[..., None]).transpose(0, 2, 1) @ arms + 0.7**2 * np.eye(3)
        values, vectors = np.linalg.eigh(np.linalg.inv(spreads) - precisions)
        own = (vectors * np.maximum(values, 1e-3)[:, None]) @ vectors.transpose(0, 2, 1)
        pulls = (own + precisions) @ centers[..., None] - precisions @ means[..., None]
        # All markers move at once, so a full step would overshoot.
        self._precisions += 0.6 * (own - self._precisions)
        self._pulls += 0.6 * (pulls[..., 0] - self._pulls)


def _warp_covariance(markers: Floats, normals: Floats) -> Floats:
    centered = markers - markers.mean(axis=0)
    pose = rigid_modes(centered) * np.repeat([0.1, 8.0], 3)[:, None, None]
    stretch = _STRETCH * centered * np.eye(3)[:, None]
    standoff = 2.5 * normals  # markers are beads, all about as far off the skin
    modes = np.concatenate([pose, stretch, [0.08 * centered, standoff]]).reshape(11, -1)

    def bumps(squared_distances: Floats) -> tuple[Floats, Floats]:
        broad, fine = (np.exp(-squared_distances / (2 * width**2)) for width in (35, 14))
        return broad, _BROAD**2 * broad + _FINE**2 * fine

    broad, both = bumps(squared_lengths(markers[:, None] - markers))
    _, mirrored = bumps(squared_lengths(markers[:, None] - markers * _MIRROR))
    direct = both + _LOPSIDED**2 * broad + _PER_MARKER**2 * np.eye(len(markers))
    symmetric = np.kron(direct, np.eye(3)) + np.kron(mirrored, np.diag(_MIRROR))
    return np.asarray(symmetric + modes.T @ modes)


def mirror_pairs(markers: Floats) -> Ints:
    """Return the twins (P, 2) of a symmetric layout, or none. A midline marker is its own."""
    mirrored = markers * _MIRROR
    each = np.arange(len(markers))
    for _ in range(6):
        distances = np.sqrt(squared_lengths(mirrored[:, None] - markers))
        twins, gaps = distances.argmin(axis=1), distances.min(axis=1)
        mutual = (twins[twins] == each) & (gaps < max(2.5 * np.median(gaps), 2.0))
        if mutual.sum() < 6:
            return np.empty((0, 2), int)
        fit = fit_similarity(mirrored[mutual], markers[twins[mutual]])
        mirrored = fit.apply(mirrored)
    spacing = np.sqrt(np.partition(squared_lengths(markers[:, None] - markers), 1, axis=1)[:, 1])
    if np.median(gaps) > 0.33 * np.median(spacing) or mutual.mean() < 0.7:
        return np.empty((0, 2), int)
    return np.column_stack([each, twins])[mutual & (each <= twins)]
