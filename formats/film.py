"""Movies written a frame at a time, such as the overlay films that show a track."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from ..core.errors import FacewrightError
from ..core.vision.frame import Image
from .output import check_destination, whole_file

# OpenCV's wheels have no H.264 encoder.
_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
FILM_EXTENSIONS = tuple(_CODECS)


def check_film_path(path: Path | str) -> None:
    """Refuse, before any work, a path at which no film can be written."""
    path = Path(path)
    if path.suffix.lower() not in _CODECS:
        raise FacewrightError(
            f"Cannot write a film to '{path.name}'. End its name in {', '.join(_CODECS)}."
        )
    check_destination(path)


@contextmanager
def film_writer(path: Path | str, rate: float) -> Iterator[Callable[[Image], None]]:
    """Yield a function that adds a BGR or gray image. The film appears when the block ends well.

    An odd width or height grows by one pixel, since the codecs need even ones.
    """
    path = Path(path)
    check_film_path(path)
    if not (math.isfinite(rate) and rate > 0):
        raise FacewrightError(f"The frame rate of '{path.name}' must be above zero, not {rate:g}.")
    writer = cv2.VideoWriter()
    shapes: list[tuple[int, int]] = []  # the first image's, once there is one
    count = 0

    def add(image: Image) -> None:
        nonlocal count
        count, (height, width) = count + 1, image.shape[:2]
        if not shapes:
            temporary.touch()  # for the system's own reason, if it cannot be written
            codec = cv2.VideoWriter.fourcc(*_CODECS[path.suffix.lower()])
            size = (width + width % 2, height + height % 2)
            # MPEG-4 counts time in at most 65,535 parts of a second.
            rounded = round(rate, 3 if rate < 65 else 2 if rate < 655 else 0)
            if not writer.open(str(temporary), cv2.CAP_FFMPEG, codec, rounded, size):
                raise FacewrightError(
                    f"Cannot encode '{path.name}' at {width} by {height} pixels and {rate:g} "
                    "frames a second. Try the extension .avi."
                )
            shapes.append((height, width))
        if (height, width) != shapes[0]:
            raise FacewrightError(f"The frames of '{path.name}' must all have one size.")
        color = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
        if height % 2 or width % 2:
            color = cv2.copyMakeBorder(color, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        writer.write(np.ascontiguousarray(color))

    with whole_file(path) as temporary:
        try:
            yield add
        finally:
            writer.release()
        if not shapes:
            raise FacewrightError(f"There are no frames to write to '{path.name}'.")
        if _frames_in(temporary) < count:  # OpenCV keeps write errors to itself
            raise FacewrightError(f"Cannot write all of '{path}'. Check the disk's free space.")


def _frames_in(path: Path) -> int:
    packets, count = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1]), 0
    while packets.grab():
        count += 1
    packets.release()
    return count


def write_film(path: Path | str, images: Iterable[Image], rate: float) -> None:
    """Write BGR or gray images of one size as a movie."""
    with film_writer(path, rate) as add:
        for image in images:
            add(image)
