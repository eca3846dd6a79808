"""Footage from image files, one for each frame."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from ..core.errors import FacewrightError
from ..core.vision.frame import Image
from .footage_source import Footage, check_frame_size
from .reading import checked_file

IMAGE_EXTENSIONS = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm")
_MAX_BYTES = 1_000_000_000
_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)", re.ASCII | re.DOTALL)


class ImageSequence(Footage):
    """Images in the order given."""

    def __init__(self, paths: Sequence[Path], rate: float) -> None:
        self.paths, self.path, self.rate = tuple(paths), paths[0], rate
        stem = split_number(self.path)[0] if len(paths) > 1 else self.path.stem
        self.name = stem.rstrip(" ._-") or self.path.resolve().parent.name
        self.times = np.arange(len(paths)) / rate
        self.size = read_image(self.path, gray=True).shape[1::-1]  # type: ignore[assignment]
        check_frame_size(self.path.name, self.size)
        numbers = np.array([split_number(path)[1] or 0 for path in paths], float)
        steps = np.diff(numbers)
        if len(steps) and steps.min() == 1 and steps.max() > 1:
            before = paths[int(np.argmax(steps > 1))].name
            self.warnings = (
                f"The numbers of '{self.name}' skip after '{before}'. The images are taken as "
                "consecutive frames, so later ones come early.",
            )

    def _images(self, wanted: range, gray: bool) -> Iterator[Image]:
        for index in wanted:
            image = read_image(self.paths[index], gray)
            if image.shape[1::-1] != self.size:
                raise FacewrightError(
                    f"'{self.paths[index].name}' is {image.shape[1]} by {image.shape[0]} pixels, "
                    f"but '{self.path.name}' is {self.size[0]} by {self.size[1]}. "
                    "Use images of one size, held the same way up."
                )
            yield image


def read_image(path: Path, gray: bool = False) -> Image:
    """Return an image as 8-bit BGR or gray, turned as its EXIF orientation says."""
    # By way of bytes, since OpenCV cannot open a non-ASCII path on Windows.
    with checked_file(path, _MAX_BYTES):
        data = np.fromfile(path, np.uint8)
    try:
        image = cv2.imdecode(data, cv2.IMREAD_GRAYSCALE if gray else cv2.IMREAD_COLOR)
    except cv2.error:
        image = None
    if image is None:
        raise FacewrightError(
            f"'{path.name}' is cut off, damaged or not an 8- or 16-bit image. "
            "Copy or export it again."
        )
    return np.asarray(image, np.uint8)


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
