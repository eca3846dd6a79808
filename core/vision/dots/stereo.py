"""Pair the unlabeled dots of two cameras."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ...arrays import Floats, Ints
from ..camera import Camera
from ..triangulation import epipolar_distances, triangulate
from .detection import DotLook, find_dots

_NEIGHBORHOOD = 0.018  # meters
_ROUNDS = 8


def dots_in_space(
    cameras: Sequence[Camera], images: Sequence[Ints], looks: Sequence[DotLook]
) -> Floats:
    """Return the dots (N, 3) that two or more of the cameras see in one frame."""
    pixels = [find_dots(image, look).centers for image, look in zip(images, looks, strict=True)]
    points = np.zeros((0, 3))
    for second in range(1, len(cameras)):
        centers = np.array([camera.center for camera in cameras[:second]])
        first = int(np.linalg.norm(centers - cameras[second].center, axis=1).argmin())
        pair = slice(first, second + 1, second - first)
        found = _paired(cameras[pair], images[pair], looks[pair], pixels[pair])
        points = np.vstack([points, found[cdist(found, points).min(axis=1, initial=1) > 0.003]])
    return points


def possible_pairs(
    cameras: Sequence[Camera], pixels: Sequence[Floats], tolerance: float
) -> tuple[Ints, Ints, Floats, Floats]:
    """Return the pairs that lie on each other's epipolar lines, their points and their misses."""
    misses = epipolar_distances(cameras[0], cameras[1], pixels[0], pixels[1])
    left, right = np.nonzero(misses < tolerance)
    points = triangulate(cameras, np.array([pixels[0][left], pixels[1][right]]))[0]
    ahead = np.isfinite(points[:, 0])
    return left[ahead], right[ahead], points[ahead], misses[left, right][ahead]


def _paired(
    cameras: Sequence[Camera],
    images: Sequence[Ints],
    looks: Sequence[DotLook],
    pixels: Sequence[Floats],
) -> Floats:
    """Of the pairs on epipolar lines, keep those that look alike and make one smooth surface."""
    tolerance = max(0.4 * looks[0].radius, 1.0)
    left, right, points, misses = possible_pairs(cameras, pixels, tolerance)
    if len(points) < 3:
        return np.zeros((0, 3))
    forward = points - (cameras[0].center + cameras[1].center) / 2
    forward /= np.linalg.norm(forward, axis=1, keepdims=True)
    apart = cdist(points, points)
    rise = np.abs(forward @ points.T - (forward * points).sum(axis=1, keepdims=True))
    support = np.exp(-((apart / _NEIGHBORHOOD) ** 2) / 2) * (rise < 0.9 * apart)
    support[(left[:, None] == left) | (right[:, None] == right)] = 0
    merit = np.exp(2 * _likeness(cameras, images, points) - 2 * (misses / tolerance) ** 2)
    belief = np.ones(len(points))
    for _ in range(_ROUNDS):
        strength = merit * (support @ belief + 0.05) ** 2
        rivals = np.bincount(left, strength)[left] + np.bincount(right, strength)[right]
        belief = strength / (rivals - strength + 0.3)
    table = np.zeros((len(pixels[0]), len(pixels[1])))
    table[left, right] = belief
    chosen = np.zeros(table.shape, bool)
    chosen[linear_sum_assignment(table, maximize=True)] = True
    return np.asarray(points[chosen[left, right] & (belief > 0.5)])


def _likeness(cameras: Sequence[Camera], images: Sequence[Ints], points: Floats) -> Floats:
    """Return the correlation (N,) of the two cameras' views of a patch around each point."""
    steps = np.linspace(-0.012, 0.012, 13)
    across, down = cameras[0].rotation[:2] + cameras[1].rotation[:2]
    if min(np.linalg.norm(across), np.linalg.norm(down)) < 0.5:  # one camera is upside down
        across, down = 2 * cameras[0].rotation[:2]
    patch = (steps[:, None, None] * across + steps[:, None] * down).reshape(-1, 3) / 2
    views = []
    for camera, image in zip(cameras, images, strict=True):
        blur = 0.001 * camera.focal.mean() / np.median(camera.to_camera(points)[:, 2])
        smooth = cv2.blur(image, (2 * round(min(blur, 20)) + 1,) * 2)
        xs, ys = np.nan_to_num(camera.project(points[:, None] + patch)).astype(np.float32).T
        levels = cv2.remap(smooth, xs, ys, cv2.INTER_LINEAR).T.astype(float)
        levels -= levels.mean(axis=1, keepdims=True)
        views.append(levels / (np.linalg.norm(levels, axis=1, keepdims=True) + 1e-9))
    return np.asarray((views[0] * views[1]).sum(axis=1))
