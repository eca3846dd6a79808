"""Rotations in arrays of any shape. Quaternions are x, y, z, w, as in SciPy."""

import numpy as np
from scipy.spatial.transform import Rotation

from ...arrays import Floats
from ...geometry.vectors import unit


def to_matrices(quaternions: Floats) -> Floats:
    flat = Rotation.from_quat(quaternions.reshape(-1, 4)).as_matrix()
    return np.asarray(flat.reshape(*quaternions.shape[:-1], 3, 3))


def to_quaternions(matrices: Floats) -> Floats:
    """Return quaternions (F, ..., 4) that keep their sign from one frame to the next."""
    flat = Rotation.from_matrix(matrices.reshape(-1, 3, 3)).as_quat(canonical=True)
    quaternions: Floats = flat.reshape(*matrices.shape[:-2], 4)
    flips = (quaternions[1:] * quaternions[:-1]).sum(axis=-1, keepdims=True) < 0
    quaternions[1:] *= 1 - 2 * (np.cumsum(flips, axis=0) % 2)
    return quaternions


def to_eulers(matrices: Floats, axes: str) -> Floats:
    """Return radians (F, 3) without jumps, for matrices (F, 3, 3) = first @ second @ third axis."""
    i, j, k = ("XYZ".index(axis) for axis in axes)
    sign = 1 if (j - i) % 3 == 1 else -1
    first = np.arctan2(-sign * matrices[:, j, k], matrices[:, k, k])
    second = np.arctan2(sign * matrices[:, i, k], np.hypot(matrices[:, i, i], matrices[:, i, j]))
    # From the first angle, so that the two still add up in gimbal lock.
    row = np.cos(first)[:, None] * matrices[:, j] + sign * np.sin(first)[:, None] * matrices[:, k]
    angles = np.column_stack([first, second, np.arctan2(sign * row[:, i], row[:, j])])
    other = angles * [1, -1, 1] + np.pi
    stays, swaps = (np.cos(each[1:] - angles[:-1]).sum(axis=1) for each in (angles, other))
    swapped = np.concatenate([[0], np.cumsum(swaps > stays) % 2])
    return np.unwrap(np.where(swapped[:, None], other, angles), axis=0)


def nearest_sign(quaternions: Floats, reference: Floats) -> Floats:
    """Return the same rotations, each with the sign that is nearer to the reference."""
    away = np.einsum("...i,...i", quaternions, reference)[..., None] < 0
    return np.where(away, -quaternions, quaternions)


def slerp(start: Floats, end: Floats, shares: Floats) -> Floats:
    """Return the quaternions at these shares (..., 1) of the shortest arc."""
    end = nearest_sign(end, start)
    turn = np.arccos(np.clip(np.einsum("...i,...i", start, end), -1, 1))[..., None] / np.pi
    early, late = (share * np.sinc(share * turn) for share in (1 - shares, shares))
    return unit(early * start + late * end)
