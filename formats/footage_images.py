"""Footage from image files, one for each frame."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.errors import FacewrightError
from ..core.vision.frame import Image
from .footage_source import Footage, check_frame_size
from .reading import checked_file

IMAGE_EXTENSIONS = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm")
_MAX_BYTES = 1_000_000_000
_PROBES = 4  # images that show how many of 16 bits are in use
_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)", re.ASCII | re.DOTALL)


class ImageSequence(Footage):
    """Images in the order given."""

    def __init__(self, paths: Sequence[Path], rate: float) -> None:
        self.paths, self.path, self.rate = tuple(paths), paths[0], rate
        stem = split_number(self.path)[0] if len(paths) > 1 else self.path.stem
        self.name = stem.rstrip(" ._-") or self.path.resolve().parent.name
        self.times = np.arange(len(paths)) / rate
        first = _decode(self.path)
        self.size = first.shape[1], first.shape[0]
        check_frame_size(self.path.name, self.size)
        self._white = 65535
        if first.dtype == np.uint16:
            # Machine-vision cameras put 10 or 12 bits at the low end of 16.
            probes = paths[:: max(len(paths) // _PROBES, 1)]
            peak = max(_decode(path).max() for path in probes)
            self._white = next((white for white in (1023, 4095) if 0 < peak <= white), 65535)
        numbers = np.array([split_number(path)[1] or 0 for path in paths], float)
        steps = np.diff(numbers)
        if len(steps) and steps.min() == 1 and steps.max() > 1:
            before = paths[int(np.argmax(steps > 1))].name
            self.warnings = (
                f"The numbers of '{self.name}' skip after '{before}'. The images are taken as "
                "consecutive frames, so later ones come early.",
            )

    @property
    def files(self) -> tuple[Path, ...]:
        return self.paths

    def _images(self, wanted: Sequence[int], gray: bool) -> Iterator[Image]:
        for index in wanted:
            image = _decode(self.paths[index])
            if image.shape[1::-1] != self.size:
                raise FacewrightError(
                    f"'{self.paths[index].name}' is {image.shape[1]} by {image.shape[0]} pixels, "
                    f"but '{self.path.name}' is {self.size[0]} by {self.size[1]}. "
                    "Use images of one size, held the same way up."
                )
            if image.dtype != np.uint8:
                white = 1 if image.dtype.kind == "f" else self._white
                image = cv2.convertScaleAbs(np.maximum(image, 0), alpha=255 / white)
            if gray != (image.ndim == 2):
                image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY if gray else cv2.COLOR_GRAY2BGR)
            yield image


def _decode(path: Path) -> NDArray[Any]:
    """Return an image as the BGR or gray that it is, turned as its EXIF orientation says."""
    # By way of bytes, since OpenCV cannot open a non-ASCII path on Windows.
    with checked_file(path, _MAX_BYTES):
        data = np.fromfile(path, np.uint8)
    try:
        image = cv2.imdecode(data, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    except cv2.error:
        image = None
    if image is None:
        raise FacewrightError(
            f"'{path.name}' is cut off, damaged or not an image. Copy or export it again."
        )
    return image


def split_number(path: Path) -> tuple[str, int | None, str]:
    """Return a file name's text before its last number, that number, and the rest."""
    found = _NUMBERED.fullmatch(path.stem)
    if not found:
        return path.stem, None, path.suffix.lower()
    return found[1], int(found[2]), found[3] + path.suffix.lower()


def in_numeric_order(paths: Iterable[Path]) -> list[Path]:
    """Sort so that 9999 comes before 10000, whatever the padding."""

    def key(path: Path) -> list[str | int]:
        parts = re.split(r"([0-9]+)", str(path).casefold())
        return [int(part) if odd % 2 else part for odd, part in enumerate(parts)]

    return sorted(paths, key=key)
