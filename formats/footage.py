"""Open a movie or an image sequence, to stream its frames."""

import glob
import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import FacewrightError
from .footage_images import IMAGE_EXTENSIONS, ImageSequence, in_numeric_order, split_number
from .footage_movie import Movie
from .footage_source import Footage

__all__ = ["SEQUENCE_RATE", "Footage", "open_footage"]

SEQUENCE_RATE = 30.0  # image files state none
_PLACEHOLDER = re.compile(r"#+|%0?\d*d")
_UNREADABLE = (".exr", ".dpx", ".cin", ".heic", ".heif", ".dng", ".tga")


def open_footage(source: Path | str | Sequence[Path | str], rate: float | None = None) -> Footage:
    """Return the footage at a path.

    `source` is a movie, a folder of images, a pattern (`left*.png`, `left.####.png` or
    `left.%04d.png`), any one image of a numbered sequence, or a list of images. `rate` is the
    frames a second of images; a movie has its own.
    """
    if rate is not None and not (math.isfinite(rate) and rate > 0):
        raise FacewrightError(f"The frame rate must be above zero, not {rate:g}.")
    if isinstance(source, Path | str):
        paths = _files_of(Path(source).expanduser())
    else:
        paths = in_numeric_order(Path(each) for each in source)
    if not paths:
        raise FacewrightError("There is no footage. Choose a movie or some images.")
    others = [path for path in paths if not _is_image(path)]
    if not others:
        return ImageSequence(paths, rate or SEQUENCE_RATE)
    if (extension := others[0].suffix.lower()) in _UNREADABLE:
        raise FacewrightError(
            f"Cannot read '{others[0].name}': {extension} images are not supported. "
            "Convert them to PNG, TIFF or JPEG."
        )
    if len(paths) > 1:
        raise FacewrightError(
            f"'{others[0].name}' is one of {len(paths)} files given as one clip, and is not an "
            "image. Give one movie, or only images."
        )
    return Movie(paths[0])


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_EXTENSIONS


def _files_of(source: Path) -> list[Path]:
    try:
        if source.is_dir():
            return _sequence_in(source)
        if source.exists():
            return _siblings(source) if _is_image(source) else [source]
        return _matches(source)
    except OSError as error:
        raise FacewrightError(f"Cannot read '{source}': {error.strerror or error}.") from error


def _visible(folder: Path) -> list[Path]:
    """List a folder without hidden files, such as the `._` twins that macOS leaves."""
    return [path for path in folder.iterdir() if not path.name.startswith(".")]


def _series(path: Path) -> tuple[str, str] | None:
    before, number, after = split_number(path)
    return None if number is None else (before, after)


def _siblings(image: Path) -> list[Path]:
    if not (series := _series(image)):
        return [image]
    return in_numeric_order({image, *(p for p in _visible(image.parent) if _series(p) == series)})


def _sequence_in(folder: Path) -> list[Path]:
    images = [path for path in _visible(folder) if _is_image(path)]
    if not images:
        raise FacewrightError(
            f"There are no images in '{folder}'. Choose a movie, or a folder of PNG, TIFF or "
            "JPEG files."
        )
    counts = Counter(filter(None, map(_series, images)))
    runs = sorted(series for series, count in counts.items() if count > 1)
    # Names that hold a time of day differ in more than their last number.
    kinds = sorted({(re.sub(r"\d{2,}.*", "", before), after) for before, after in runs})
    if len(kinds) > 1:
        first, second = (f"{before}*{after}" for before, after in kinds[:2])
        raise FacewrightError(
            f"'{folder}' holds several sequences, such as '{first}' and '{second}'. "
            f"Choose one, as in '{folder / first}'."
        )
    if len(runs) == 1 and 2 * counts[runs[0]] > len(images):  # a slate or thumbnail lies beside
        images = [path for path in images if _series(path) == runs[0]]
    return in_numeric_order(images)


def _matches(pattern: Path) -> list[Path]:
    if pattern.parent.is_dir() and _PLACEHOLDER.search(pattern.name):
        name = re.compile(r"\d+".join(map(re.escape, _PLACEHOLDER.split(pattern.name))))
        found = [path for path in _visible(pattern.parent) if name.fullmatch(path.name)]
    elif pattern.parent.is_dir():  # brackets in a real folder's name are not a pattern
        found = [pattern.parent / name for name in glob.glob(pattern.name, root_dir=pattern.parent)]
    else:
        found = [Path(name) for name in glob.glob(str(pattern))]
    if not found:
        raise FacewrightError(f"There is no file '{pattern}'. Check the path.")
    return in_numeric_order([path for path in found if _is_image(path)] or found)
