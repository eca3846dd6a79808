"""Normals and tangents as Blender shades with them (MikkTSpace)."""

import numpy as np
from scipy.sparse import csr_matrix

from ...arrays import Floats, Ints
from ...geometry.mesh import Mesh
from ...geometry.sampling import welded_vertices
from ...geometry.vectors import dot, unit
from .texels import triangle_corners, triangle_uvs, uv_areas


class TangentSpace:
    """The frames of a mesh's corners, in any pose."""

    def __init__(self, mesh: Mesh) -> None:
        self._triangles, self._welded = mesh.triangles, welded_vertices(mesh)
        uvs, corners = triangle_uvs(mesh), triangle_corners(mesh).ravel()
        signs = np.where(uv_areas(uvs) < 0, -1.0, 1.0)
        self._along = signs[:, None] * (uvs[:, [2, 0], 1] - uvs[:, [0, 1], 1])
        # Corners share a tangent where they share a vertex, a UV and a handedness.
        keys = np.column_stack([self._triangles.ravel(), uvs.reshape(-1, 2), np.repeat(signs, 3)])
        groups = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        self._to_groups = _summing(groups, int(groups.max()) + 1)
        self._to_vertices = _summing(self._welded[self._triangles].ravel(), len(mesh.positions))
        self._corner_groups = np.zeros(len(mesh.corner_vertices), int)
        self._corner_groups[corners] = groups
        self.signs: Floats = np.ones(
            len(mesh.corner_vertices)
        )  # bitangent = sign * normal x tangent
        self.signs[corners] = np.repeat(signs, 3)

    def at(self, positions: Floats) -> tuple[Floats, Floats]:
        """Return the vertices' normals (V, 3) and the corners' tangents (C, 3)."""
        corners = positions[self._triangles]
        sides = unit(np.roll(corners, -1, axis=1) - corners)
        angles = np.arccos(np.clip(-dot(sides, np.roll(sides, 1, axis=1)), -1, 1))[..., None]
        faces = unit(np.cross(sides[:, 0], sides[:, 1]))
        normals = unit(self._to_vertices @ (angles * faces[:, None]).reshape(-1, 3))[self._welded]
        along = np.einsum("tk,tkd->td", self._along, corners[:, 1:] - corners[:, :1])[:, None]
        up = normals[self._triangles]
        tangents = angles * unit(along - up * dot(along, up)[..., None])
        return normals, unit(self._to_groups @ tangents.reshape(-1, 3))[self._corner_groups]


def _summing(groups: Ints, count: int) -> csr_matrix:
    entries = np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))
    return csr_matrix(entries, (count, len(groups)))
