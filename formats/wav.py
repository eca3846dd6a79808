"""WAV sound, with the start time of a Broadcast WAV. RF64 and BW64 are read too."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.sync.sound_clap import Sound
from ..core.timecode import TimecodeRate, parse_rate
from .media_clock import MediaClock
from .reading import checked_file

WAV_EXTENSIONS = (".wav", ".bwf", ".rf64")
_MAX_BYTES = 100_000_000_000
_MOST_CHUNKS = 1000
_KEPT_BYTES = 1_000_000  # of a chunk that is not the sound
_TIME_REFERENCE = 338  # in `bext`, after the description, originator, reference, date and time
_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_UNSTATED = 0xFFFFFFFF
_BLOCK_BYTES = 4_000_000


class _Header(NamedTuple):
    encoding: int
    channels: int
    rate: int
    frame_bytes: int
    start: int  # of the sound, in the file
    size: int
    chunks: dict[bytes, bytes]

    @property
    def is_plain(self) -> bool:
        widths = {_PCM: (1, 2, 3, 4), _FLOAT: (4, 8)}.get(self.encoding, ())
        return self.frame_bytes / self.channels in widths


def read_wav_clock(path: Path | str) -> MediaClock:
    """Return the `bext` time reference as the start, with the timecode rate from `iXML`."""
    header = _read_header(path)
    reference = header.chunks.get(b"bext", b"")[_TIME_REFERENCE : _TIME_REFERENCE + 8]
    samples = int.from_bytes(reference, "little") if len(reference) == 8 else None
    return MediaClock(
        None if samples is None else samples / header.rate,
        _timecode_rate(header.chunks.get(b"iXML", b"").decode("latin-1")),
        header.size // header.frame_bytes / header.rate if header.is_plain else None,
    )


def read_wav_sound(path: Path | str) -> Sound:
    """Return the samples, which are read a block at a time."""
    header, name = _read_header(path), Path(path).name
    if not header.is_plain:
        raise FacewrightError(f"'{name}' is a compressed WAV. Save it again as PCM.")

    def blocks() -> Iterator[Floats]:
        step = _BLOCK_BYTES // header.frame_bytes * header.frame_bytes
        with checked_file(path, _MAX_BYTES) as checked, checked.open("rb") as file:
            file.seek(header.start)
            for done in range(0, header.size, step):
                data = file.read(min(step, header.size - done))
                yield _samples(data[: len(data) - len(data) % header.frame_bytes], header)

    return Sound(blocks(), header.rate, name)


def _samples(data: bytes, header: _Header) -> Floats:
    width = header.frame_bytes // header.channels
    if header.encoding == _FLOAT:
        return np.frombuffer(data, f"<f{width}").reshape(-1, header.channels)
    wide = np.zeros((len(data) // width, 4), np.uint8)
    wide[:, 4 - width :] = np.frombuffer(data, np.uint8).reshape(-1, width)
    if width == 1:  # the only unsigned width
        wide[:, 3] ^= 0x80
    return wide.view("<i4").reshape(-1, header.channels).astype(np.float32) / 2**31


def _read_header(path: Path | str) -> _Header:
    chunks: dict[bytes, bytes] = {}
    sound = None
    with checked_file(path, _MAX_BYTES) as path, path.open("rb") as file:
        end, opening = path.stat().st_size, file.read(12)
        if opening[:4] not in (b"RIFF", b"RF64", b"BW64") or opening[8:] != b"WAVE":
            raise FacewrightError(f"'{path.name}' is not a WAV file. Save it again as WAV.")
        for _ in range(_MOST_CHUNKS):
            if len(heading := file.read(8)) < 8:
                break
            (kind, size), start = struct.unpack("<4sI", heading), file.tell()
            if kind == b"data" and sound is None:
                if size == _UNSTATED:  # RF64 states it elsewhere, and a stream nowhere
                    size = int.from_bytes(chunks.get(b"ds64", b"")[8:16], "little") or end - start
                if start + size > end:
                    raise FacewrightError(f"'{path.name}' is cut off. Copy it again.")
                sound = start, size
            elif kind in (b"fmt ", b"bext", b"iXML", b"ds64") and kind not in chunks:
                chunks[kind] = file.read(min(size, _KEPT_BYTES))
            file.seek(start + size + size % 2)
    layout = chunks.get(b"fmt ", b"")
    encoding, channels, rate, _, frame_bytes = struct.unpack_from("<HHIIH", layout.ljust(14, b"\0"))
    if sound is None or not (channels and frame_bytes and 1000 <= rate <= 1_000_000):
        raise FacewrightError(f"'{path.name}' is cut off or damaged. Copy or save it again.")
    if encoding == _EXTENSIBLE:
        encoding = int.from_bytes(layout[24:26], "little")
    return _Header(encoding, channels, rate, frame_bytes, *sound, chunks)


def _timecode_rate(ixml: str) -> TimecodeRate | None:
    if rate := re.search(r"<TIMECODE_RATE>([^<]{1,40})<", ixml):
        drops = re.search(r"<TIMECODE_FLAG>\s*DF", ixml)
        # The start is in samples, so a rate that makes no sense is no reason to refuse the file.
        with suppress(FacewrightError):
            return parse_rate(rate[1].strip() + (" DF" if drops else ""))
    return None
