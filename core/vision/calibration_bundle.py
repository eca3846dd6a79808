"""Bundle adjustment: every lens, camera and pose of the board, fitted together."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..arrays import Floats
from ..geometry.rigid import rigid_modes, rotation_matrices
from .camera import Camera

_PER_CAMERA = 18  # turn, shift, fx fy cx cy, and eight of distortion, as in `cv2.projectPoints`
_DISTORTION = 10  # where that starts
_MOST_STEPS = 100


@dataclass(frozen=True, eq=False)
class Bundle:
    """Cameras, and the poses in which they saw a board."""

    cameras: tuple[Camera, ...]
    corners: Floats  # (N, 3) on the board
    rotations: Floats  # (V, 3, 3) from the board to the world
    translations: Floats  # (V, 3)

    @property
    def points(self) -> Floats:
        """The corners in the world (V, N, 3)."""
        return self.corners @ self.rotations.swapaxes(1, 2) + self.translations[:, None]

    def misses(self, pixels: Floats) -> Floats:
        """Return the distance (C, V, N) from each seen corner to its projection; NaN if unseen."""
        projected = np.nan_to_num([camera.project(self.points) for camera in self.cameras], nan=1e6)
        distances: Floats = np.linalg.norm(projected - pixels, axis=-1)
        return distances


def rms(misses: Floats, axis: int | tuple[int, ...] | None = None) -> Floats:
    """Return the root mean square of the finite values, or NaN where there are none."""
    counts = np.isfinite(misses).sum(axis=axis)
    return np.sqrt(np.nansum(misses**2, axis=axis) / np.where(counts, counts, np.nan))


def adjust(bundle: Bundle, pixels: Floats) -> Bundle:
    """Return the bundle with the least squared error to `pixels` (C, V, N, 2), NaN if unseen.

    The first camera stays where it is, and each keeps its number of distortion coefficients.
    """
    cost, damping = np.nansum(bundle.misses(pixels) ** 2), 1e-4
    for _ in range(_MOST_STEPS):
        normal, gradient = _normal_equations(bundle, pixels)
        scale = _scale(normal)
        scaled = normal * scale * scale[:, None]
        while True:
            step = np.linalg.solve(scaled + damping * np.eye(len(scale)), scale * gradient)
            trial = _stepped(bundle, scale * step)
            if (reached := np.nansum(trial.misses(pixels) ** 2)) < cost:
                break
            if (damping := 10 * damping) > 1e3:
                return bundle
        bundle, gain, cost = trial, 1 - reached / cost, reached
        if gain < 1e-6 and damping < 1e-6:
            break
        damping = max(damping / 30, 1e-12)
    return bundle


def focal_doubts(bundle: Bundle, pixels: Floats) -> Floats:
    """Return the standard error (C,) of each focal length, as a share of it."""
    normal, _ = _normal_equations(bundle, pixels)
    scale = _scale(normal)
    inverse = np.linalg.inv(normal * scale * scale[:, None] + 1e-13 * np.eye(len(scale)))
    at = _PER_CAMERA * np.arange(len(bundle.cameras)) + 6
    noise = max(float(rms(bundle.misses(pixels))) / np.sqrt(2), 0.02)
    spread = noise * np.sqrt(np.abs(inverse[at, at])) * scale[at]
    return spread / np.abs([camera.focal[0] for camera in bundle.cameras])


def _scale(normal: Floats) -> Floats:
    """Return what gives each unknown a unit diagonal, and zero for those that are held."""
    diagonal = np.diag(normal)
    return np.where(diagonal > 0, diagonal, np.inf) ** -0.5


def _normal_equations(bundle: Bundle, pixels: Floats) -> tuple[Floats, Floats]:
    first_view, points = _PER_CAMERA * len(bundle.cameras), bundle.points
    count = first_view + 6 * len(points)
    normal, gradient = np.zeros((count, count)), np.zeros(count)
    motions = rigid_modes(points - bundle.translations[:, None]).transpose(0, 2, 3, 1)
    for number, (camera, seen) in enumerate(zip(bundle.cameras, pixels, strict=True)):
        local, zero = camera.to_camera(points).reshape(-1, 3), np.zeros(3)
        projected, slopes = cv2.projectPoints(local, zero, zero, camera.matrix, camera.coefficients)
        own = np.array(slopes, float).reshape(*seen.shape, _PER_CAMERA)
        by_pose = own[..., 3:6] @ camera.rotation @ motions
        own[..., _DISTORTION + len(camera.distortion) :] = 0
        own[..., :6] *= number > 0
        misses = seen - np.reshape(projected, seen.shape)
        rows = np.concatenate([own, by_pose, misses[..., None]], axis=-1)
        rows = np.where(np.isfinite(misses)[..., None], rows, 0).reshape(len(seen), -1, 25)
        for view, block in enumerate(rows.swapaxes(1, 2) @ rows):
            at = np.r_[
                _PER_CAMERA * number + np.arange(_PER_CAMERA), first_view + 6 * view + np.arange(6)
            ]
            normal[np.ix_(at, at)] += block[:-1, :-1]
            gradient[at] += block[:-1, -1]
    return normal, gradient


def _stepped(bundle: Bundle, step: Floats) -> Bundle:
    own, poses = np.split(step, [_PER_CAMERA * len(bundle.cameras)])
    cameras = []
    for camera, change in zip(bundle.cameras, own.reshape(-1, _PER_CAMERA), strict=True):
        turn, matrix = rotation_matrices(change[:3]), camera.matrix.copy()
        matrix[[0, 1, 0, 1], [0, 1, 2, 2]] += change[6:_DISTORTION]
        cameras.append(
            replace(
                camera,
                matrix=matrix,
                distortion=camera.distortion + change[_DISTORTION:][: len(camera.distortion)],
                rotation=turn @ camera.rotation,
                translation=turn @ camera.translation + change[3:6],
            )
        )
    poses = poses.reshape(-1, 6)
    rotations = rotation_matrices(poses[:, :3]) @ bundle.rotations
    return Bundle(tuple(cameras), bundle.corners, rotations, bundle.translations + poses[:, 3:])
