"""The head as small patches of skin, and which of them are likely to lie on the cranium."""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ..arrays import Bools, Floats, Ints
from ..geometry.mesh import Mesh
from ..geometry.rigid import squared_lengths
from .scan_set import ScanSet

_PATCHES = 1500
_NEIGHBORS = 7  # a patch itself included
_VOTERS, _EDGES = 500, 30_000
_RADII = np.geomspace(0.3, 1.5, 9)  # of the cranium, in RMS distances from the mesh's center
_ONE_SIDED, _WIDEST_MASK = 0.3, 0.23  # the mean normal's length, and meters
_SMALLEST_CRANIUM = 0.08  # meters; the cheeks and chin wrap a smaller ball
_ELSEWHERE = 0.003  # the say of skin far from the cranium, in case the mesh is no head


class Patches:
    """Cells of a grid over the chosen vertices.

    Averaging in cells takes out scanner noise, and keeps finely meshed lips and teeth from
    outvoting a coarse scalp.
    """

    def __init__(self, mesh: Mesh, chosen: Bools) -> None:
        vertices = np.flatnonzero(chosen)
        points = mesh.positions[vertices].astype(np.float64)
        points -= points.mean(axis=0)
        # On the mesh's own axes, so that the result does not depend on how it is turned.
        points = points @ np.linalg.eigh(points.T @ points)[1]
        _, width, length = np.sort(np.ptp(points, axis=0))
        cell = max(float(length), 1e-9) / 150
        while True:
            keys = np.round(points / cell).astype(np.int64) @ [1, 1 << 20, 1 << 40]
            _, labels, counts = np.unique(keys, return_inverse=True, return_counts=True)
            if len(counts) <= _PATCHES:
                break
            cell *= max((len(counts) / _PATCHES) ** 0.4, 1.05)
        self.counts = counts
        self._mean = csr_matrix(
            (1 / counts[labels], (labels, vertices)), (len(counts), len(chosen))
        )
        self.centers = self.mean(mesh.positions)
        normals = self.mean(mesh.vertex_normals)
        self.normals = normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-9)
        self.is_one_sided = bool(np.linalg.norm(self.normals.mean(axis=0)) > _ONE_SIDED)
        self.is_mask = self.is_one_sided and bool(width < _WIDEST_MASK)
        ranks = np.arange(min(_NEIGHBORS, len(counts))) + 1
        self.neighbors = cKDTree(self.centers).query(self.centers, ranks)[1]
        rows = np.repeat(np.arange(len(counts)), len(ranks))
        self._blur = csr_matrix(
            (np.full(len(rows), 1 / len(ranks)), (rows, self.neighbors.ravel())), (len(counts),) * 2
        )

    def mean(self, values: Floats | Ints) -> Floats:
        """Return each patch's mean (P, ...) of values at the vertices (V, ...)."""
        means: Floats = self._mean @ values
        return means

    def blur(self, values: Floats) -> Floats:
        """Average values (N, P) over each patch's neighbors."""
        blurred: Floats = (self._blur @ values.T).T
        return blurred


def cranium_likelihood(patches: Patches, scans: Floats) -> Floats:
    """Return how near (P,) each patch is to the cranium, given the patches in each scan (S, P, 3).

    The jaw and the shoulders are rigid too, so motion alone cannot tell them from the skull.
    The cranium is the largest ball that the surface wraps, beside the skin that stretches most.
    """
    if patches.is_mask:  # no cranium, and no shoulders to leave out
        return np.ones(len(patches.centers))
    step = len(patches.centers) // _VOTERS + 1
    points, normals = patches.centers[::step], patches.normals[::step]
    spans = [
        np.sqrt(squared_lengths(each[patches.neighbors[::step]] - each[::step, None]))
        for each in (patches.centers, *scans)
    ]
    stretch = np.square(np.array(spans[1:]) - spans[0]).mean(axis=(0, 2)) + 1e-30
    size = np.sqrt(squared_lengths(points - points.mean(axis=0)).mean())
    best = (-1.0, points[0], size)
    radii = np.unique(np.maximum(size * _RADII, min(_SMALLEST_CRANIUM, size)))
    for radius in (*radii, *-radii):  # the normals may point inward
        votes = points - radius * normals
        support = np.exp(-cdist(votes, votes, "sqeuclidean") / (0.3 * radius) ** 2).sum(axis=1)
        beside = np.exp(-np.square(cdist(votes, points, "sqeuclidean") / (2 * radius) ** 2))
        scores = support * (beside @ stretch) / abs(radius)
        if scores.max() > best[0]:
            best = (scores.max(), votes[scores.argmax()], abs(radius))
    _, center, radius = best
    reach = np.linalg.norm(patches.centers - center, axis=1) / radius
    likelihood: Floats = _ELSEWHERE + np.exp(-np.square(np.maximum(reach - 1.25, 0) / 0.2))
    return likelihood


def noise_variances(patches: Patches, scans: ScanSet) -> Floats:
    """Return the variance (S, P) that scanner noise gives each coordinate of a patch's offset.

    Where skin is still, its edges change in length only by noise.
    """
    triangles = scans.neutral.triangles
    starts, ends = triangles[:: len(triangles) // _EDGES + 1, :2].T
    count = len(scans.neutral.positions)
    counted = patches.blur(patches.mean(np.bincount(starts, minlength=count))[None])[0]
    if not counted.any():
        return np.zeros((len(scans.names), len(counted)))
    lengths = (
        np.sqrt(squared_lengths(each.take(starts, axis=0) - each.take(ends, axis=0)))
        for each in (scans.neutral.positions, *scans.positions)
    )
    rest = next(lengths)
    sums = [patches.mean(np.bincount(starts, np.square(each - rest), count)) for each in lengths]
    changes = patches.blur(np.array(sums))[:, counted > 0] / counted[counted > 0]
    variances: Floats = np.quantile(changes, 0.1, axis=1)[:, None] / 2 / patches.counts
    return variances
