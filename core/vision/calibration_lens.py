"""One camera's lens, from its own views of the board."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from ..arrays import Bools, Floats
from ..errors import FacewrightError
from ..geometry.rigid import rotation_matrices
from .calibration_bundle import Bundle, adjust, rms
from .camera import Camera

FEWEST_VIEWS = 3
_OUTLYING = 3.0  # times the median view's error
_NEVER_OUTLYING = 0.3  # pixels
_SCRAMBLED = 0.15  # of the board's spread in the picture
# Counts of distortion coefficients, and the share of the error that each must leave to be used.
_RICHER_LENSES = ((5, 0.98), (8, 0.9))


def fit_lens(
    name: str, size: tuple[int, int], corners: Floats, pixels: Floats
) -> tuple[Bundle, Bools]:
    """Return the camera at the origin with the board's poses, and which views (V,) are bad.

    `pixels` is (V, N, 2), with NaN where a corner is not seen. The lens gets the fewest
    coefficients that explain the views, since more would run wild where the board never was.
    """
    bad = np.array([_is_scrambled(corners, view) for view in pixels])
    pixels = np.where(bad[:, None, None], np.nan, pixels)[None]
    while True:
        bundle = adjust(_first_guess(name, size, corners, pixels[0]), pixels)
        best = _simplest(adjust(_posed_again(bundle, pixels[0]), pixels), pixels)
        errors = rms(best.misses(pixels)[0], axis=-1)
        if np.isfinite(errors).sum() <= FEWEST_VIEWS or not (worst := outlying(errors)).any():
            return best, bad
        bad |= worst
        pixels[0, worst] = np.nan


def outlying(errors: Floats) -> Bools:
    """Return the worst of the views that stand out. They may be what spoils the others."""
    usual, worst = float(np.nanmedian(errors)), float(np.nanmax(errors))
    return errors > max(_OUTLYING * usual, _NEVER_OUTLYING, 0.7 * worst)


def folds(camera: Camera) -> bool:
    """Return whether the lens model turns back on itself within the picture."""
    width, height = np.subtract(camera.size, 1)
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]], float)
    return bool(np.isnan(camera.normalize(corners)).any())


def _is_scrambled(corners: Floats, view: Floats) -> bool:
    """Return whether the corners are too far from any view of a plane for a lens to explain."""
    if not (seen := np.isfinite(view[:, 0])).any():
        return False
    flat, found = corners[seen, :2], view[seen]
    mapping: Any = cv2.findHomography(flat, found)[0]
    if mapping is None:
        return True
    misses = cv2.perspectiveTransform(flat[None], mapping)[0] - found
    return not misses.std() < _SCRAMBLED * found.std(axis=0).mean()


def _posed_again(bundle: Bundle, pixels: Floats) -> Bundle:
    """Free the poses that are stuck tilted the wrong way, which a long lens barely tells apart."""
    rotations, translations = bundle.rotations.copy(), bundle.translations.copy()
    plane, errors = bundle.cameras[0].normalize(pixels), rms(bundle.misses(pixels[None])[0], -1)
    for view in np.flatnonzero(np.isfinite(errors)):
        if (seen := np.isfinite(plane[view, :, 0])).sum() < 4:
            continue
        given = bundle.corners[seen], plane[view, seen], np.eye(3), np.zeros(4)
        _, turns, shifts, _ = cv2.solvePnPGeneric(*given, flags=cv2.SOLVEPNP_IPPE)
        for turn, shift in zip(turns, shifts, strict=True):
            pose = rotation_matrices(np.ravel(turn)), np.ravel(shift).astype(float)
            trial = Bundle(bundle.cameras, bundle.corners, pose[0][None], pose[1][None])
            if (error := rms(trial.misses(pixels[view]))) < errors[view]:
                errors[view], (rotations[view], translations[view]) = error, pose
    return replace(bundle, rotations=rotations, translations=translations)


def _simplest(bundle: Bundle, pixels: Floats) -> Bundle:
    for count, share in _RICHER_LENSES:
        (camera,) = bundle.cameras
        wider = replace(camera, distortion=camera.coefficients[:count])
        richer = adjust(replace(bundle, cameras=(wider,)), pixels)
        seen = pixels[np.isfinite(pixels[..., 0])]
        if folds(richer.cameras[0]) and not folds(camera):
            share = 0.8
        better = rms(richer.misses(pixels)) < share * rms(bundle.misses(pixels))
        if better and np.isfinite(richer.cameras[0].normalize(seen)).all():
            bundle = richer
    return bundle


def _first_guess(name: str, size: tuple[int, int], corners: Floats, pixels: Floats) -> Bundle:
    seen = np.isfinite(pixels[..., 0])
    views = np.flatnonzero(seen.any(axis=1))
    on_board = [corners[seen[view]].astype(np.float32) for view in views]
    in_picture = [pixels[view, seen[view]].astype(np.float32) for view in views]
    flags = cv2.CALIB_FIX_K3 | cv2.CALIB_FIX_PRINCIPAL_POINT | cv2.CALIB_ZERO_TANGENT_DIST
    # OpenCV's own first guess fails if the board always faces the camera.
    flags |= cv2.CALIB_USE_INTRINSIC_GUESS | cv2.CALIB_USE_LU
    usual = np.diag([max(size), max(size), 1.0])
    usual[:2, 2] = np.subtract(size, 1) / 2
    try:
        found: Any = cv2.calibrateCamera(
            on_board, in_picture, size, usual, np.zeros(5), flags=flags
        )
    except cv2.error:
        found = None
    if found is None or not np.isfinite(found[0]):
        raise FacewrightError(
            f"The views of '{name}' do not determine its lens. Film the board tilted in several "
            "directions, and check its counts of corners."
        )
    _, matrix, distortion, turns, shifts = found
    rotations, translations = np.tile(np.eye(3), (len(pixels), 1, 1)), np.zeros((len(pixels), 3))
    rotations[views] = rotation_matrices(np.reshape(turns, (-1, 3)))
    translations[:, 2] = 10 * np.abs(corners).max()  # unseen poses need only be in front
    translations[views] = np.reshape(shifts, (-1, 3))
    camera = Camera(name, size, matrix, np.ravel(distortion)[:4])
    return Bundle((camera,), corners, rotations, translations)
