"""Fine detail: how a dense surface stands off from a coarse one."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix, diags
from scipy.sparse.linalg import splu
from scipy.spatial import cKDTree

from ...arrays import Floats
from ...geometry.mesh import Mesh
from ...geometry.nearest import NearestSurface
from ...geometry.sampling import triangle_areas, welded_vertices
from ...geometry.vectors import dot, unit

_FACING = 0.3  # the least cosine between the two surfaces' normals
_OUTSIDE = -1.0  # a barycentric weight under this means a hole, or the scan's edge
_PROBES = 600


class DenseSurface:
    """A dense scan, to be met along the normals of a coarse surface."""

    def __init__(self, mesh: Mesh) -> None:
        self._triangles, self._normals = mesh.triangles, mesh.vertex_normals.astype(np.float32)
        self._positions = mesh.positions.astype(np.float32)
        a, b, c = (self._positions.take(corner, axis=0) for corner in self._triangles.T)
        self._tree = cKDTree((a + b + c) / 3, balanced_tree=False, compact_nodes=False)

    def along(self, points: Floats, normals: Floats, reach: float) -> tuple[Floats, Floats]:
        """Return its heights (N,) over the points and its normals (N, 3); NaN where it is not."""
        heights = np.zeros(len(points), np.float32)
        for _ in range(2):  # the nearest triangle, and then the one that the normal passes through
            nearest = self._tree.query(points + heights[:, None] * normals, eps=0.2, workers=-1)[1]
            triangles = self._triangles[nearest]
            a, b, c = (self._positions[corner] for corner in triangles.T)
            one, two, offset = b - a, c - a, points - a
            face = np.cross(one, two)
            areas = np.maximum(dot(face, face), 1e-36)
            facing = dot(face, normals) / np.sqrt(areas)
            slant = np.copysign(np.maximum(np.abs(facing), _FACING), facing) * np.sqrt(areas)
            heights = np.clip(-dot(offset, face) / slant, -reach, reach)
        offset = offset + heights[:, None] * normals
        u, v = dot(np.cross(offset, two), face) / areas, dot(np.cross(one, offset), face) / areas
        weights = np.column_stack([1 - u - v, u, v])
        found = unit(np.einsum("nk,nkd->nd", weights.clip(0), self._normals[triangles]))
        if len(facing) and np.median(facing) < 0:  # a scan that is inside out
            found = -found
        missed = (dot(found, normals) < _FACING) | (weights.min(axis=1) < _OUTSIDE)
        heights[missed | (np.abs(heights) >= reach)] = np.nan
        return heights, found


class Smoother:
    """Takes the short waves out of a pose's motion, and leaves the long ones."""

    def __init__(self, mesh: Mesh, radius: float) -> None:
        self._neutral, self._welded = mesh.positions, welded_vertices(mesh)
        triangles, size = self._welded[mesh.triangles], len(mesh.positions)
        corners, areas = mesh.positions[triangles], triangle_areas(mesh.positions, triangles)
        ahead, behind = (np.roll(corners, step, axis=1) - corners for step in (-1, 1))
        cotangents = (dot(ahead, behind) / np.maximum(2 * areas, 1e-30)[:, None]).clip(0, 10)
        opposite = tuple(np.roll(triangles, step, axis=1).ravel() for step in (-1, 1))
        links = csr_matrix((cotangents.ravel() / 2, opposite), (size, size))
        links = links + links.T
        masses = np.bincount(triangles.ravel(), np.repeat(areas / 3, 3), size)
        self._masses = masses + 1e-9 * masses.mean()
        laplacian = diags(np.asarray(links.sum(axis=1)).ravel()) - links
        self._factor = splu((diags(self._masses) + radius**2 * laplacian).tocsc())

    def __call__(self, pose: Floats) -> Floats:
        fine = pose - self._neutral
        for _ in range(2):  # once would take some of every curve with it
            fine = fine - self._factor.solve(self._masses[:, None] * fine)[self._welded]
        smooth: Floats = (pose - fine).astype(np.float32)
        return smooth


def pose_distances(dense: Mesh, poses: Sequence[Floats], activity: Floats) -> Floats:
    """Return each pose's mean distance (S,) from a dense scan, where `activity` (V,) is high."""
    ends = np.cumsum(activity + 1e-12)
    probes = np.searchsorted(ends, (np.arange(_PROBES) + 0.5) / _PROBES * ends[-1])
    points = np.array([pose[probes] for pose in poses])
    rough = cKDTree(dense.positions, balanced_tree=False).query(points, eps=1.0)[0]
    if rough.mean(axis=1).min() > 0.2 * np.ptp(points[0], axis=0).max():
        return np.asarray(rough.mean(axis=1))  # an exact search from afar is slow, and needless
    distances = NearestSurface(dense.positions, dense.triangles).query(points)[1]
    # A scan lacks what its camera cannot see, such as the inside of the mouth.
    kept = np.sort(distances.reshape(len(poses), -1), axis=1)[:, : int(0.8 * _PROBES)]
    return np.asarray(kept.mean(axis=1))
