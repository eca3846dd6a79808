"""A head's skin as one welded, outward-facing surface, in the millimeters of a face's frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from ...arrays import Bools, Floats, Ints
from ...deform.registration.surface import exposed, face_normals, vertex_normals
from ...geometry.mesh import edge_ends, edge_keys
from ...geometry.rigid import Similarity
from ...geometry.sampling import sample_evenly
from ...geometry.surface_points import SurfacePoints
from ...geometry.vectors import dot, length, unit

FACE_CENTER = np.array([0.0, 35.0, -10.0])
_HEAD_CENTER = np.array([0.0, 40.0, -70.0])
_HEAD_REACH = 190.0
_FACE_REACH = 85.0


@dataclass(frozen=True, eq=False)
class Shell:
    """The skin's triangles among all of a mesh's vertices, whose numbers are kept."""

    positions: Floats
    triangles: Ints

    @classmethod
    def facing_out(cls, positions: Floats, triangles: Ints) -> "Shell":
        """Return the shell wound so that every piece faces away from the middle of the head."""
        triangles, patches = wound_alike(triangles)
        arms = positions[triangles].mean(axis=1) - _HEAD_CENTER
        near = length(arms) < _HEAD_REACH
        bulge = np.bincount(patches, dot(face_normals(positions, triangles), arms) * near)
        return cls(positions, np.where(bulge[patches, None] < 0, triangles[:, ::-1], triangles))

    def moved(self, transform: Similarity) -> "Shell":
        """Return the shell in a slightly different frame, with the same samples."""
        shell = Shell(transform.apply(self.positions), self.triangles)
        vars(shell)["outside"] = self.outside
        return shell

    @cached_property
    def normals(self) -> Floats:
        normals: Floats = vertex_normals(self.positions, self.triangles)
        return normals

    @cached_property
    def vertices(self) -> Ints:
        return np.unique(self.triangles)

    @cached_property
    def edges(self) -> Any:
        return edge_graph(self.positions, self.triangles)

    @cached_property
    def outside(self) -> SurfacePoints:
        """Samples of the head that can be seen, in random order and denser on the face."""
        centers = self.positions[self.triangles].mean(axis=1)
        head = self.triangles[length(centers - _HEAD_CENTER) < _HEAD_REACH]
        head = head if len(head) else self.triangles
        points = sample_evenly(self.positions, head, 50_000)
        random = np.random.default_rng(0)
        on_face = length(points.sample(self.positions) - FACE_CENTER) < _FACE_REACH
        points = points[
            random.permutation(np.flatnonzero(on_face | (random.random(len(points)) < 0.12)))
        ]
        normals = unit(points.sample(self.normals))
        seen: Bools = exposed(points.sample(self.positions), normals, self.positions, head)
        return points[seen] if seen.any() else points


def edge_graph(positions: Floats, triangles: Ints) -> Any:
    """Return the lengths of the edges as a sparse matrix, to be read as undirected."""
    count = len(positions)
    starts, ends = edge_ends(np.unique(edge_keys(triangles)))
    lengths = length(positions[starts] - positions[ends]) + 1e-9
    return csr_matrix((lengths, (starts, ends)), (count, count))


def wound_alike(triangles: Ints) -> tuple[Ints, Ints]:
    """Return the triangles wound like their neighbors, and the patch that each is in."""
    count, keys = len(triangles), edge_keys(triangles).ravel()
    rising = (triangles < np.roll(triangles, -1, axis=1)).ravel()
    order = np.argsort(keys)
    same = np.pad(np.diff(keys[order]) == 0, 1)
    pairs = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    one, two = order[pairs], order[pairs + 1]
    # Each triangle is there twice, once flipped; copies that agree along an edge are linked.
    clash = count * (rising[one] == rising[two])
    links = np.r_[one // 3, one // 3 + count], np.r_[two // 3 + clash, two // 3 + count - clash]
    graph = csr_matrix((np.ones(len(links[0])), links), (2 * count, 2 * count))
    kept, flipped = connected_components(graph, directed=False)[1].reshape(2, count)
    wound = np.where((flipped < kept)[:, None], triangles[:, ::-1], triangles)
    return wound, np.minimum(kept, flipped)
