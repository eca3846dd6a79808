"""Points that ride on a mesh as it deforms."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class SurfacePoints:
    """Each point is a triangle, given by its three vertices, and barycentric weights."""

    triangles: Ints  # (N, 3)
    weights: Floats  # (N, 3)

    @classmethod
    def at_vertices(cls, vertices: Ints) -> "SurfacePoints":
        """Return points that sit exactly on the vertices."""
        triangles = np.repeat(np.asarray(vertices)[:, None], 3, axis=1)
        return cls(triangles, np.tile([1.0, 0.0, 0.0], (len(triangles), 1)))

    def __len__(self) -> int:
        return len(self.triangles)

    def __getitem__(self, chosen: Ints | Bools | slice) -> "SurfacePoints":
        return SurfacePoints(self.triangles[chosen], self.weights[chosen])

    def sample(self, values: Floats) -> Floats:
        """Interpolate per-vertex vectors (..., V, D) at the points, giving (..., N, D)."""
        sampled: Floats = np.einsum(
            "...nkd,nk->...nd", values[..., self.triangles, :], self.weights
        )
        return sampled
