"""The JSON file of landmarks in one picture."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.settings import did_you_mean
from ..core.transfer.morphable_picture import MAX_LANDMARKS, PictureLandmarks
from .json_fields import LARGEST, read_json, within
from .reading import check_version

_VERSION, _LARGEST_PICTURE = 1, 65_536


@dataclass(frozen=True, eq=False)
class PictureFile:
    name: str
    size: tuple[int, int]
    pixels: dict[str, Floats]
    vertices: dict[str, int]  # of the landmarks that give one
    picture: Path | None

    @property
    def uses_standard_names(self) -> bool:
        return len(self.vertices) < len(self.pixels)

    def landmarks(self, standard: Mapping[str, int]) -> PictureLandmarks:
        """Return the landmarks. One with no vertex of its own goes by its `standard` name."""
        known = {name.lower(): vertex for name, vertex in standard.items()}
        for name in self.pixels:
            if name not in self.vertices and name.lower() not in known:
                hint = did_you_mean(name, standard) or f" Or choose from: {', '.join(standard)}."
                raise FacewrightError(
                    f"'{name}' in '{self.name}' is not a standard landmark. Give its vertex.{hint}"
                )
        vertices = [self.vertices.get(name, known.get(name.lower())) for name in self.pixels]
        pixels = np.array(list(self.pixels.values())).reshape(-1, 2)
        return PictureLandmarks(self.size, tuple(self.pixels), np.array(vertices, int), pixels)


def read_picture_landmarks(path: Path | str) -> PictureFile:
    path = Path(path)
    stored = read_json(path)
    source = path.name

    def require(condition: object, what: str, expected: str) -> None:
        if not condition:
            raise FacewrightError(f"In '{source}', {what} must be {expected}. Correct it.")

    require(isinstance(stored, dict), "the whole", "an object with 'size' and 'landmarks'")
    check_version(source, stored.get("version", _VERSION), _VERSION)
    size, marks, picture = (stored.get(key) for key in ("size", "landmarks", "picture"))
    require(_is_pair(size, 4, _LARGEST_PICTURE, True), "'size'", "[width, height] in pixels")
    require(
        isinstance(marks, dict) and len(marks) <= MAX_LANDMARKS,
        "'landmarks'",
        f"an object of up to {MAX_LANDMARKS:,} names",
    )
    require(picture is None or isinstance(picture, str), "'picture'", "a file's path")
    pixels, vertices = {}, {}
    for name, mark in marks.items():
        pixel = mark.get("pixel") if isinstance(mark, dict) else mark
        require(_is_pair(pixel, -LARGEST, LARGEST), f"the pixel of '{name}'", "[x, y]")
        pixels[name] = np.array(pixel, float)
        if isinstance(mark, dict) and "vertex" in mark:
            vertices[name] = vertex = mark["vertex"]
            require(within(vertex, 0, LARGEST, True), f"the vertex of '{name}'", "a number from 0")
    return PictureFile(
        source, (size[0], size[1]), pixels, vertices, path.parent / picture if picture else None
    )


def _is_pair(value: Any, low: float, high: float, whole: bool = False) -> bool:
    is_pair = isinstance(value, list) and len(value) == 2
    return is_pair and all(within(each, low, high, whole) for each in value)
