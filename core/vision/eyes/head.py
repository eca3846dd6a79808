"""Where the head is in each frame, to a fraction of a millimeter.

A helmet that slips by one millimeter would pass for five degrees of gaze. The face model's
landmarks are too unsteady for that, so patches of skin are matched with one frame. No skin is
still, so the pose is solved together with the motion that a rig says the skin can make.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.interpolate import griddata

from ...arrays import Floats
from ...geometry.rigid import Similarity, rotation_matrices
from ...progress import Progress, Steps
from ..camera import Camera
from ..face_landmarks import EYE_CONTOURS, INNER_CORNER, OUTER_CORNER, FaceLandmarks
from ..flow import follow_points
from ..frame import Image
from ..triangulation import triangulate
from .likeness import CORNERS, Likeness

# Landmarks down the nose, at the eyes' corners, and on the temples and the forehead.
_STEADY = np.array([168, 6, 197, 195, 5, 122, 351, 133, 362, 33, 263, 143, 372, 21, 251, 10, 151])
# Tendons tie the eyes' inner corners to the skull, so they keep their height when the skin rises.
_TIED = np.array([133, 362, 243, 463])
_OUTER_CORNERS_APART = 0.09
_PATCHES, _WINDOW = 130, 17
_LANDMARK_NOISE, _PATCH_NOISE = 0.002, 0.00012


class Sight(NamedTuple):
    """One camera's picture of a frame."""

    gray: Image
    bare: Image  # without its dots
    face: FaceLandmarks | None


def landmarks_in_space(cameras: Sequence[Camera], faces: Sequence[FaceLandmarks]) -> Floats:
    """Return the landmarks (468, 3) in the world. One camera takes the face to be an adult's."""
    if len(cameras) > 1:
        return triangulate(cameras, np.array([face.points[:, :2] for face in faces]))[0]
    camera, points = cameras[0], faces[0].points
    depths = 1 + (points[:, 2:] - points[CORNERS, 2].mean()) / camera.focal.mean()
    local = np.column_stack([camera.normalize(points[:, :2]), np.ones(len(points))]) * depths
    local *= _OUTER_CORNERS_APART / np.linalg.norm(local[CORNERS[0, 0]] - local[CORNERS[1, 0]])
    return np.asarray((local - camera.translation) @ camera.rotation)


def skin_in_space(cameras: Sequence[Camera], sights: Sequence[Sight], landmarks: Floats) -> Floats:
    """Return points (N, 3) of the skin that two cameras agree on, far more exactly than landmarks.

    The landmarks bend the second picture onto the first, and optical flow does the rest.
    """
    if len(cameras) < 2:
        return np.zeros((0, 3))
    first, second = (camera.project(landmarks) for camera in cameras[:2])
    step, (height, width) = 4, sights[0].gray.shape
    grid = np.mgrid[:height:step, :width:step][::-1].transpose(1, 2, 0) + (step - 1) / 2
    coarse = griddata(first, second, grid, fill_value=-1e4).astype(np.float32)
    bend = cv2.resize(cv2.blur(coarse, (3, 3)), None, fx=step, fy=step)[:height, :width]
    flat = _flattened(sights[0].gray)
    bent = cv2.remap(_flattened(sights[1].gray), bend[..., 0], bend[..., 1], cv2.INTER_LINEAR)
    inside = cv2.erode((bend[..., 0] > 0).astype(np.uint8), np.ones((9, 9), np.uint8))
    starts = cv2.goodFeaturesToTrack(flat, 600, 0.001, 8, mask=inside, blockSize=7)
    if starts is None:
        return np.zeros((0, 3))
    ends, found = follow_points(flat, bent, np.asarray(starts), window=21, levels=1)
    others = cv2.remap(bend, ends[..., 0], ends[..., 1], cv2.INTER_LINEAR)
    points, errors = triangulate(cameras[:2], np.array([starts[:, 0], others[:, 0]]))
    return points[found & (errors < 0.3)]


class HeadTracker:
    """Finds the head's pose from one frame alone, so nothing drifts and chunks agree."""

    def __init__(
        self, cameras: Sequence[Camera], sights: Sequence[Sight], world: Floats, likeness: Likeness
    ) -> None:
        self._cameras, self.rest = cameras, likeness.pose
        self.landmarks = self.rest.inverse().apply(world)
        self._views, places = [], []
        for camera, (gray, _, face) in zip(cameras, sights, strict=True):
            assert face is not None
            flat, pixels = _flattened(gray), face.points[:, :2]
            patches = np.vstack([_choose_patches(flat, pixels, self.landmarks), pixels[_TIED]])
            self._views.append((flat, pixels[_STEADY], patches))
            nearness = (np.linalg.norm(patches[:, None] - pixels, axis=2) + 1) ** -4
            depths = nearness @ camera.to_camera(world)[:, 2] / nearness.sum(axis=1)
            rays = camera.rays(patches)
            on_skin = camera.center + rays * (depths / (rays @ camera.rotation[2]))[:, None]
            places.append(np.vstack([self.landmarks[_STEADY], self.rest.inverse().apply(on_skin)]))
        self._places = places
        ends = np.cumsum([len(each) for each in places])[:-1]
        tied = np.concatenate([np.arange(len(each))[::-1] < len(_TIED) for each in places])
        self._modes = np.split(likeness.modes(np.vstack(places), tied), ends)
        self._noise = [
            np.where(np.arange(len(each)) < len(_STEADY), _LANDMARK_NOISE, _PATCH_NOISE)
            for each in places
        ]

    def match(self, sights: Sequence[Sight]) -> list[Floats]:
        """Return where each camera shows its steady landmarks and its patches; NaN if nowhere."""
        matches = []
        for (gray, _, face), (reference, marks, patches) in zip(sights, self._views, strict=True):
            found = np.full((len(marks) + len(patches), 2), np.nan)
            if face is not None:
                found[: len(marks)] = face.points[_STEADY, :2]
                found[len(marks) :] = _follow(reference, gray, marks, found[: len(marks)], patches)
            matches.append(found)
        return matches

    def pose(self, matches: Sequence[Floats]) -> Similarity | None:
        """Return the transform from the head to the world, if a camera sees the face."""
        return self._fit(matches)[0] if any(np.isfinite(each).any() for each in matches) else None

    def learn(self, frames: Sequence[Sequence[Floats]]) -> Steps[None]:
        """Trust each patch by how well it is explained in these frames' matches."""
        expected = self._noise
        for done in range(2):
            yield Progress(done / 2, "Steadying the head")
            misses = [self._fit(matches)[1] for matches in frames]
            self._noise = []
            for index, prior in enumerate(expected):
                seen = np.array([frame[index] for frame in misses])
                spread = np.quantile(np.nan_to_num(seen, nan=0.003), 0.8, axis=0)
                self._noise.append(np.hypot(spread, 0.7 * prior))

    def _fit(self, matches: Sequence[Floats]) -> tuple[Similarity, list[Floats]]:
        """Return the pose, and each match's distance from it in meters."""
        turn, shift = self.rest.rotation, self.rest.translation
        skin = np.zeros(self._modes[0].shape[2])
        prior = np.concatenate([np.full(6, 1e-3), np.ones(len(skin))])
        for slack in (0.01, 0.002, 0.0005, 0.0002, 0.0, 0.0):
            hessian, gradient, distances = np.diag(prior), np.append(np.zeros(6), skin), []
            for camera, places, modes, noise, pixels in zip(
                self._cameras, self._places, self._modes, self._noise, matches, strict=True
            ):
                arms = (places + modes @ skin) @ turn.T
                shown, by_point = camera.project_with_jacobian(arms + shift)
                size = camera.to_camera(shift)[2] / camera.focal.mean()
                misses, by_point = size * (shown - pixels), size * np.nan_to_num(by_point)
                distances.append(np.linalg.norm(misses, axis=1))
                spread = noise**2 + slack**2
                weights = np.nan_to_num(spread / (spread + 0.25 * distances[-1] ** 2) ** 2)
                by_turn = np.cross(arms[:, None], by_point)
                rows = np.dstack([by_turn, by_point, by_point @ turn @ modes]).reshape(
                    -1, len(prior)
                )
                weighted = rows.T * np.repeat(weights, 2)
                hessian += weighted @ rows
                gradient += weighted @ np.nan_to_num(misses).ravel()
            step = -np.linalg.solve(hessian, gradient)
            turn, shift, skin = (
                rotation_matrices(step[:3]) @ turn,
                shift + step[3:6],
                skin + step[6:],
            )
        return Similarity(turn, shift), distances


def _flattened(gray: Image) -> Image:
    """Return the skin's detail without its shading."""
    smooth = cv2.GaussianBlur(gray.astype(np.float32), (0, 0), 0.8) + 8
    return np.asarray(cv2.convertScaleAbs(smooth / cv2.blur(smooth, (15, 15)), alpha=170), np.uint8)


def _choose_patches(flat: Image, pixels: Floats, landmarks: Floats) -> Floats:
    mask = np.zeros(flat.shape, np.uint8)
    cv2.fillConvexPoly(
        mask, cv2.convexHull(pixels[landmarks[:, 1] > -0.038].astype(np.int32)), (1,)
    )
    # Higher up the forehead is stiller, while the face's outline is no skin at all.
    mask = np.asarray(cv2.dilate(mask, np.ones((30, 1), np.uint8), anchor=(0, 0)), np.uint8)
    mask = np.asarray(cv2.erode(mask, np.ones((1, 17), np.uint8)), np.uint8)
    for eye in pixels[EYE_CONTOURS]:
        width = float(np.linalg.norm(eye[OUTER_CORNER] - eye[INNER_CORNER]))
        cv2.circle(mask, eye.mean(axis=0).astype(int).tolist(), round(0.62 * width), (0,), -1)
    spacing = np.linalg.norm(pixels[CORNERS[0, 0]] - pixels[CORNERS[1, 0]]) / 16
    corners = cv2.goodFeaturesToTrack(flat, _PATCHES, 0.002, float(spacing), mask=mask, blockSize=7)
    return np.zeros((0, 2)) if corners is None else corners.reshape(-1, 2).astype(float)


def _follow(reference: Image, gray: Image, marks: Floats, now: Floats, patches: Floats) -> Floats:
    """Return where the reference's patches are now, given landmarks then and now."""
    before, after = (points @ np.array([1, 1j]) for points in (marks, now))
    gain, offset = np.polyfit(before, after, 1)
    matrix = np.array([[gain.real, -gain.imag, offset.real], [gain.imag, gain.real, offset.imag]])
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    aligned = _flattened(np.asarray(cv2.warpAffine(gray, matrix, gray.shape[::-1], flags=flags)))
    ends, found = follow_points(reference, aligned, patches, _WINDOW, levels=2)
    return np.where(found[:, None], ends @ matrix[:, :2].T + matrix[:, 2], np.nan)
