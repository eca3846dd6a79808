"""A fixed camera's pose and lens, from the pixels of known points on the set.

The points may lie in one plane, where the linear (DLT) solution fails. So the lens is kept simple:
square pixels, centered, one focal length, and one term of distortion if the points clearly show it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.special import fdtrc

from ..arrays import Floats
from ..errors import FacewrightError
from .camera import Camera

MIN_POINTS, MAX_POINTS = 6, 200
_FOCAL_STARTS = np.geomspace(0.3, 12, 12)  # in picture widths
_CLICK = 0.5  # pixels: no click is trusted further, however well it fits
_POOR, _WRONG = 0.004, 0.012  # RMS errors, in picture widths
_UNSURE, _UNKNOWN = 0.05, 0.25  # relative errors of the focal length
_SUSPECTS = 8  # points that are tried as the wrong one


@dataclass(frozen=True, eq=False)
class WitnessFit:
    camera: Camera
    errors: Floats  # (N,) pixels; NaN for a point that was not clicked or was left out
    focal_error: float  # relative standard error; 0 if the focal length was given
    warnings: tuple[str, ...]

    @property
    def rms_pixels(self) -> float:
        return float(np.sqrt(np.nanmean(self.errors**2)))

    def summary(self) -> str:
        sure = f" (to {self.focal_error:.1%})" if self.focal_error else ""
        return (
            f"{self.camera.name}: {np.isfinite(self.errors).sum()} points, "
            f"{self.rms_pixels:.2f} pixels RMS, focal length {self.camera.focal[0]:.0f} "
            f"pixels{sure}"
        )


class _Solution(NamedTuple):
    camera: Camera
    errors: Floats
    focal_error: float

    @property
    def rms(self) -> float:
        return float(np.sqrt(np.mean(self.errors**2)))


def calibrate_witness(
    name: str,
    size: tuple[int, int],
    points: Floats,
    pixels: Floats,
    focal: float | None = None,
    labels: Sequence[str] = (),
) -> WitnessFit:
    """Return the camera that sees the points (N, 3), in meters, at the pixels (N, 2).

    A pixel is NaN where the point was not clicked. `focal` is in pixels, if it is known.
    """
    points, pixels = np.asarray(points, float), np.asarray(pixels, float)
    labels = labels or [f"point {number}" for number in range(1, len(points) + 1)]
    used = _usable(name, size, points, pixels, labels)
    found, warnings = _solve(name, size, points[used], pixels[used], focal), []
    if found.rms > 2 * _CLICK:
        mirrored = _solve(name, size, points[used] * [1, 1, -1], pixels[used], focal)
        if mirrored.rms < min(found.rms / 3, _POOR * max(size)):
            raise FacewrightError(
                f"Camera '{name}' sees the points in mirror image. Pixels count from the top "
                "left, and the set's axes are right-handed: seen from above, Y is to the left of X."
            )
        if wrong := _wrong_point(found, points[used], pixels[used], focal):
            at, found = wrong
            miss = np.linalg.norm(found.camera.project(points[used[at]]) - pixels[used[at]])
            problem = f"In camera '{name}', '{labels[used[at]]}' is {miss:.0f} pixels off"
            if len(used) == MIN_POINTS:
                raise FacewrightError(f"{problem}. Check its click and its position.")
            warnings.append(f"{problem}, and was left out. Check its click and its position.")
            used = np.delete(used, at)
    warnings += _judge(found, points[used], [labels[at] for at in used])
    errors = np.full(len(points), np.nan)
    errors[used] = found.errors
    return WitnessFit(found.camera, errors, found.focal_error, tuple(warnings))


def _usable(
    name: str, size: tuple[int, int], points: Floats, pixels: Floats, labels: Sequence[str]
) -> np.ndarray:
    if points.shape[1:] != (3,) or pixels.shape != (len(points), 2):
        raise FacewrightError(f"Camera '{name}' needs points (N, 3) and their pixels (N, 2).")
    if len(points) > MAX_POINTS:
        raise FacewrightError(f"There are over {MAX_POINTS} points, the limit. Keep the best.")
    used = np.flatnonzero(np.isfinite(pixels).all(axis=1) & np.isfinite(points).all(axis=1))
    if (count := len(np.unique(points[used], axis=0))) < MIN_POINTS:
        raise FacewrightError(
            f"Camera '{name}' has {count} clicked points at different positions, and needs "
            f"{MIN_POINTS}. Give more points their position and their pixel."
        )
    if len(outside := used[((pixels[used] < -1) | (pixels[used] > size)).any(axis=1)]):
        raise FacewrightError(
            f"'{labels[outside[0]]}' lies outside the {size[0]} by {size[1]} pixels of camera "
            f"'{name}'. Check its pixel and the picture's size."
        )
    if _in_line(points[used]) or _in_line(pixels[used]):
        raise FacewrightError(
            f"The points of camera '{name}' lie along one line. Spread them over the set."
        )
    return used


def _in_line(points: Floats) -> bool:
    spread = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return bool(spread[1] <= 0.01 * spread[0])


def _solve(
    name: str, size: tuple[int, int], points: Floats, pixels: Floats, focal: float | None
) -> _Solution:
    """Refine the best pose of several focal lengths, then see if distortion explains more."""
    middle = points.mean(axis=0)  # surveyed coordinates can be far from their origin
    local, (across, down) = points - middle, (np.array(size) - 1) / 2

    def matrix(length: float) -> Floats:
        return np.array([[length, 0, across], [0, length, down], [0, 0, 1]])

    def camera(values: Floats) -> Camera:
        """The values are the turn, the shift, the logarithm of the focal length, and k1."""
        lens = matrix(focal or np.exp(np.clip(values[6], 0, 14)))
        bend = np.array([values[7] if len(values) > 7 else 0, 0, 0, 0, 0])
        turn = np.asarray(cv2.Rodrigues(values[:3])[0], np.float64)
        return Camera(name, size, lens, bend, turn, values[3:6])

    def misses(values: Floats) -> Floats:
        return np.nan_to_num(camera(values).project(local) - pixels, nan=max(size)).ravel()

    starts = []
    for length in [focal] if focal else _FOCAL_STARTS * max(size):
        try:
            _, turns, shifts, _ = cv2.solvePnPGeneric(
                local, pixels.copy(), matrix(length), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP
            )
        except cv2.error:  # its way to say that the points are too close together
            continue
        starts += [np.append(pose, np.log(length)) for pose in zip(turns, shifts, strict=True)]
    if not starts:
        raise FacewrightError(f"No camera '{name}' fits the points. Spread them over the picture.")
    start = min(starts, key=lambda values: (misses(values) ** 2).sum())
    best = least_squares(misses, start, x_scale="jac", max_nfev=60)
    spare = pixels.size - len(start)
    if len(points) > MIN_POINTS + 1 and best.cost > 1e-6:
        bent = least_squares(misses, np.append(best.x, 0), x_scale="jac", max_nfev=60)
        gain = (spare - 1) * (best.cost - bent.cost) / max(bent.cost, 1e-12)
        corners = np.array([[0, 0], size], float)
        if fdtrc(1, spare - 1, gain) < 0.002 and np.isfinite(camera(bent.x).rays(corners)).all():
            best = bent
    # The focal length is known by the part of its effect that no other value can mimic.
    others, effect = np.delete(best.jac, 6, axis=1), best.jac[:, 6]
    own = float(np.linalg.norm(effect - others @ np.linalg.lstsq(others, effect, rcond=None)[0]))
    noise = max(np.sqrt(2 * best.cost / spare), _CLICK)
    return _Solution(
        camera(best.x).moved(np.eye(3), middle),
        np.linalg.norm(best.fun.reshape(-1, 2), axis=1),
        0.0 if focal else float(noise / max(own, 1e-9)),
    )


def _wrong_point(
    found: _Solution, points: Floats, pixels: Floats, focal: float | None
) -> tuple[int, _Solution] | None:
    """Return the one point without which the others fit far better, and their fit."""
    name, size = found.camera.name, found.camera.size
    # Five points leave so little to spare that one of their fits is often close by chance.
    if found.rms < (_POOR if len(points) == MIN_POINTS else _POOR / 3) * max(size):
        return None
    fits = {
        int(at): _solve(name, size, np.delete(points, at, 0), np.delete(pixels, at, 0), focal)
        for at in np.argsort(-found.errors)[:_SUSPECTS]
        if not _in_line(np.delete(points, at, 0))
    }
    at = min(fits, key=lambda at: fits[at].rms)
    return (at, fits[at]) if fits[at].rms < found.rms / 5 else None


def _judge(found: _Solution, points: Floats, labels: Sequence[str]) -> list[str]:
    name, width, warnings = found.camera.name, max(found.camera.size), []
    if found.rms > _POOR * width:
        problem = (
            f"The points fit camera '{name}' only to {found.rms:.1f} pixels, and "
            f"'{labels[int(found.errors.argmax())]}' worst. "
            "Check their order, positions and clicks."
        )
        if found.rms > _WRONG * width:
            raise FacewrightError(problem)
        warnings.append(problem)
    remedy = "Add points nearer to it and farther from it, or give its focal length."
    if found.focal_error > _UNKNOWN:
        raise FacewrightError(f"The points do not show the focal length of '{name}'. {remedy}")
    if found.focal_error > _UNSURE:
        warnings.append(
            f"The focal length of '{name}' is unsure by {found.focal_error:.0%}. {remedy}"
        )
    if np.ptp(points[:, 2]) < 0.2 * np.ptp(points) and found.camera.center[2] < points[:, 2].min():
        warnings.append(
            f"Camera '{name}' comes out below its points. If it was above them, they are in "
            "mirror image: pixels count from the top left, and from above, Y is to the left of X."
        )
    return warnings
