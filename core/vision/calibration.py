"""Calibrate cameras from the corners of a board that they saw at the same moments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..errors import FacewrightError
from ..geometry.rigid import fit_similarity
from ..progress import Progress, Steps
from .boards import Board
from .calibration_bundle import Bundle, adjust, focal_doubts, rms
from .calibration_coverage import covered_share
from .calibration_lens import FEWEST_VIEWS, fit_lens, folds, outlying
from .camera import Camera
from .triangulation import triangulate

NOT_FOUND, POOR_FIT, DISAGREES = "no board found", "poor fit", "disagrees with the other cameras"
_APART = 0.04  # of the picture's diagonal: more error than separately fitted lenses explain
_DOUBTFUL_FOCAL, _UNKNOWN_FOCAL = 0.02, 0.1
_LOW_COVERAGE = 0.3
_POOR = 1.0  # pixels
_FEW_VIEWS = 8


@dataclass(frozen=True, eq=False)
class Sightings:
    """What C cameras saw of a board's N corners at V moments."""

    board: Board
    names: tuple[str, ...]  # of the cameras
    sizes: tuple[tuple[int, int], ...]
    labels: tuple[tuple[str, ...], ...]  # (C, V): a file or frame; empty if there is no picture
    pixels: Floats  # (C, V, N, 2); NaN where unseen


class DroppedView(NamedTuple):
    camera: str
    view: str
    reason: str


@dataclass(frozen=True, eq=False)
class Calibration:
    """The first camera is at the origin."""

    cameras: tuple[Camera, ...]
    sightings: Sightings  # with every camera's corners in one order
    projected: Floats  # (C, V, N, 2): where the fit puts the corners; NaN in a dropped view
    dropped: tuple[DroppedView, ...]
    warnings: tuple[str, ...] = ()

    @property
    def misses(self) -> Floats:
        """Each corner's error (C, V, N) in pixels; NaN if it is unseen or its view was dropped."""
        distances: Floats = np.linalg.norm(self.projected - self.sightings.pixels, axis=-1)
        return distances

    @property
    def used(self) -> Bools:
        """Which views (C, V) the fit rests on."""
        return np.isfinite(self.misses).any(axis=-1)

    @property
    def kept_pixels(self) -> Floats:
        return np.where(self.used[..., None, None], self.sightings.pixels, np.nan)

    @property
    def rms_pixels(self) -> float:
        """The RMS distance over all cameras and kept corners, as OpenCV's stereo figure is."""
        return float(rms(self.misses))

    @property
    def baseline(self) -> float:
        """Meters from the first camera to the second; zero for one camera."""
        return float(np.linalg.norm(self.cameras[1].center)) if self.cameras[1:] else 0.0

    @property
    def coverage(self) -> list[float]:
        """The share of each camera's picture that the board covered."""
        pairs = zip(self.cameras, self.kept_pixels, strict=True)
        return [covered_share(camera.size, pixels) for camera, pixels in pairs]

    def board_error(self) -> float | None:
        """Return the RMS error, in meters, of the board's longest span as triangulated."""
        corners, errors = self.sightings.board.corners, []
        for points in triangulate(self.cameras, self.kept_pixels)[0]:
            if len(seen := np.flatnonzero(np.isfinite(points[:, 0]))) > 1:
                spans = [
                    np.linalg.norm(each[seen[-1]] - each[seen[0]]) for each in (points, corners)
                ]
                errors.append(spans[0] - spans[1])
        return float(rms(np.array(errors))) if errors else None

    def summary(self) -> str:
        count = len(self.cameras)
        return (
            f"Calibrated {count} camera{'s' * (count > 1)} from {self.used.any(axis=0).sum()} "
            f"views: {self.rms_pixels:.3f} pixels RMS"
            + (f", baseline {1000 * self.baseline:.1f} mm" if count > 1 else "")
        )


def calibrate_steps(sightings: Sightings) -> Steps[Calibration]:
    """Fit each lens, place the cameras, and refine all together, dropping bad views."""
    names, board, pixels = sightings.names, sightings.board, sightings.pixels.copy()
    reasons = np.where(_seen(pixels), "", NOT_FOUND).astype(object)
    lenses = []
    for number, (name, size) in enumerate(zip(names, sightings.sizes, strict=True)):
        yield Progress(0.6 * number / len(names), f"Fitting the lens of {name}")
        _check_found(sightings, number)
        lens, bad = fit_lens(name, size, board.corners, pixels[number])
        pixels[number, bad], reasons[number, bad] = np.nan, POOR_FIT
        lenses.append(lens)
    alone = rms(np.concatenate([lens.misses(pixels[[c]]) for c, lens in enumerate(lenses)]))

    yield Progress(0.6, "Placing the cameras")
    bundle, pixels, strays = _joined(lenses, pixels, board)
    shown = np.where(_seen(pixels)[..., None, None], pixels, sightings.pixels)
    while True:
        pixels[strays], reasons[strays] = np.nan, DISAGREES
        _check_linked(names, _seen(pixels))
        yield Progress(0.8, "Refining all cameras together")
        bundle = adjust(bundle, pixels)
        errors = rms(bundle.misses(pixels), axis=-1)
        # Once the worst camera is gone from a moment, the others may well agree.
        strays = outlying(errors) & (errors == np.nan_to_num(errors).max(axis=0))
        if not strays.any() or _seen(pixels).sum(axis=1).min() <= FEWEST_VIEWS:
            break

    projected = np.stack([camera.project(bundle.points) for camera in bundle.cameras])
    projected[~_seen(pixels)] = np.nan
    dropped = tuple(
        DroppedView(name, label, reason)
        for name, labels, row in zip(names, sightings.labels, reasons, strict=True)
        for label, reason in zip(labels, row, strict=True)
        if label and reason
    )
    cameras = tuple(
        replace(each, distortion=each.coefficients[: max(len(each.distortion), 5)])
        for each in bundle.cameras
    )
    found = Calibration(cameras, replace(sightings, pixels=shown), projected, dropped)
    return replace(found, warnings=_judged(found, bundle, float(alone)))


def _seen(pixels: Floats) -> Bools:
    return np.isfinite(pixels[..., 0]).any(axis=-1)


def _check_found(sightings: Sightings, number: int) -> None:
    if (found := _seen(sightings.pixels[number]).sum()) >= FEWEST_VIEWS:
        return
    board, tried = sightings.board, sum(map(bool, sightings.labels[number]))
    remedy = "Film it in more poses, whole and sharp."
    if not found:
        remedy = (
            "Count its squares across and down."
            if board.charuco
            else "Count the corners where four squares meet: 10 by 7 squares have 9x6. If it has "
            "markers in its squares, choose ChArUco."
        )
    raise FacewrightError(
        f"The {board} was found in {found} of {tried} views of '{sightings.names[number]}', and "
        f"calibration needs at least {FEWEST_VIEWS}. {remedy}"
    )


def _out_of_step(name: str) -> FacewrightError:
    return FacewrightError(
        f"The views of '{name}' do not agree with the other cameras'. The pictures must show the "
        "same moments in the same order, and the cameras must not move against each other."
    )


def _joined(lenses: Sequence[Bundle], pixels: Floats, board: Board) -> tuple[Bundle, Floats, Bools]:
    """Put each camera in the first one's world, through the views it shares with those placed.

    Also return the pixels with their corners in one order, and the views (C, V) that fit in none.
    """
    pixels, seen, cameras = pixels.copy(), _seen(pixels), {0: lenses[0].cameras[0]}
    world, posed, strays = lenses[0], seen[0].copy(), np.zeros_like(seen)
    while waiting := [number for number in range(len(lenses)) if number not in cameras]:
        number = max(waiting, key=lambda each: int((seen[each] & posed).sum()))
        lens, shared = lenses[number], np.flatnonzero(seen[number] & posed)
        if len(shared) < 2:
            raise FacewrightError(
                f"'{lens.cameras[0].name}' sees the board at {len(shared)} of the moments when "
                "another camera does, and needs at least 2. Hold it where both can see it."
            )
        orders = np.array(board.orders)
        listings = pixels[number, shared][:, orders].swapaxes(0, 1)  # (orders, shared, N, 2)
        camera, errors = _placed(lens, world, shared, listings, orders)
        pixels[number, shared] = listings[errors.argmin(axis=0), np.arange(len(shared))]
        errors, limit = errors.min(axis=0), _APART * np.hypot(*camera.size)
        strays[number, shared] = errors > min(limit, max(6 * np.median(errors), 3.0))
        if 2 * strays[number].sum() >= len(shared):
            raise _out_of_step(camera.name)
        cameras[number], new = camera, seen[number] & ~posed
        rotations = np.where(
            new[:, None, None], camera.rotation.T @ lens.rotations, world.rotations
        )
        shifts = (lens.translations - camera.translation) @ camera.rotation
        translations = np.where(new[:, None], shifts, world.translations)
        world, posed = replace(world, rotations=rotations, translations=translations), posed | new
    return replace(world, cameras=tuple(cameras[key] for key in sorted(cameras))), pixels, strays


def _placed(
    lens: Bundle, world: Bundle, shared: Ints, listings: Floats, orders: Ints
) -> tuple[Camera, Floats]:
    """Return the pose that most views agree with, and its errors (orders, shared).

    A checkerboard looks the same upside down, so each view offers a pose for each corner order.
    """
    points, best = world.points[shared], (np.inf, lens.cameras[0], np.empty(0))
    for own, placed in zip(lens.points[shared], points, strict=True):
        for order in orders:
            fit = fit_similarity(own[order], placed)
            camera = lens.cameras[0].moved(fit.rotation, fit.translation)
            projected = np.nan_to_num(camera.project(points), nan=1e6)
            errors = rms(np.linalg.norm(projected - listings, axis=-1), axis=-1)
            if (score := float(np.median(errors.min(axis=0)))) < best[0]:
                best = score, camera, errors
    return best[1:]


def _check_linked(names: Sequence[str], seen: Bools) -> None:
    """Refuse if dropping views has cut a camera off from the first."""
    linked = np.arange(len(names)) == 0
    for _ in names:
        linked |= (seen & seen[linked].any(axis=0)).sum(axis=1) >= 2
    if not linked.all():
        raise _out_of_step(names[int(linked.argmin())])


def _judged(found: Calibration, bundle: Bundle, alone: float) -> tuple[str, ...]:
    """Refuse cameras that the views leave undetermined, and return warnings about weak ones."""
    warnings, doubts = [], focal_doubts(bundle, found.kept_pixels)
    distance = np.linalg.norm(bundle.translations[found.used[0]], axis=1).mean()
    for number, camera in enumerate(found.cameras):
        name, covered = camera.name, found.coverage[number]
        tilt = "Film the board tilted by about 30 degrees in several directions, and nearer."
        if not doubts[number] < _UNKNOWN_FOCAL or camera.focal.min() <= 0:
            raise FacewrightError(f"The views of '{name}' do not determine its lens. {tilt}")
        for other in found.cameras[:number]:
            if np.linalg.norm(camera.center - other.center) < 1e-4 * distance:
                raise FacewrightError(
                    f"'{other.name}' and '{name}' have the same pictures. Give each its own."
                )
        if doubts[number] > _DOUBTFUL_FOCAL:
            warnings.append(
                f"The focal length of '{name}' is unsure by {doubts[number]:.0%}. {tilt}"
            )
        if (views := found.used[number].sum()) < _FEW_VIEWS:
            warnings.append(f"'{name}' has only {views} good views. Film 12 or more.")
        if covered < _LOW_COVERAGE or folds(camera):
            warnings.append(
                f"The board covered {covered:.0%} of the picture of '{name}', whose lens is a "
                "guess elsewhere. Film it wherever the face will be, and near the edges."
            )
    if found.rms_pixels > 2 * alone + 0.1:
        warnings.append(
            f"The cameras fit to {alone:.2f} pixels alone but {found.rms_pixels:.2f} together. "
            "They may be out of step or loose. Hold the board still for each view."
        )
    elif found.rms_pixels > _POOR:
        warnings.append(
            f"An error of {found.rms_pixels:.1f} pixels is high. Check that the board is flat and "
            "sharp, and that focus and zoom are locked."
        )
    return tuple(warnings)
