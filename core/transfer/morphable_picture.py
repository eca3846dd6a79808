"""Fitting a morphable model and a camera to landmarks in one picture.

Gauss-Newton on the camera's turn, the head's place and size in the picture, the focal length and
the weights, with a Cauchy loss on each landmark. Millimeters and pixels inside.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..geometry.rigid import Similarity, nearest_rotations, rotation_matrices
from .morphable import SLIDER_LIMIT, MorphableModel
from .morphable_fit import ModelSkin, robust_precisions, unlikely_head
from .morphable_settings import MorphFitSettings

FEWEST_LANDMARKS, MAX_LANDMARKS = 6, 2_000
SENSOR = 36.0  # millimeters across the picture's longer side, for quoting a focal length
_USUAL_LENS, _LENS_DOUBT = 50.0, 0.7  # the doubt is of the logarithm
_USUAL_NOISE = 1.0  # millimeters on the face
_POSE = 7


@dataclass(frozen=True, eq=False)
class PictureLandmarks:
    size: tuple[int, int]  # the picture's width and height
    names: tuple[str, ...]
    vertices: Ints  # (N,) of the model
    pixels: Floats  # (N, 2) from the picture's top left corner


@dataclass(frozen=True, eq=False)
class PictureCamera:
    """A pinhole at the picture's center. As in Blender, it looks along its -Z, with Y up."""

    from_model: Similarity  # rigid
    lens: float  # millimeters
    size: tuple[int, int]

    def project(self, points: Floats) -> Floats:
        """Return the pixels (N, 2) of points in the model's space."""
        seen, focal = self.from_model.apply(points), self.lens / SENSOR * max(self.size)
        pixels: Floats = np.divide(self.size, 2) + focal * seen[:, :2] / seen[:, 2:] * [-1, 1]
        return pixels


@dataclass(frozen=True, eq=False)
class PictureFit:
    weights: Floats  # (K,) in standard deviations
    camera: PictureCamera
    misses: Floats  # (N,) pixels
    warnings: tuple[str, ...]

    def summary(self) -> str:
        return (
            f"The landmarks miss by {self.misses.mean():.1f} pixels on average, with a "
            f"{self.camera.lens:.0f} mm lens"
        )


def fit_picture(
    model: MorphableModel,
    landmarks: PictureLandmarks,
    settings: MorphFitSettings | None = None,
    lens: float | None = None,
) -> PictureFit:
    """Fit the model and a camera. `lens` is the 35 mm equivalent focal length, if it is known."""
    _check(model, landmarks, lens)
    settings, millimeters = settings or MorphFitSettings(), model.millimeters
    points = millimeters * model.mean.positions[landmarks.vertices].astype(np.float64)
    modes = millimeters * model.components[:, landmarks.vertices].astype(np.float64)
    center = points.mean(axis=0)
    points, goals = points - center, (landmarks.pixels - np.divide(landmarks.size, 2)) * [1, -1]
    per_lens = max(landmarks.size) / SENSOR
    focal = (lens or _USUAL_LENS) * per_lens, 1e-6 if lens else _LENS_DOUBT

    # A face is nearly flat, so a turn to the left can pass for one to the right: try both.
    affine = np.linalg.lstsq(points, goals - goals.mean(axis=0), rcond=None)[0].T
    guess = nearest_rotations(np.vstack([affine, np.cross(*affine) / np.linalg.norm(affine)]))
    turns = rotation_matrices(0.8 * np.vstack([np.zeros(3), np.eye(3)[:2], -np.eye(3)[:2]]))
    views = [_View(points, modes, goals, turn @ guess, focal) for turn in turns]
    zoom = views[0].zoom
    for view in views:
        for noise in np.geomspace(15, 3, 10):
            view.improve(noise * zoom, 1e6)
    view = min(views, key=lambda each: np.log1p(np.square(each.misses() / (5 * zoom))).sum())
    noise = 3 * view.zoom
    for _ in range(30):
        spent = view.improve(noise, settings.prior)
        # The misses understate the noise by what the fit has spent on following it.
        left = max(goals.size - spent, 0)
        squares = goals.size * (np.median(view.misses()) / 1.18) ** 2
        noise = float(np.sqrt((squares + 2 * (_USUAL_NOISE * view.zoom) ** 2) / (left + 2)))

    shift = np.array([*(view.place / view.zoom), -view.focal / view.zoom]) - view.turn @ center
    camera = PictureCamera(
        Similarity(view.turn, shift / millimeters), view.focal / per_lens, landmarks.size
    )
    misses, warnings = view.misses(), unlikely_head(view.weights)
    if (ModelSkin(model).normals[landmarks.vertices] @ view.turn[2]).mean() < 0:
        warnings.append(
            "The camera sees the landmarks from behind. Check that left and right are the "
            "person's own, and that the picture is not mirrored."
        )
    if np.median(misses) > 4 * view.zoom:
        warnings.append("The fit is poor. Check the landmarks' places and names.")
    elif len(stray := np.flatnonzero(misses > max(5 * noise, 4 * view.zoom))):
        names = ", ".join(f"'{landmarks.names[each]}'" for each in stray[:8])
        warnings.append(f"The fit leaves out the landmarks {names}. Check their places.")
    return PictureFit(view.weights, camera, misses, tuple(warnings))


class _View:
    """Size in the picture and focal length are solved for; distance is tied to both."""

    def __init__(
        self, points: Floats, modes: Floats, goals: Floats, turn: Floats, focal: tuple[float, float]
    ) -> None:
        self._points, self._modes, self._goals, self._usual = points, modes, goals, focal
        self.turn, self.place, self.focal = turn, goals.mean(axis=0), focal[0]
        # Pixels in a millimeter at the landmarks' middle.
        self.zoom = float(np.linalg.norm(goals - self.place) / np.linalg.norm(points))
        self.weights: Floats = np.zeros(len(modes))

    def _seen(self) -> tuple[Floats, Floats, Floats]:
        arms = self.zoom * (self._points + np.tensordot(self.weights, self._modes, 1)) @ self.turn.T
        depths = np.maximum(1 - arms[:, 2:] / self.focal, 0.1)
        return arms, depths, (arms[:, :2] + self.place) / depths

    def misses(self) -> Floats:
        misses: Floats = np.linalg.norm(self._goals - self._seen()[2], axis=1)
        return misses

    def improve(self, noise: float, prior: float) -> float:
        """Take one step, and return how many degrees of freedom the landmarks decide."""
        arms, depths, pixels = self._seen()
        ways = np.concatenate(
            [
                np.cross(np.eye(3)[:, None], arms),
                np.broadcast_to(np.eye(3)[:2, None], (2, *arms.shape)),
                [arms, arms * [0, 0, -1]],  # the logs of the zoom and of the focal length
                self.zoom * self._modes @ self.turn.T,
            ]
        )
        rows = ((ways[..., :2] + ways[..., 2:] * pixels / self.focal) / depths).reshape(
            len(ways), -1
        )
        weighted = rows * np.repeat(robust_precisions(self.misses() / 2**0.5, noise), 2)
        stiffness = np.r_[np.full(6, 1e-9), self._usual[1] ** -2, np.full(len(self.weights), prior)]
        state = np.r_[np.zeros(6), np.log(self.focal / self._usual[0]), self.weights]
        covariance = np.linalg.inv(weighted @ rows.T + np.diag(stiffness))
        step = covariance @ (weighted @ (self._goals - pixels).ravel() - stiffness * state)
        step /= max(np.abs(step[[0, 1, 2, 5, 6]]).max() / 0.4, 1)
        self.turn, self.place = rotation_matrices(step[:3]) @ self.turn, self.place + step[3:5]
        self.zoom, self.focal = self.zoom * np.exp(step[5]), self.focal * np.exp(step[6])
        self.weights = np.clip(self.weights + step[_POSE:], -SLIDER_LIMIT, SLIDER_LIMIT)
        return float(len(step) - covariance.diagonal() @ stiffness)


def _check(model: MorphableModel, landmarks: PictureLandmarks, lens: float | None) -> None:
    count = len(np.unique(landmarks.vertices))
    if count < FEWEST_LANDMARKS or len(landmarks.vertices) > MAX_LANDMARKS:
        raise FacewrightError(
            f"There are {count} different landmarks. Give from {FEWEST_LANDMARKS} to "
            f"{MAX_LANDMARKS:,}."
        )
    if lens is not None and not 5 <= lens <= 2000:
        raise FacewrightError(f"The lens must be from 5 to 2000 mm, not {lens:g}. Correct it.")
    for name, vertex, pixel in zip(
        landmarks.names, landmarks.vertices, landmarks.pixels, strict=True
    ):
        if not 0 <= vertex < len(model.mean.positions) or not np.isfinite(pixel).all():
            raise FacewrightError(
                f"The landmark '{name}' needs a place in the picture, and a vertex from 0 to "
                f"{len(model.mean.positions) - 1}. Correct it."
            )
    for points in (landmarks.pixels, model.mean.positions[landmarks.vertices]):
        extents = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
        if extents[1] <= 0.02 * extents[0]:
            raise FacewrightError("The landmarks lie on one line. Spread them over the face.")
