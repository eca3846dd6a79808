"""Pictures by which to judge a calibration: its coverage, and each view with its fit."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from ..arrays import Floats
from .calibration import Calibration
from .calibration_bundle import rms
from .calibration_coverage import coverage_counts
from .drawing import RED, WHITE, text_width, tiled, write
from .frame import Image

_TILE = 800  # pixels along a camera's long side
_CAPTION = 30
_WELL_COVERED = 5  # views
_MAGNIFIED = 30  # times that an error is drawn
_GREEN, _YELLOW = (90, 230, 90), (40, 220, 255)
_FRACTION_BITS = 4


def coverage_picture(found: Calibration) -> Image:
    """Return each camera's picture: dark where the board never was, greener where it was often.

    Corners are white with their errors magnified in yellow, and dropped views are outlined in red.
    """
    tiles = []
    for number, camera in enumerate(found.cameras):
        counts = coverage_counts(camera.size, found.kept_pixels[number], _TILE)
        stops, colors = (0, 1, _WELL_COVERED), ((30, 110, 70), (25, 65, 140), (25, 35, 40))
        tile = np.dstack([np.interp(counts, stops, each) for each in colors]).astype(np.uint8)
        for view in range(found.used.shape[1]):
            _draw_view(tile, found, number, view, WHITE, 1.2)
        caption = (
            f"{camera.name}: {found.used[number].sum()} views, {found.coverage[number]:.0%} "
            f"covered, {rms(found.misses[number]):.2f} px RMS (errors x{_MAGNIFIED})"
        )
        tiles.append(_captioned(tile, caption))
    return tiled(tiles)


def view_picture(found: Calibration, view: int, grays: Sequence[Image | None]) -> Image:
    """Return what each camera saw at one moment, with its corners and their errors."""
    tiles, reasons = [], {each[:2]: each.reason for each in found.dropped}
    for number, (camera, gray) in enumerate(zip(found.cameras, grays, strict=True)):
        size = [max(round(side * _TILE / max(camera.size)), 1) for side in camera.size]
        small = np.zeros(size[::-1], np.uint8)
        if gray is not None:
            cv2.resize(gray, size, small, interpolation=cv2.INTER_AREA)
        tile, label = np.dstack([small] * 3), found.sightings.labels[number][view]
        _draw_view(tile, found, number, view, _GREEN, 3)
        verdict = reasons.get((camera.name, label)) or f"{rms(found.misses[number, view]):.2f} px"
        tiles.append(_captioned(tile, f"{camera.name}, {label}: {verdict}" if label else ""))
    return tiled(tiles)


def _draw_view(
    tile: Image, found: Calibration, number: int, view: int, color: Sequence[int], radius: float
) -> None:
    pixels, projected = found.sightings.pixels[number, view], found.projected[number, view]
    seen, scale = np.isfinite(pixels[:, 0]), _TILE / max(found.cameras[number].size)
    style: dict[str, Any] = {"lineType": cv2.LINE_AA, "shift": _FRACTION_BITS}

    def fixed(points: Floats) -> Any:
        return np.round(((points[seen] + 0.5) * scale - 0.5) * 2**_FRACTION_BITS).astype(np.int32)

    if found.used[number, view]:
        tips = np.nan_to_num(pixels + _MAGNIFIED * (projected - pixels))
        cv2.polylines(
            tile, list(np.stack([fixed(pixels), fixed(tips)], 1)), False, _YELLOW, **style
        )
        for center in fixed(pixels).tolist():
            cv2.circle(tile, center, round(radius * 2**_FRACTION_BITS), color, cv2.FILLED, **style)
    elif seen.any():
        cv2.polylines(tile, [cv2.convexHull(fixed(pixels))], True, RED, 2, **style)


def _captioned(tile: Image, text: str) -> Image:
    tile = np.pad(tile, ((_CAPTION, 4), (4, 4), (0, 0)))
    size = min(0.6, (tile.shape[1] - 16) / max(text_width(text), 1))
    write(tile, text, (8, _CAPTION - 10), size, WHITE)
    return tile
