"""Footage from a movie file, through OpenCV's FFmpeg.

A header's frame count is a guess in MPEG files, and OpenCV seeks as if the rate were constant.
So the frames are listed from the packets' timestamps, which takes no decoding, and a decoded
frame is known by its timestamp. Where packets and frames do not agree, all are decoded and counted.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.vision.frame import Image
from .footage_source import Footage, check_frame_size
from .media_clock import MediaClock
from .quicktime import QUICKTIME_EXTENSIONS, read_quicktime_clock
from .reading import MAX_FRAMES, checked_file

_MAX_BYTES = 10_000_000_000_000
_SAME = 1e-4  # seconds between two timestamps that are one
_EVEN = 1.1e-3  # seconds of jitter at a constant rate: Matroska rounds to milliseconds
_MOSTLY = 0.9
_PROBED = 5  # frames decoded to check the packets against
_RETRIES = 30  # OpenCV reports a damaged packet just as it does the end
_NEAR = 32  # frames that are sooner decoded than skipped by seeking
_TEXT = cv2.VideoWriter.fourcc(*"ansi")  # FFmpeg plays any .txt file


class _Index(NamedTuple):
    stamps: Floats  # (frames,) seconds on the decoder's clock
    keys: Floats | None  # stamps of the key frames; None if frames can only be counted


class Movie(Footage):
    """A movie, turned upright and stretched to square pixels as a player shows it."""

    def __init__(self, path: Path) -> None:
        with checked_file(path, _MAX_BYTES), path.open("rb"):
            self.path, self.name, status = path.absolute(), path.stem, path.stat()
        with _opened(self.path) as capture:
            stated = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
            check_frame_size(path.name, (int(stated[0]), int(stated[1])))
            promised, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
            self.turns = round(capture.get(cv2.CAP_PROP_ORIENTATION_META) / 90) % 4
            across, down = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
        size = np.array(stated)
        if down > 0 and 0.25 <= across / down <= 4:
            size[self.turns % 2] *= across / down
        self.size = round(size[0]), round(size[1])
        self.start_timecode = _clock(path).start_timecode
        self._index = _index_of(self.path, status.st_mtime_ns, status.st_size)
        self.stamped = self._index.keys is not None
        self.times, self.rate = _timing(self._index.stamps, rate if rate > 0 else 25.0)
        # Allow a second, since a count that is estimated includes any sound that runs on.
        if rate > 0 and self.frame_count < promised and self.times[-1] + 1 < promised / rate:
            self.warnings = (
                f"'{path.name}' has pictures for {self.frame_count / self.rate:.1f} s of its "
                f"{promised / rate:.1f} s. It was trimmed, or is cut off.",
            )

    def _images(self, wanted: Sequence[int], gray: bool) -> Iterator[Image]:
        stamps, keys = self._index
        with _opened(self.path) as capture:
            decoded, at = self._numbered(_stamps(capture)), -1
            for index in wanted:
                near = min(at + _NEAR, index)
                if keys is not None and _key_before(keys, stamps[index]) > stamps[near]:
                    decoded = self._numbered(_seek(capture, self.path, keys, stamps[index]))
                while at < index:
                    at = next(decoded, self.frame_count)
                found, image = capture.retrieve() if at == index else (False, None)
                if not found or image is None:
                    image = self._lost(index)
                if gray:
                    image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
                if image.shape[1::-1] != self.size:
                    image = cv2.resize(image, self.size)
                yield np.asarray(image, np.uint8)

    def _numbered(self, stamps: Iterator[float]) -> Iterator[int]:
        for count, stamp in enumerate(stamps):
            if self._index.keys is None:
                yield count
            else:
                yield int(np.searchsorted(self._index.stamps, stamp + _SAME)) - 1

    def _lost(self, index: int) -> Image:
        """Stand in for a damaged frame with black, in which a tracker finds a gap."""
        start = f"'{self.path.name}' is damaged"
        if not any(warning.startswith(start) for warning in self.warnings):
            self.warnings += (f"{start}: frame {index}, and any other lost frame, reads as black.",)
        return np.zeros((self.size[1], self.size[0], 3), np.uint8)


def _unreadable(path: Path) -> FacewrightError:
    return FacewrightError(
        f"'{path.name}' is cut off, damaged, or not a movie that can be decoded here. "
        "Copy it again, or convert it to H.264 or ProRes."
    )


def _open(capture: cv2.VideoCapture, path: Path, *options: int) -> None:
    try:
        str(path).encode()
    except UnicodeError:  # OpenCV would crash
        raise FacewrightError(f"The path {str(path)!a} is not Unicode. Rename it.") from None
    opened = capture.open(str(path), cv2.CAP_FFMPEG, options)
    if not opened or capture.get(cv2.CAP_PROP_FOURCC) == _TEXT:
        raise _unreadable(path)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # off by default in OpenCV 4.11


@contextmanager
def _opened(path: Path, *options: int) -> Iterator[cv2.VideoCapture]:
    capture = cv2.VideoCapture()
    try:
        _open(capture, path, *options)
        yield capture
    finally:
        capture.release()


def _stamps(capture: cv2.VideoCapture) -> Iterator[float]:
    """Advance through the movie, yielding each frame's timestamp."""
    while any(capture.grab() for _ in range(_RETRIES)):
        yield capture.get(cv2.CAP_PROP_POS_MSEC) / 1000


def _key_before(keys: Floats, stamp: float) -> float:
    return float(keys[keys <= stamp + _SAME].max(initial=-np.inf))


def _seek(capture: cv2.VideoCapture, path: Path, keys: Floats, stamp: float) -> Iterator[float]:
    """Advance from the key frame that the frame at `stamp` depends on, or from before it."""
    key, margin = _key_before(keys, stamp), 0.0
    while key - margin > 0:
        capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * (key - margin))
        stamps = _stamps(capture)
        if 0 < (landed := next(stamps, 0.0)) <= key + _SAME:
            yield landed
            yield from stamps
            return
        margin = 4 * margin or 0.25
    _open(capture, path)
    yield from _stamps(capture)


def _clock(path: Path) -> MediaClock:
    with suppress(FacewrightError):  # a file that is cut off may still have frames
        if path.suffix.lower() in QUICKTIME_EXTENSIONS:
            return read_quicktime_clock(path)
    return MediaClock()


@lru_cache(maxsize=8)
def _index_of(path: Path, *_version: int) -> _Index:
    """List the frames. A batch opens one movie for each of its chunks, so this is remembered."""
    if index := _from_packets(path):
        return index
    with _opened(path) as capture:
        stamps = np.fromiter(_limited(path, _stamps(capture)), float)
    if not len(stamps):
        raise _unreadable(path)
    return _Index(stamps, None)


def _limited(path: Path, stamps: Iterator[float]) -> Iterator[float]:
    yield from islice(stamps, MAX_FRAMES)
    if next(stamps, None) is not None:
        raise FacewrightError(
            f"'{path.name}' is past the limit of {MAX_FRAMES:,} frames. Cut it into parts."
        )


def _from_packets(path: Path) -> _Index | None:
    """Return the frames that the packets announce, if the decoder bears them out."""
    with _opened(path, cv2.CAP_PROP_FORMAT, -1) as capture:
        promised = capture.get(cv2.CAP_PROP_FRAME_COUNT)
        is_key = cv2.CAP_PROP_LRF_HAS_KEY_FRAME
        packets = [(stamp, capture.get(is_key)) for stamp in _limited(path, _stamps(capture))]
    listed, flags = np.array(sorted(packets)).reshape(-1, 2).T
    with _opened(path) as capture:
        head = np.fromiter(islice(_stamps(capture), _PROBED), float)
        if len(head) < _PROBED:
            return None
        # A trimmed movie keeps packets that are decoded but not shown.
        stamps = np.concatenate([head[:1], listed[listed > head[0] + _SAME]])
        if not _agree(stamps[:_PROBED], head) or np.diff(stamps).min() < 2 * _SAME:
            return None
        keys, length = listed[flags > 0], _clock(path).duration
        if len(listed) == len(stamps) == promised and stamps[-1] < (length or np.inf) - _EVEN:
            return _Index(stamps, keys)
        last = min(stamps[-1], length or np.inf)
        tail = np.fromiter(_seek(capture, path, keys, last - 0.5), float)
    if not len(tail):
        return None
    stamps = stamps[stamps <= tail[-1] + _SAME]
    return _Index(stamps, keys) if _agree(stamps[-len(tail) :], tail) else None


def _agree(first: Floats, second: Floats) -> bool:
    return len(first) == len(second) and bool((np.abs(first - second) < _SAME).all())


def _timing(stamps: Floats, stated: float) -> tuple[Floats, float]:
    """Return rising times from zero, and the rate: the stated one, unless the times belie it."""
    steps = np.diff(stamps)
    # The last frames of AVI and MPEG files have no stamp, and joined files start again.
    known = np.concatenate([[True], steps > 0])
    steps = np.where(known[1:] & (known[:-1] | (steps < 2 / stated)), steps, 1 / stated)
    times, counts = np.concatenate([[0.0], np.cumsum(steps)]), np.arange(len(stamps))
    mean = float(counts[-1] / times[-1]) if len(steps) else stated
    for rate in (stated, mean):
        if np.abs(times - counts / rate).max() < _EVEN:
            return counts / rate, rate
    regular = np.abs(steps - np.median(steps)) < _EVEN
    if regular.mean() < _MOSTLY:
        return times, mean
    usual = 1 / float(steps[regular].mean())  # a few frames were dropped
    return times, stated if abs(usual / stated - 1) < 5e-4 else usual
