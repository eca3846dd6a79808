"""Compare dot tracks with a simulated shoot's truth. Neither tracker nor training sees it."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ..core.arrays import Bools, Floats, Ints
from ..core.geometry.rigid import fit_rigid_frames, fit_similarity, move_frames
from ..core.vision.dots.model import DotModel
from ..core.vision.dots.prior import pixels_per_meter
from ..core.vision.dots.tracks import DotState, DotTracks
from .head_camera import Shoot
from .head_camera_actor import DOT_COUNT, DOT_RADIUS


@dataclass(frozen=True, eq=False)
class Score:
    """A painted dot that has no marker counts as wrong whenever it is visible."""

    in_pictures: Floats  # (C, F, N) meters from each painted dot to its marker; NaN if unseen
    in_space: Floats  # (F, N); NaN unless the sample is tracked, with no flag
    visible: Bools  # (C, F, N)

    @property
    def labeled(self) -> float:
        """Of the dots visible in each picture, the share that the right marker is on."""
        return float(np.mean(self.in_pictures[self.visible] < DOT_RADIUS))

    @property
    def triangulated(self) -> float:
        """Of the samples visible to every camera, the share within a dot's radius in space."""
        return float(np.mean(self.in_space[self.visible.all(axis=0)] < DOT_RADIUS))

    @property
    def error(self) -> float:
        """The mean distance in meters over every tracked sample, right or wrong."""
        return float(np.nanmean(self.in_space))

    def __str__(self) -> str:
        labeled = f"{self.labeled:.2%} labeled right in the pictures"
        if len(self.visible) == 1:
            return labeled
        return f"{labeled}, {self.triangulated:.2%} in space, {1000 * self.error:.3f} mm mean"


def true_dots(model: DotModel, training: Shoot) -> Ints:
    """Return the painted dot that each marker stands for in the training's rest frame, or -1."""
    truth = training.dot_positions[0]
    apart = [
        cdist(camera.project(model.rest), true.project(truth)) / pixels_per_meter(true, truth)
        for camera, true in zip(model.cameras, training.cameras, strict=False)
    ]
    distances = np.where(model.facing[..., None], apart, 0).max(axis=0)
    distances += 0.02 * cdist(model.rest, truth) * (len(apart) > 1)  # not one behind the face
    markers, dots = linear_sum_assignment(np.minimum(distances, 0.003))
    found = np.full(len(model.rest), -1)
    found[markers] = np.where(distances[markers, dots] < 0.003, dots, -1)
    return found


def expression_error(positions: Floats, truth: Floats) -> tuple[float, float]:
    """Return the mean error, and size, of the motion (F, M, 3) with the head's own taken out."""

    def motion(frames: Floats) -> Floats:
        sized = frames * fit_similarity(frames[0], truth[0]).scale
        still = move_frames(sized, *fit_rigid_frames(sized, truth[0], np.ones(sized.shape[:2])))
        return np.asarray(still - still[0])

    found, true = motion(positions), motion(truth)
    return float(np.linalg.norm(found - true, axis=2).mean()), float(
        np.linalg.norm(true, axis=2).mean()
    )


def score(tracks: DotTracks, dots: Ints, shoot: Shoot) -> Score:
    """Score tracks whose markers stand for the painted `dots` (M,)."""
    frames = slice(tracks.first_frame, tracks.first_frame + len(tracks.states))
    truth, cameras = shoot.dot_positions[frames], shoot.cameras[: tracks.pixels.shape[1]]

    def by_dot(distances: Floats) -> Floats:
        spread = np.full((len(truth), DOT_COUNT), np.nan)
        spread[:, dots[dots >= 0]] = distances[:, dots >= 0]
        return spread

    in_pictures = [
        by_dot(np.linalg.norm(pixels - camera.project(truth[:, dots]), axis=2))
        / pixels_per_meter(camera, truth[0])
        for camera, pixels in zip(cameras, tracks.pixels.swapaxes(0, 1), strict=True)
    ]
    apart = np.linalg.norm(tracks.positions - truth[:, dots], axis=2)
    in_space = by_dot(np.where(tracks.states == DotState.TRACKED, apart, np.nan))
    return Score(np.array(in_pictures), in_space, shoot.dot_visible[: len(cameras), frames])
