"""The closest point of a surface."""

import numpy as np

from ..arrays import Floats, Ints
from .surface_points import SurfacePoints


def closest_point(positions: Floats, triangles: Ints, target: Floats) -> SurfacePoints:
    """Return the one point of the triangles (T, 3) that is nearest to `target` (3,)."""
    corners = positions[triangles].astype(np.float64)
    sides = corners[:, 1:] - corners[:, :1]
    along = (target - corners[:, :1]) @ np.linalg.pinv(sides)
    inside = np.concatenate([1 - along.sum(axis=2, keepdims=True), along], axis=2)
    # If the foot falls outside a triangle, the nearest point is on one of its edges.
    edges = np.roll(corners, -1, axis=1) - corners
    lengths = np.maximum(np.square(edges).sum(axis=2), 1e-300)
    shares = np.clip(((target - corners) * edges).sum(axis=2) / lengths, 0, 1)[..., None]
    on_edges = (1 - shares) * np.eye(3) + shares * np.roll(np.eye(3), -1, axis=0)
    weights = np.concatenate([inside, on_edges], axis=1)
    distances = np.linalg.norm(weights @ corners - target, axis=2)
    distances[(weights < 0).any(axis=2)] = np.inf
    triangle, choice = np.unravel_index(distances.argmin(), distances.shape)
    return SurfacePoints(triangles[[triangle]], weights[[triangle], choice])
