"""The start timecode and the length of a QuickTime or MP4 movie."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from ..core.errors import FacewrightError
from ..core.timecode import TimecodeRate
from .media_clock import MediaClock
from .reading import checked_file

QUICKTIME_EXTENSIONS = (".mov", ".mp4", ".m4v", ".m4a")
_MAX_BYTES = 10_000_000_000_000  # only the headers are read
_MOST_ATOMS = 200_000  # side by side
_DROP_FRAME, _COUNTER = 0x1, 0x8


class _DamagedError(Exception):
    """The atoms do not fit together."""


class _Atom:
    """A span of the file that holds either fields or more atoms."""

    def __init__(self, file: BinaryIO, start: int, end: int) -> None:
        self._file, self._start, self._end = file, start, end

    def fields(self, layout: str, offset: int = 0) -> tuple[Any, ...]:
        size = struct.calcsize(f">{layout}")
        if self._start + offset + size > self._end:
            raise _DamagedError
        self._file.seek(self._start + offset)
        return struct.unpack(f">{layout}", self._file.read(size))

    def children(self, wanted: bytes) -> Iterator["_Atom"]:
        offset, length = 0, self._end - self._start
        for _ in range(_MOST_ATOMS):
            if offset + 8 > length:
                return
            (size, kind), heading = self.fields("I4s", offset), 8
            if size == 1:
                (size,), heading = self.fields("Q", offset + 8), 16
            size = size or length - offset  # zero means "to the end"
            if not heading <= size <= length - offset:
                raise _DamagedError
            if kind == wanted:
                yield _Atom(self._file, self._start + offset + heading, self._start + offset + size)
            offset += size
        raise _DamagedError

    def find(self, *path: bytes) -> "_Atom | None":
        child = next(self.children(path[0]), None)
        return child.find(*path[1:]) if child and path[1:] else child

    def need(self, *path: bytes) -> "_Atom":
        if found := self.find(*path):
            return found
        raise _DamagedError

    def scale_and_duration(self) -> tuple[int, int]:
        """Read a movie or media header, whose times are 64-bit in version 1."""
        scale, duration = self.fields("20xIQ" if self.fields("B")[0] else "12xII")
        if not scale:
            raise _DamagedError
        return scale, duration


def read_quicktime_clock(path: Path | str) -> MediaClock:
    """Return the start from the first `tmcd` track, if there is one."""
    with checked_file(path, _MAX_BYTES) as path, path.open("rb") as file:
        whole = _Atom(file, 0, path.stat().st_size)
        try:
            movie = whole.need(b"moov")
            scale, ticks = movie.need(b"mvhd").scale_and_duration()
            # A fragmented movie's header covers only the first fragment.
            duration = None if movie.find(b"mvex") or not ticks else ticks / scale
            for track in movie.children(b"trak"):
                is_timecode = track.need(b"mdia", b"hdlr").fields("8x4s") == (b"tmcd",)
                if is_timecode and (start := _start(whole, track)):
                    return MediaClock(*start, duration)
        except _DamagedError:
            raise FacewrightError(
                f"'{path.name}' is cut off, damaged or not a QuickTime or MP4 movie. "
                "Copy or export it again."
            ) from None
    return MediaClock(duration=duration)


def _start(whole: _Atom, track: _Atom) -> tuple[float, TimecodeRate] | None:
    table = track.need(b"mdia", b"minf", b"stbl")
    kind, flags, scale, frame_ticks, base = table.need(b"stsd").fields("12x4s12xIIIB")
    narrow = table.find(b"stco")
    offsets = narrow or table.need(b"co64")
    if kind != b"tmcd" or flags & _COUNTER or not offsets.fields("4xI")[0]:
        return None
    if not (scale and frame_ticks):
        raise _DamagedError
    # The 1996 specification has hours and minutes here, but files hold a count of frames.
    (frames,) = whole.fields("i", offsets.fields("8xI" if narrow else "8xQ")[0])
    fps = scale / frame_ticks
    base = round(fps) or base
    if not 1 <= base <= 1000:
        raise _DamagedError
    drops = bool(flags & _DROP_FRAME) and base % 30 == 0
    rate = TimecodeRate(base, drops or -0.0012 < fps / base - 1 < -0.0005, drops)
    return (frames / rate.fps + _trimmed(track)) % rate.day, rate


def _trimmed(track: _Atom) -> float:
    """Return the seconds that an edit skips at the start, as trimming without encoding leaves."""
    edits = track.find(b"edts", b"elst")
    if edits is None or not edits.fields("4xI")[0]:
        return 0.0
    ticks: int = edits.fields("16xq" if edits.fields("B")[0] else "12xi")[0]
    return max(ticks, 0) / track.need(b"mdia", b"mdhd").scale_and_duration()[0]
