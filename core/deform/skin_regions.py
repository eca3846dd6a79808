"""Overlapping regions of the skin, each of which matches scans on its own."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from ..arrays import Floats, Ints
from .interpolation import MarkedSkin

REGIONS_PER_VERTEX = 3


def spread_regions(skin: MarkedSkin, travel: Floats, count: int) -> tuple[Ints, Floats]:
    """Return the regions' central vertices (R,) and every vertex's share (V, R) in each.

    Centers are markers that lie far apart along the surface, closer where the scans move it most.
    """
    seeds = np.unique(skin.seeds)
    seeds = seeds[np.argsort(-travel[seeds], kind="stable")]
    urgency = np.sqrt(travel[seeds] + 0.1 * travel[seeds].max() + 1e-12)
    nearest = np.full(len(seeds), np.inf)
    centers, rows = [], []
    for _ in range(min(count, len(seeds))):
        centers.append(seeds[np.argmax(nearest * urgency)])
        rows.append(dijkstra(skin.surface.lengths, indices=centers[-1]).astype(np.float32))
        nearest = np.minimum(nearest, rows[-1][seeds])
    distances = np.stack(rows, axis=1)[skin.surface.nodes]
    return np.array(centers), 1 / (distances + np.float32(0.5 * skin.spacing))


def strongest_regions(shares: Floats) -> tuple[Ints, Floats]:
    """Return each vertex's few regions (V, 3) and their masks, from its shares (V, R).

    Taking off the next share lets a region fade to nothing before it is dropped.
    """
    padded = np.pad(shares, ((0, 0), (0, max(REGIONS_PER_VERTEX + 1 - shares.shape[1], 0))))
    order = np.argsort(-padded, axis=1, kind="stable")[:, : REGIONS_PER_VERTEX + 1]
    top = np.take_along_axis(padded, order, axis=1)
    masks = top[:, :-1] - top[:, -1:]
    masks[:, 0] += 1e-12
    masks /= masks.sum(axis=1, keepdims=True)
    return np.where(masks > 0, order[:, :-1], order[:, :1]), masks.astype(np.float32)
