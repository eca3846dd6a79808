"""Splitting every polygon of a mesh without moving its surface."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, identity, vstack

from ...geometry.mesh import Mesh


def split_polygons(mesh: Mesh) -> tuple[Mesh, Any]:
    """Return a quad for each corner, and the sparse matrix that carries vertex values to them.

    The old vertices come first, in their order. UVs are kept.
    """
    sizes, corners, count = mesh.polygon_sizes, mesh.corner_vertices, len(mesh.positions)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    firsts, own = (np.cumsum(sizes) - sizes)[owners], np.arange(len(corners))
    following, previous = (firsts + (own - firsts + step) % sizes[owners] for step in (1, -1))
    pairs = np.sort(np.stack([corners, corners[following]]).astype(np.int64), axis=0)
    keys, edges = np.unique(pairs[0] * count + pairs[1], return_inverse=True)
    ends = np.stack(np.divmod(keys, count), axis=1).ravel()
    halves = csr_matrix(
        (np.full(len(ends), 0.5), (np.arange(len(ends)) // 2, ends)), (len(keys), count)
    )
    centers = csr_matrix((1 / sizes[owners], (owners, corners)), (len(sizes), count))
    carry = vstack([identity(count), halves, centers]).tocsr()
    quads = np.stack(
        [corners, count + edges, count + len(keys) + owners, count + edges[previous]], 1
    )
    uvs = mesh.corner_uvs
    if uvs is not None:
        middles = csr_matrix((1 / sizes[owners], (owners, own))) @ uvs
        around = [uvs, (uvs + uvs[following]) / 2, middles[owners], (uvs + uvs[previous]) / 2]
        uvs = np.stack(around, axis=1).reshape(-1, 2)
    return Mesh(carry @ mesh.positions, np.full(len(quads), 4), quads.ravel(), uvs), carry
