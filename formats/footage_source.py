"""What a movie and an image sequence have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.errors import FacewrightError
from ..core.vision.frame import Frame, Image

MAX_PIXELS = 150_000_000  # in one frame


class Footage(ABC):
    """A clip whose frames are decoded as they are asked for. It holds no file open."""

    name: str
    path: Path  # the movie, or the first image
    size: tuple[int, int]  # width and height, upright
    rate: float  # frames a second; the mean, if it varies by more than dropped frames
    times: Floats  # (frames,) seconds from the first frame
    start_timecode: float | None = None  # seconds since midnight
    turns: int = 0  # quarter turns clockwise that a movie's stored pictures are given
    stamped: bool = True  # False if a movie's frames can be found only by counting from its start
    warnings: tuple[str, ...] = ()  # damage that is met while reading is added

    @property
    def frame_count(self) -> int:
        return len(self.times)

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.path,)

    def nearest(self, times: Floats) -> Ints:
        """Return the frames that are nearest to these seconds."""
        return np.searchsorted((self.times[1:] + self.times[:-1]) / 2, times)

    def frames(
        self, start: int = 0, stop: int | None = None, gray: bool = False, step: int = 1
    ) -> Iterator[Frame]:
        """Yield the frames of `range(start, stop, step)` that exist, as 8-bit BGR or gray."""
        if start < 0 or step < 1:
            raise FacewrightError(f"Frames of '{self.name}' count from 0, in steps of 1 or more.")
        end = self.frame_count if stop is None else min(stop, self.frame_count)
        return self.frames_at(range(start, end, step), gray)

    def frames_at(self, indices: Sequence[int], gray: bool = False) -> Iterator[Frame]:
        """Yield these frames, which must exist and be in order."""
        for index, image in zip(indices, self._images(indices, gray), strict=False):
            yield Frame(index, float(self.times[index]), image)

    @abstractmethod
    def _images(self, wanted: Sequence[int], gray: bool) -> Iterator[Image]:
        """Yield the pictures of these frames."""


def check_frame_size(source: str, size: tuple[int, int]) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise FacewrightError(
            f"'{source}' is {size[0]} by {size[1]} pixels, past the limit of "
            f"{MAX_PIXELS // 10**6} megapixels. Scale it down."
        )
