"""Morph normals for shapes that are not poses.

An engine shades with `normalize(normal + weights @ normal deltas)`. An exporter takes each delta
from the shape alone at weight 1, which a compressed shape never is. Here each starts from the shape
at its largest real weight, and all are then fitted to the true normals of the rig's poses.
"""

import numpy as np
from scipy.sparse import csr_matrix

from ...arrays import Floats, Ints

_FOLD = 0.2  # radians: a larger miss, as where a lid folds over, pulls no harder than this
_DAMPING = 0.3  # in poses, for shapes that few poses use
_UNUSED = 0.01
_STEPS = 3
_BATCH, _BLOCK = 32, 1024  # poses and vertices at a time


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

    def posed_normals(weights: Floats) -> Floats:
        found = np.empty((len(weights), 3, len(turning)), np.float32)
        for start in range(0, len(weights), _BATCH):
            posed = rest + np.tensordot(weights[start : start + _BATCH], shapes, axes=1)
            found[start : start + _BATCH] = [normals(points) for points in posed]
        return found

    poses = poses.astype(np.float32)
    peaks = poses[np.abs(poses).argmax(axis=0), np.arange(len(deltas))]
    peaks[np.abs(peaks) < _UNUSED] = 1
    neutral, true = normals(rest), posed_normals(poses)
    fitted = (posed_normals(np.diag(peaks)) - neutral) / peaks[:, None, None]
    damped = poses.T.astype(float) @ poses + np.diag(_DAMPING * peaks**2)
    solver = np.linalg.solve(damped, poses.T).astype(np.float32)
    for start in range(0, len(turning), _BLOCK):
        block = np.s_[..., start : start + _BLOCK]
        for _ in range(_STEPS):
            blended = neutral[block] + np.tensordot(poses, fitted[block], axes=1)
            miss = true[block] * _lengths(blended) - blended  # only the direction counts
            miss *= _FOLD / np.maximum(_lengths(miss), _FOLD)
            fitted[block] += np.tensordot(solver, miss, axes=1)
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
    unit: Floats = vectors / np.maximum(_lengths(vectors), 1e-30)
    return unit


def _lengths(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.square(vectors).sum(axis=-2, keepdims=True))
    return lengths
