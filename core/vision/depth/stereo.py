"""Depth and normals of a face from two cameras, side by side or one above the other.

Skin has too little contrast for small windows, and curves too much for large flat ones. So the
search bends both pictures by the surface found so far, and sweeps ever closer around it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...arrays import Bools, Floats
from ..camera import Camera
from ..frame import Image

_MARGIN = 0.13  # of the guide's size
# In pixels: how far each sweep reaches, its step, and its window's radius.
_SWEEPS = ((21.0, 1.5, 9), (6.0, 1.0, 6), (2.0, 0.5, 6), (1.0, 0.5, 6))
_LEAST_AGREEMENT = 0.4


@dataclass(frozen=True, eq=False)
class DepthMap:
    """The surface as a camera midway between the two would see it."""

    camera: Camera
    points: Floats  # (H, W, 3) in the world
    normals: Floats  # (H, W, 3), toward the cameras
    measured: Bools  # (H, W): elsewhere the two pictures disagree, and the surface is a guess

    def under(self, places: Floats) -> tuple[Floats, Floats, Bools]:
        """Return the surface, its normals and whether it is measured, in line with places."""
        pixels = np.nan_to_num(self.camera.project(places), nan=-1).round()
        kept = pixels.clip(0, np.subtract(self.camera.size, 1))
        x, y = kept.astype(int).T
        return self.points[y, x], self.normals[y, x], self.measured[y, x] & (kept == pixels).all(1)


def skin_detail(gray: Image) -> Floats:
    """Return the skin's texture at even contrast, without exposure and broad shading."""
    smooth = np.asarray(cv2.GaussianBlur(gray.astype(np.float32), (0, 0), 0.8), np.float32)
    detail = smooth - _blurred(smooth, 4)
    return np.asarray(detail / cv2.sqrt(cv2.blur(detail * detail, (9, 9)) + 1.5))


def depth_map(
    cameras: Sequence[Camera], details: Sequence[Floats], guide: Floats, close: bool = False
) -> DepthMap:
    """Return the surface around rough points (N, 3), from the first two cameras' `skin_detail`.

    The guide may be off by about a centimeter, or by a third of that if it is `close`.
    """
    middle, distance, baseline = _middle_camera(cameras, guide)
    focal, (width, height) = float(middle.focal[0]), middle.size
    pictures: list[Floats] = []
    for camera, detail, side in zip(cameras, details, (-0.5, 0.5), strict=False):
        matrix = middle.matrix.copy()
        matrix[0, 2] += side * focal * baseline / distance
        turn = middle.rotation @ camera.rotation.T
        maps = cv2.initUndistortRectifyMap(
            camera.matrix, camera.coefficients, turn, matrix, middle.size, cv2.CV_32FC1
        )
        pictures.append(np.asarray(cv2.remap(detail, *maps, cv2.INTER_CUBIC)))

    x, y = middle.project(guide).round().astype(int).T
    disparity, known = np.zeros((2, height, width), np.float32)
    disparity[y, x] = focal * baseline * (1 / middle.to_camera(guide)[:, 2] - 1 / distance)
    known[y, x] = 1
    disparity = _filled(disparity, known, 8)
    for reach, step, radius in _SWEEPS[close:]:
        offsets, agreement = _sweep(pictures, disparity, reach, step, radius)
        trust = np.square(np.clip(agreement - 0.2, 0, 1))
        found = np.asarray(cv2.medianBlur(disparity + offsets, 5), np.float32)
        disparity = _filled(found, trust, radius // 2)

    depth = 1 / (disparity / (focal * baseline) + 1 / distance)
    down, across = np.mgrid[:height, :width]
    plane = (np.dstack([across, down]) - middle.principal) / focal
    local = np.dstack([plane, np.ones_like(depth)]) * depth[..., None]
    points = ((local - middle.translation) @ middle.rotation).astype(np.float32)
    normals = np.cross(*np.gradient(_blurred(points, 2), axis=(0, 1)))
    normals /= np.maximum(np.linalg.norm(normals, axis=2, keepdims=True), 1e-20)
    measured = cv2.morphologyEx(
        (agreement > _LEAST_AGREEMENT).astype(np.uint8), cv2.MORPH_OPEN, np.ones((9, 9), np.uint8)
    )
    # Small islands are chance agreements in the background.
    _, islands, sizes, _ = cv2.connectedComponentsWithStats(measured, connectivity=4)
    large = sizes[:, cv2.CC_STAT_AREA] > 0.02 * measured.size
    return DepthMap(middle, points, normals, (measured > 0) & large[islands])


def _middle_camera(cameras: Sequence[Camera], guide: Floats) -> tuple[Camera, float, float]:
    """Return the camera whose rows are epipolar lines, the guide's depth, and the baseline."""
    first, second = cameras[0].center, cameras[1].center
    baseline, center = float(np.linalg.norm(second - first)), (first + second) / 2
    across = (second - first) / baseline
    ahead = guide.mean(axis=0) - center
    ahead -= across * (ahead @ across)
    distance = float(np.linalg.norm(ahead))
    rotation = np.array([across, np.cross(ahead, across) / distance, ahead / distance])
    matrix = np.diag([*[cameras[0].focal.mean()] * 2, 1.0])
    camera = Camera("middle", (1, 1), matrix, rotation=rotation, translation=-rotation @ center)
    pixels = camera.project(guide)
    extent = np.ptp(pixels, axis=0)
    matrix[:2, 2] = _MARGIN * extent - pixels.min(axis=0)
    width, height = np.ceil((1 + 2 * _MARGIN) * extent).astype(int) + 1
    return replace(camera, size=(width, height), matrix=matrix), distance, baseline


def _sweep(
    pictures: Sequence[Floats], disparity: Floats, reach: float, step: float, radius: int
) -> tuple[Floats, Floats]:
    """Return the change of disparity at which the pictures agree best, and their correlation."""
    down, across = np.indices(disparity.shape, np.float32)
    offsets = np.arange(-reach, reach + step / 2, step, dtype=np.float32)
    scores = np.empty((len(offsets), *disparity.shape), np.float32)
    for index, offset in enumerate(offsets):
        half = (disparity + offset) / 2
        first = cv2.remap(pictures[0], across + half, down, cv2.INTER_LINEAR)
        second = cv2.remap(pictures[1], across - half, down, cv2.INTER_LINEAR)
        power = _blurred(first * first + second * second, radius)
        scores[index] = 2 * _blurred(first * second, radius) / (power + 0.02)
    best = scores.argmax(axis=0).clip(1, len(offsets) - 2)
    before, peak, after = np.take_along_axis(scores, np.array([best - 1, best, best + 1]), 0)
    between = (after - before) / np.maximum(4 * peak - 2 * (before + after), 1e-6)
    return offsets[best] + step * between.clip(-1, 1), peak


def _blurred(values: Floats, radius: int) -> Floats:
    """Average under a tent, whose cost does not grow with its width."""
    box = (radius // 2 * 2 + 3,) * 2
    return np.asarray(cv2.blur(cv2.blur(values, box), box))


def _filled(values: Floats, trust: Floats, radius: int) -> Floats:
    """Smooth the trusted values, and spread them to where there are none."""
    total, weight = np.full_like(values, 1e-9 * np.median(values)), np.full_like(values, 1e-9)
    for reach, share in ((radius, 1), (3 * radius, 0.02), (10 * radius, 1e-3), (120, 1e-5)):
        total += share * _blurred(values * trust, reach)
        weight += share * np.maximum(_blurred(trust, reach), 0)
    return total / weight
