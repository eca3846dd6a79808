"""Footage with what was found drawn over it."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from ...arrays import Floats
from ...markers.take import Sample
from ..camera import Camera
from ..drawing import BLACK, GREEN, RED, WHITE, YELLOW, Color, circle, lines, write
from ..frame import Image
from .color import color_mask, find_blobs
from .settings import ColorRange
from .sightings import Sightings
from .track import PropTrack

_TRAIL = 0.5  # seconds
_TILE = 960  # pixels across each camera's part of a film, at most


def points_picture(
    image: Image, names: Sequence[str], clicks: Floats, fitted: Floats | None, current: int = -1
) -> Image:
    """Mark each click (N, 2) with its name, and in green where the calibration puts its point."""
    picture = image.copy()
    unit = max(picture.shape[1] / 1280, 0.6)
    for at, (name, click) in enumerate(zip(names, clicks, strict=True)):
        if fitted is not None:
            _ring(picture, fitted[at], 3 * unit, GREEN)
        if np.isfinite(click).all():
            color = WHITE if at == current else YELLOW
            _ring(picture, click, 8 * unit, color)
            _label(picture, name, click + 11 * unit * np.array([1, -1]), color)
    return picture


def color_picture(image: Image, color: ColorRange) -> Image:
    """Dim all but the color, and ring its patches."""
    picture = np.where(color_mask(image, color)[..., None], image, image // 3)
    for x, y, radius in find_blobs(image, color):
        _ring(picture, np.array([x, y]), radius + 4, GREEN)
    return picture


def track_tile(
    image: Image, camera: Camera, seen: Sightings, frame: int, track: PropTrack, sample: int
) -> Image:
    """Ring the prop in green if measured and yellow if bridged, and cross out other patches."""
    scale = min(_TILE / image.shape[1], 1)
    size = round(scale * image.shape[1]), round(scale * image.shape[0])
    tile, small = (
        np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8),
        camera.resized(size),
    )
    first = np.searchsorted(track.times, track.times[sample] - _TRAIL)
    trail = small.project(track.positions[first : sample + 1])
    lines(tile, (step for step in pairwise(trail) if (np.abs(step) < 1e5).all()), WHITE)
    state = Sample(track.status[sample])
    _ring(tile, trail[-1], 12, GREEN if state == Sample.MEASURED else YELLOW)
    around = track.pixels[max(sample - 1, 0) : sample + 2]
    for pixel in seen.pixels[slice(*np.searchsorted(seen.frames, [frame, frame + 1]))]:
        # This frame can be up to half a frame from the sample, and the prop with it.
        near = np.vstack([trail[-1:], scale * around.reshape(-1, 2)])
        if not (np.linalg.norm(near - scale * pixel, axis=1) < 12).any():
            place = tuple(np.rint(scale * pixel).astype(int).tolist())
            cv2.drawMarker(tile, place, RED, cv2.MARKER_TILTED_CROSS, 10, 2)
    _label(tile, f"{camera.name}, frame {frame}: {state.name.lower()}", np.array([8, 20]), WHITE)
    return tile


def _ring(picture: Image, center: Floats, radius: float, color: Color) -> None:
    if (np.abs(center) < 1e5).all():
        circle(picture, center, radius, color, max(picture.shape[1] // 900, 1))


def _label(picture: Image, text: str, place: Floats, color: Color) -> None:
    for ink, width in ((BLACK, 3), (color, 1)):
        write(picture, text, place, max(picture.shape[1] / 2400, 0.42), ink, width)
