"""Footage from a movie file, through OpenCV's FFmpeg."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ..core.errors import FacewrightError
from ..core.vision.frame import Image
from .footage_source import Footage


class Movie(Footage):
    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.stem
        capture = self._open()
        self.rate, times = capture.get(cv2.CAP_PROP_FPS), []
        while capture.grab():
            if not times:
                self.size = capture.retrieve()[1].shape[1::-1]  # type: ignore[assignment]
            time = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            times.append(time if not times or time > times[-1] else times[-1] + 1 / self.rate)
        if not times:
            raise FacewrightError(f"'{path.name}' is not a movie. Export it again.")
        self.times = np.array(times) - times[0]

    def _open(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_FFMPEG)
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        return capture

    def _images(self, wanted: range, gray: bool) -> Iterator[Image]:
        capture = self._open()
        for index in range(wanted.stop):
            if capture.grab() and index in wanted:
                image = capture.retrieve()[1]
                yield np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if gray else image)
