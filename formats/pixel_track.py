"""A prop's pixels in one camera, tracked elsewhere: a table, or a NumPy array."""

from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.vision.props.sightings import Sightings
from .reading import MAX_FRAMES, checked_file
from .small_table import numbers_in, table_rows

PIXEL_TRACK_EXTENSIONS = (".csv", ".tsv", ".txt", ".npy")
_MAX_BYTES = 100_000_000


def read_pixel_track(path: Path | str, rate: float | None) -> Sightings:
    """Read `frame,x,y`, `time,x,y` or `x,y`. A frame may have several rows, or none.

    A pixel that is blank, or whose x is 0 or less, is missing, as trackers write it.
    """
    path = Path(path)
    clock, unit, pixels = _array(path) if path.suffix.lower() == ".npy" else _table(path)
    if np.isnan(clock).any() or (unit == "frame" and ((clock % 1).any() or clock.min() < 0)):
        raise FacewrightError(f"Every row of '{path.name}' needs its {unit}, counted from 0.")
    if unit == "time":
        stamps = np.unique(clock)
        steps = np.diff(stamps, prepend=stamps[0])
        # Rows that were left out become frames again, so that they count as unseen.
        numbers = np.cumsum(np.ceil(steps / np.median(steps[1:] if steps.any() else 1) - 0.5))
        frames = numbers[np.searchsorted(stamps, clock)].astype(int)
    elif rate is None:
        raise FacewrightError(f"'{path.name}' has no times. Give its frame rate.")
    else:
        frames = clock.astype(int)
    if frames.max() >= MAX_FRAMES:
        raise FacewrightError(f"'{path.name}' is past the limit of {MAX_FRAMES:,} frames.")
    every = np.arange(frames.max() + 1)
    times = np.interp(every, numbers, stamps) if unit == "time" else every / (rate or 1)
    rows = np.flatnonzero(np.isfinite(pixels).all(axis=1) & (pixels[:, 0] > 0))
    rows = rows[np.argsort(frames[rows], kind="stable")]
    return Sightings(times, frames[rows], pixels[rows], np.full(len(rows), np.nan))


def _table(path: Path) -> tuple[Floats, str, Floats]:
    header, *rows = table_rows(path, _MAX_BYTES)
    words = header.words
    axes = next((pair for pair in ("xy", "uv") if set(pair) <= set(words)), None)
    if not axes or not rows or "z" in words:
        raise FacewrightError(
            f"'{path.name}' is not a 2D track. Its first row must be frame,x,y or time,x,y."
        )
    pixels = numbers_in(path, rows, [words.index(axis) for axis in axes])
    for unit in ("time", "frame"):
        if unit in words:
            return numbers_in(path, rows, [words.index(unit)])[:, 0], unit, pixels
    return np.arange(len(rows), dtype=float), "frame", pixels


def _array(path: Path) -> tuple[Floats, str, Floats]:
    with checked_file(path, _MAX_BYTES):
        try:
            values = np.array(np.lib.format.open_memmap(path, "r"), float)
        except (ValueError, TypeError):
            values = np.empty(0)
    if values.ndim != 2 or values.shape[1] not in (2, 3) or not len(values):
        raise FacewrightError(
            f"'{path.name}' is not a 2D track. It must hold a row of x and y for each frame."
        )
    return np.arange(len(values), dtype=float), "frame", values[:, :2]
