"""Line footage up with a solved head, so that each marker's picture lands on its place."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import Delaunay, QhullError

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..geometry.rigid import fit_rigid_frames, move_frames
from ..signals import interpolated
from .camera import Camera

_FEWEST = 4  # markers that place the head in a frame


@dataclass(frozen=True, eq=False)
class Pinning:
    """How footage lines up with a head, frame by frame.

    A point `p` of the cameras' world is at `scale * rotation @ p + translation` in the rig's space.
    """

    scale: float
    rotations: Floats  # (F, 3, 3)
    translations: Floats  # (F, 3)
    places: Floats  # (F, M, 3) where the markers are bound, on the posed head
    offsets: Floats  # (F, M, 3) from there to the actor's own markers
    triangles: Ints  # (T, 3) of markers, between which the offsets are blended


def pin_footage(seen: Floats, steady: Floats, places: Floats) -> Pinning:
    """Return how the cameras move about the head, and how the actor's face differs from it.

    All are (F, M, 3). `seen` are the markers in the cameras' world, and `steady` the same ones
    stabilized in the rig's space; either may have NaN. A frame with no face keeps the last pose.
    """
    known = np.isfinite(seen + steady).all(axis=-1)
    good = np.flatnonzero(known.sum(axis=1) >= _FEWEST)
    if not len(good):
        raise FacewrightError(
            "The footage shows too little of the take's face in the scene's frames. Choose the "
            "footage that the take was tracked from; a close-up of an eye cannot be projected."
        )
    known = known[good]
    seen, steady = (np.where(known[..., None], each[good], np.nan) for each in (seen, steady))
    scale = float(np.median(spreads(steady) / spreads(seen)))
    rotations, translations = fit_rigid_frames(
        scale * np.nan_to_num(seen), np.nan_to_num(steady), known.astype(float)
    )
    measured = move_frames(scale * seen, rotations, translations) - places[good]
    frames, offsets = np.arange(len(places)), np.zeros(places.shape)
    used = np.flatnonzero(known.any(axis=0))
    for marker in used:
        rows = known[:, marker]
        offsets[:, marker] = interpolated(frames, good[rows], measured[rows, marker])
    last = (np.searchsorted(good, frames, "right") - 1).clip(0)
    triangles = used[_triangles(np.median(places[:, used], axis=0))]
    return Pinning(scale, rotations[last], translations[last], places, offsets, triangles)


def spreads(points: Floats) -> Floats:
    """Return the RMS distance (...) of points (..., M, 3) from their middle, ignoring NaN."""
    known = np.isfinite(points).all(axis=-1, keepdims=True)
    counts = np.where(known.any(axis=-2), known.sum(axis=-2), np.nan)[..., None]
    arms = points - points.sum(axis=-2, where=known, keepdims=True) / counts
    return np.sqrt((arms**2 / counts).sum(axis=(-2, -1), where=known))


def assumed_camera(name: str, size: tuple[int, int]) -> Camera:
    """Return a camera for an ordinary clip: its focal length is the picture's longer side."""
    matrix = np.diag([max(size), max(size), 1.0])
    matrix[:2, 2] = np.subtract(size, 1) / 2
    return Camera(name, size, matrix)


def lifted(camera: Camera, landmarks: Floats, steady: Floats) -> Floats:
    """Return points (F, M, 3) on the rays of a clip's landmarks, as large as `steady`'s face.

    A landmark is its pixel and its depth, also in pixels, from anywhere on the face.
    """
    known = np.isfinite(landmarks + steady).all(axis=-1, keepdims=True)
    middles = landmarks.sum(axis=1, where=known) / np.maximum(known.sum(axis=1), 1)
    depths = camera.focal[0] + landmarks[..., 2:] - middles[:, None, 2:]
    plane = camera.normalize(landmarks[..., :2])
    points = np.where(known, np.concatenate([plane * depths, depths], axis=-1), np.nan)
    sizes = spreads(points)
    ratios = spreads(np.where(known, steady, np.nan)) / np.where(sizes > 0, sizes, np.nan)
    return points * ratios[:, None, None]


def _triangles(places: Floats) -> Ints:
    centered = places - places.mean(axis=0)
    across = np.linalg.svd(centered, full_matrices=False)[2][:2]
    try:
        return np.asarray(Delaunay(centered @ across.T).simplices)
    except QhullError:
        raise FacewrightError("The markers lie on one line. Bind them over the face.") from None
