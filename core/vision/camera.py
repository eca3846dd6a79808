"""A pinhole camera with lens distortion, in OpenCV's conventions.

The camera looks along +Z with +X right and +Y down. Pixel centers are at whole numbers.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import Bools, Floats
from ..errors import FacewrightError
from .frame import Frame

__all__ = ["Camera", "Frame"]

_COEFFICIENTS = 8
_NEWTON_STEPS = 20
_WIDEST = 6.0  # tangent of the widest angle from the axis, 80 degrees


@dataclass(frozen=True, eq=False)
class Camera:
    """A world point `p`, in meters, is at `rotation @ p + translation` in the camera's axes."""

    name: str
    size: tuple[int, int]  # width, height
    matrix: Floats  # (3, 3), without skew
    distortion: Floats = field(default_factory=lambda: np.zeros(5))  # k1 k2 p1 p2 [k3 [k4 k5 k6]]
    rotation: Floats = field(default_factory=lambda: np.eye(3))
    translation: Floats = field(default_factory=lambda: np.zeros(3))

    def __post_init__(self) -> None:
        for name, shape in (
            ("matrix", (3, 3)),
            ("distortion", (-1,)),
            ("rotation", (3, 3)),
            ("translation", (3,)),
        ):
            object.__setattr__(self, name, np.array(getattr(self, name), float).reshape(shape))
        object.__setattr__(self, "size", (int(self.size[0]), int(self.size[1])))
        if self.distortion[_COEFFICIENTS:].any():
            raise FacewrightError(
                f"Camera '{self.name}' has thin-prism or tilt distortion, which is not supported. "
                f"Calibrate it with at most {_COEFFICIENTS} coefficients."
            )

    @property
    def center(self) -> Floats:
        """Where the camera is in the world."""
        return -self.rotation.T @ self.translation

    @property
    def focal(self) -> Floats:
        """The focal lengths across and down, in pixels."""
        return np.diag(self.matrix)[:2]

    @property
    def principal(self) -> Floats:
        """The pixel on the lens's axis."""
        return self.matrix[:2, 2]

    @cached_property
    def coefficients(self) -> Floats:
        """The distortion as all eight of k1 k2 p1 p2 k3 k4 k5 k6."""
        return np.concatenate([self.distortion, np.zeros(_COEFFICIENTS)])[:_COEFFICIENTS]

    @cached_property
    def reach(self) -> float:
        """The tangent of the angle from the axis past which the lens model folds back."""
        radii = np.linspace(0, _WIDEST, 1201)
        folded = np.flatnonzero(~(np.diff(radii * self._radial(radii**2)[0]) > 0))
        return float(radii[folded[0]]) if len(folded) else _WIDEST

    def to_camera(self, points: Floats) -> Floats:
        """Return world points (..., 3) in the camera's axes; the last column is their depth."""
        return np.asarray(points, float) @ self.rotation.T + self.translation

    def project(self, points: Floats) -> Floats:
        """Return the pixels (..., 2) of world points (..., 3); NaN for those behind the camera."""
        return self._bend(self._on_plane(points)[0]) * self.focal + self.principal

    def project_with_jacobian(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the pixels (..., 2), and their derivatives (..., 2, 3) by the world points."""
        plane, depth = self._on_plane(points)
        by_point = (self.rotation[:2] - plane[..., None] * self.rotation[2]) / depth[..., None]
        jacobian = self.focal[:, None] * (self._bend_jacobian(plane) @ by_point)
        return self._bend(plane) * self.focal + self.principal, jacobian

    def sees(self, points: Floats) -> Bools:
        """Return which world points fall inside the picture, whatever may hide them."""
        pixels = self.project(points)
        inside = ((pixels >= -0.5) & (pixels <= np.subtract(self.size, 0.5))).all(axis=-1)
        return inside & (np.linalg.norm(self._on_plane(points)[0], axis=-1) <= self.reach)

    def normalize(self, pixels: Floats) -> Floats:
        """Return where the pixels' rays meet the plane at depth 1, in the camera's axes.

        A pixel that no ray reaches, as in the corners of a badly calibrated lens, gives NaN.
        """
        bent = (np.asarray(pixels, float) - self.principal) / self.focal
        if not self.distortion.any():
            return bent
        plane = bent
        with np.errstate(all="ignore"):
            for _ in range(_NEWTON_STEPS):
                radius = np.linalg.norm(plane, axis=-1, keepdims=True)
                plane = plane * np.minimum(1, 0.999 * self.reach / radius)
                miss = self._bend(plane) - bent
                if not (np.abs(miss) > 1e-12).any():
                    break
                (a, b), (_, d) = np.moveaxis(self._bend_jacobian(plane), (-2, -1), (0, 1))
                x, y = miss[..., 0], miss[..., 1]
                step = np.stack([d * x - b * y, a * y - b * x], axis=-1)
                plane = plane - step / (a * d - b * b)[..., None]
            reached = (np.abs(self._bend(plane) - bent) < 1e-7).all(axis=-1, keepdims=True)
        return np.where(reached, plane, np.nan)

    def undistort(self, pixels: Floats) -> Floats:
        """Return the pixels (..., 2) as a perfect lens with the same matrix would place them."""
        return self.normalize(pixels) * self.focal + self.principal

    def rays(self, pixels: Floats) -> Floats:
        """Return the unit world directions (..., 3) from `center` through the pixels."""
        plane = self.normalize(pixels)
        directions = plane @ self.rotation[:2] + self.rotation[2]
        return directions / np.linalg.norm(directions, axis=-1, keepdims=True)

    def radial_polynomial(self, terms: int) -> Floats:
        """Return k1, k2, ... of the plain polynomial that is nearest this lens over its picture."""
        corner = np.maximum(self.principal, self.size - self.principal) / self.focal
        radii = np.linspace(0, self.reach, 2000)
        bent = radii * self._radial(radii**2)[0]
        shown = bent <= np.linalg.norm(corner)
        powers = radii[shown, None] ** (3 + 2 * np.arange(terms))
        return np.linalg.lstsq(powers, (bent - radii)[shown], rcond=None)[0]

    def resized(self, size: tuple[int, int]) -> "Camera":
        """Return the camera whose pictures are these, scaled to another size."""
        scale = np.divide(size, self.size)
        matrix = np.diag([*(self.focal * scale), 1.0])
        matrix[:2, 2] = (self.principal + 0.5) * scale - 0.5
        return replace(self, size=size, matrix=matrix)

    def moved(self, rotation: Floats, translation: Floats) -> "Camera":
        """Return the camera carried along as each point goes to `rotation @ p + translation`."""
        turned = self.rotation @ np.transpose(rotation)
        return replace(self, rotation=turned, translation=self.translation - turned @ translation)

    def _on_plane(self, points: Floats) -> tuple[Floats, Floats]:
        local = self.to_camera(points)
        depth = np.where(local[..., 2:] > 1e-9, local[..., 2:], np.nan)
        return local[..., :2] / depth, depth

    def _radial(self, square: Floats) -> tuple[Floats, Floats]:
        """Return the radial gain at a squared radius, and its derivative by that."""
        k1, k2, _, _, k3, k4, k5, k6 = self.coefficients.tolist()
        gain = 1 + square * (k1 + square * (k2 + square * k3))
        slope = k1 + square * (2 * k2 + 3 * k3 * square)
        if not (k4 or k5 or k6):
            return gain, slope
        below = 1 + square * (k4 + square * (k5 + square * k6))
        gain = gain / below
        return gain, (slope - gain * (k4 + square * (2 * k5 + 3 * k6 * square))) / below

    def _bend(self, plane: Floats) -> Floats:
        tangential = self.coefficients[[3, 2]]
        square = (plane**2).sum(axis=-1, keepdims=True)
        gain = self._radial(square)[0] + 2 * (plane @ tangential)[..., None]
        return plane * gain + square * tangential

    def _bend_jacobian(self, plane: Floats) -> Floats:
        p1, p2 = self.coefficients[2:4].tolist()
        x, y = plane[..., 0], plane[..., 1]
        gain, slope = self._radial(np.square(x) + np.square(y))
        jacobian = np.empty((*plane.shape, 2))
        jacobian[..., 0, 0] = gain + 2 * (x * (slope * x + 3 * p2) + p1 * y)
        jacobian[..., 1, 1] = gain + 2 * (y * (slope * y + 3 * p1) + p2 * x)
        jacobian[..., 0, 1] = jacobian[..., 1, 0] = 2 * (x * (slope * y + p1) + p2 * y)
        return jacobian
