"""Rigid and similarity transforms: fitting them, and their small motions."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats


@dataclass(frozen=True, eq=False)
class Similarity:
    """Takes a point `p` to `scale * rotation @ p + translation`."""

    rotation: Floats
    translation: Floats
    scale: float = 1.0

    def apply(self, points: Floats) -> Floats:
        return self.turn(points) + self.translation

    def turn(self, vectors: Floats) -> Floats:
        """Transform directions or deltas (..., 3), which ignore the translation."""
        return self.scale * vectors @ self.rotation.T

    def inverse(self) -> "Similarity":
        rotation = self.rotation.T
        return Similarity(rotation, -rotation @ self.translation / self.scale, 1 / self.scale)

    def after(self, first: "Similarity") -> "Similarity":
        """Return the transform that applies `first` and then this one."""
        rotation = self.rotation @ first.rotation
        return Similarity(rotation, self.apply(first.translation), self.scale * first.scale)


def nearest_rotations(matrices: Floats) -> Floats:
    """Return the closest proper rotation to each matrix (..., 3, 3)."""
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    rotations: Floats = left @ right
    return rotations


def fit_similarity(source: Floats, target: Floats) -> Similarity:
    """Return the similarity that best takes `source` (N, 3) onto `target`.

    The scale is the ratio of the clouds' sizes, so a poor match does not shrink it.
    """
    source_center, target_center = source.mean(axis=0), target.mean(axis=0)
    source, target = source - source_center, target - target_center
    rotation = nearest_rotations(target.T @ source)
    scale = float(np.linalg.norm(target) / np.linalg.norm(source))
    return Similarity(rotation, target_center - scale * rotation @ source_center, scale)


def fit_rigid_frames(frames: Floats, target: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return rotations (F, 3, 3) and translations (F, 3) that take each frame onto `target`.

    `target` is (N, 3), or one per frame. All must be finite; give absent points zero in
    `weights` (F, N).
    """
    totals = np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
    shares = (weights / totals).astype(frames.dtype)[:, None]
    weighted = np.swapaxes(target, -1, -2).astype(frames.dtype, order="C") * shares
    centers, target_centers = shares @ frames, weighted.sum(axis=2)
    moments = weighted @ frames - target_centers[..., None] * centers
    rotations = nearest_rotations(moments.astype(np.float64))
    return rotations, target_centers - (rotations @ centers.transpose(0, 2, 1))[..., 0]


def move_frames(frames: Floats, rotations: Floats, translations: Floats) -> Floats:
    """Apply one rigid motion to each frame (F, N, 3)."""
    moved: Floats = frames @ np.ascontiguousarray(rotations.transpose(0, 2, 1), frames.dtype)
    # Broadcasting over an axis of three is slower than this copy.
    moved += translations.astype(frames.dtype)[:, None].repeat(moved.shape[-2], axis=1)
    return moved


def rigid_modes(points: Floats) -> Floats:
    """Return how points (..., N, 3) move, as (..., 6, N, 3), under small rigid motions.

    The first three modes turn about the axes by one radian, the rest shift by one unit.
    """
    axes = np.eye(3)[:, None]
    turns = np.cross(axes, points[..., None, :, :])
    return np.concatenate([turns, np.broadcast_to(axes, turns.shape)], axis=-3)


def rotation_matrices(vectors: Floats) -> Floats:
    """Return rotations (..., 3, 3) for axis-times-angle vectors (..., 3)."""
    angles = np.linalg.norm(vectors, axis=-1)[..., None, None].astype(np.float64)
    cross = np.cross(np.eye(3), vectors[..., None, :])
    first, second = np.sinc(angles / np.pi), np.sinc(angles / (2 * np.pi)) ** 2 / 2
    rotations: Floats = np.eye(3) + first * cross + second * cross @ cross
    return rotations


def undoing(motions: Floats, center: Floats) -> tuple[Floats, Floats]:
    """Return the rotations and translations that undo small motions (F, 6) about a center."""
    rotations = rotation_matrices(-motions[:, :3])
    return rotations, center - (rotations @ (center + motions[:, 3:])[..., None])[..., 0]


def squared_lengths(vectors: Floats) -> Floats:
    """Return the squared length of each vector (..., 3); much faster than a sum on that axis."""
    squares: Floats = np.square(vectors).reshape(-1, 3) @ np.ones(3, vectors.dtype)
    return squares.reshape(vectors.shape[:-1])
