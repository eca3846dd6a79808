"""Compression and stretch, from the principal stretches of the cage's triangles."""

import numpy as np
from scipy.sparse import csr_matrix

from ...arrays import Floats
from ...geometry.sampling import triangle_areas
from .cage import Cage, edge_lengths, unique_edges
from .settings import MaskSettings


def wrinkle_masks(cage: Cage, positions: Floats, settings: MaskSettings | None = None) -> Floats:
    """Return compression and stretch (V, 2), from 0 to 1, of the head at `positions` (V, 3).

    Each is measured along its own direction, so skin that is squeezed one way and spreads the
    other has both, even if its area is unchanged.
    """
    settings = settings or MaskSettings()
    squares = edge_lengths(cage.anchors.sample(positions), cage.triangles) ** 2
    mean, *shear = np.einsum("tke,te->kt", strain_rows(cage), squares)
    radius = np.hypot(*shear)
    least, most = np.sqrt(np.maximum(mean - radius, 0)), np.sqrt(mean + radius)
    strains = np.clip(np.column_stack([1 - least, most - 1]), 0, 1)

    count, corners = len(cage.rest), cage.triangles.ravel()
    areas = np.repeat(triangle_areas(cage.rest, cage.triangles), 3)
    gather = csr_matrix((areas, (corners, np.arange(len(corners)) // 3)), (count, len(strains)))
    values = gather @ strains / np.maximum(np.bincount(corners, areas, count), 1e-300)[:, None]

    edges = unique_edges(cage.triangles).T
    around = csr_matrix((np.ones(edges.size), (edges.ravel(), edges[::-1].ravel())), (count, count))
    sizes = 1 + np.bincount(edges.ravel(), minlength=count)[:, None]
    for _ in range(int(settings.smoothing)):
        values = (values + around @ values) / sizes
    masks: Floats = np.clip(settings.gain * (cage.spread.sample(values) - settings.threshold), 0, 1)
    return masks


def strain_rows(cage: Cage) -> Floats:
    """Return the matrices (T, 3, 3) that take a triangle's squared edge lengths to (m, a, b).

    Its principal stretches, squared, are m ± hypot(a, b). Unlike the trace and determinant,
    this form loses no precision near rest.
    """
    corners = cage.rest[cage.triangles]
    edges = np.roll(corners, -1, axis=1) - corners
    along = edges[:, :1] / np.linalg.norm(edges[:, :1], axis=2, keepdims=True)
    x = (edges * along).sum(axis=2)
    y = np.linalg.norm(edges[:, 1] - x[:, 1:2] * along[:, 0], axis=1)[:, None] * [0, 1, -1]
    rows: Floats = np.linalg.inv(np.stack([x * x + y * y, x * x - y * y, 2 * x * y], axis=2))
    return rows
