"""Morph normals for shapes that are not poses.

An engine shades with `normalize(normal + weights @ normal deltas)`. An exporter takes each delta
from the shape alone at weight 1, which a compressed shape never is. Here they are fitted to the
true normals of poses that the rig does make.
"""

import numpy as np
from scipy.sparse import csr_matrix

from ...arrays import Floats, Ints

_PROBE = 0.25  # of each shape's largest weight: it is also posed alone, so that none is undecided
_PROBE_IMPORTANCE = 0.5
_BATCH = 32


def fit_normal_deltas(positions: Floats, triangles: Ints, deltas: Floats, poses: Floats) -> Floats:
    """Return normal deltas (N, V, 3) for shapes (N, V, 3) that are played at weights (P, N)."""
    result = np.zeros(deltas.shape, np.float32)
    moving = deltas.any(axis=0).any(axis=1)
    turning = np.unique(triangles[moving[triangles].any(axis=1)])
    if not len(turning):
        return result
    used, corners = np.unique(
        triangles[np.isin(triangles, turning).any(axis=1)], return_inverse=True
    )
    corners = corners.reshape(-1, 3)
    rest = np.ascontiguousarray(positions[used].T, np.float32)
    shapes = np.ascontiguousarray(deltas[:, used].transpose(0, 2, 1), np.float32)
    spread = _corner_angles(rest.T, corners)[np.searchsorted(used, turning)]
    first, second, third = np.ascontiguousarray(corners.T)

    def normals(points: Floats) -> Floats:
        origin = points.take(first, axis=1)
        a, b = points.take(second, axis=1) - origin, points.take(third, axis=1) - origin
        faces = _unit(np.array([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)]))
        return _unit(np.array([spread @ axis for axis in faces]))

    peaks = poses[np.abs(poses).argmax(axis=0), np.arange(len(deltas))]
    weights = np.concatenate([poses, np.diag(_PROBE * np.where(np.abs(peaks) > 1e-3, peaks, 1))])
    importance = np.repeat([1.0, _PROBE_IMPORTANCE], [len(poses), len(deltas)])
    solver = (np.linalg.pinv(weights * importance[:, None]) * importance).astype(np.float32)
    neutral, fitted = normals(rest), np.zeros((len(deltas), 3, len(turning)), np.float32)
    for start in range(0, len(weights), _BATCH):
        batch = slice(start, start + _BATCH)
        posed = rest + np.tensordot(weights[batch].astype(np.float32), shapes, axes=1)
        changes = np.array([normals(points) - neutral for points in posed])
        fitted += np.tensordot(solver[:, batch], changes, axes=1)
    result[:, turning] = fitted.transpose(0, 2, 1)
    return result


def _corner_angles(positions: Floats, triangles: Ints) -> csr_matrix:
    """Return each triangle's share (V, T) in each vertex's normal, as Blender weighs them."""
    points = positions[triangles]
    ahead, behind = np.roll(points, -1, axis=1) - points, np.roll(points, 1, axis=1) - points
    angles = np.arctan2(np.linalg.norm(np.cross(ahead, behind), axis=2), (ahead * behind).sum(2))
    places = triangles.ravel(), np.repeat(np.arange(len(triangles)), 3)
    return csr_matrix((angles.ravel(), places), (len(positions), len(triangles)))


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.maximum(np.sqrt(np.square(vectors).sum(axis=0)), 1e-30)
    return unit
