"""PC2 point caches: a 32-byte header, then every vertex of every sample as three floats."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps, finish
from .output import whole_file
from .reading import check_version, checked_file

# Signature, version, vertices, first frame, frames from one sample to the next, samples.
_HEADER = struct.Struct("<12siiffi")
_SIGNATURE = b"POINTCACHE2\0"
_VERSION = 1
_MAX_COUNT = 2**31 - 1
_MAX_BYTES = 1_000_000_000_000  # the file is mapped, not loaded


@dataclass(frozen=True)
class PointCache:
    """Positions (samples, vertices, 3), and where the samples fall on a timeline."""

    positions: NDArray[np.float32]
    start_frame: float
    frame_step: float


def write_pc2(
    path: Path | str,
    blocks: Iterable[Floats],
    frame_count: int,
    vertex_count: int,
    *,
    start_frame: float = 0.0,
    frame_step: float = 1.0,
) -> None:
    """Write blocks of positions (n, vertex_count, 3), holding only one in memory at a time."""
    finish(write_pc2_steps(path, blocks, frame_count, vertex_count, start_frame, frame_step))


def write_pc2_steps(
    path: Path | str,
    blocks: Iterable[Floats],
    frame_count: int,
    vertex_count: int,
    start_frame: float,
    frame_step: float,
) -> Steps[None]:
    refusal = f"Cannot write '{Path(path).name}'"
    if not (0 < frame_count <= _MAX_COUNT and 0 < vertex_count <= _MAX_COUNT):
        raise FacewrightError(
            f"{refusal} with {frame_count:,} samples of {vertex_count:,} vertices: "
            f"PC2 holds from 1 to {_MAX_COUNT:,} of each."
        )
    if not _is_timing(start_frame, frame_step):
        raise FacewrightError(f"{refusal}: give a finite start frame and a positive frame step.")
    written = 0
    with whole_file(path) as temporary, temporary.open("wb") as file:
        file.write(
            _HEADER.pack(_SIGNATURE, _VERSION, vertex_count, start_frame, frame_step, frame_count)
        )
        for block in blocks:
            with np.errstate(over="ignore"):
                positions = np.ascontiguousarray(block, "<f4")
            if positions.shape[1:] != (vertex_count, 3):
                raise FacewrightError(
                    f"{refusal}: sample {written} does not have {vertex_count:,} vertices. "
                    "A point cache needs the same mesh throughout."
                )
            if not (finite := np.isfinite(positions).all(axis=(1, 2))).all():
                raise FacewrightError(
                    f"{refusal}: sample {written + int(finite.argmin())} has a position that is "
                    "not a number. Check the animation there."
                )
            file.write(positions.data)
            written += len(positions)
            if written > frame_count:
                break
            yield Progress(written / frame_count, "Writing the points")
        if written != frame_count:
            raise FacewrightError(
                f"{refusal}: {frame_count:,} samples were promised, and {written:,} came."
            )


def read_pc2(path: Path | str) -> PointCache:
    """Return the cache. Its positions are mapped read-only, so it may be larger than memory."""
    with checked_file(path, _MAX_BYTES) as source:
        with source.open("rb") as file:
            header = file.read(_HEADER.size)
        if len(header) < _HEADER.size or not header.startswith(_SIGNATURE):
            raise FacewrightError(f"'{source.name}' is not a PC2 point cache. Export it again.")
        _, version, vertices, start_frame, frame_step, samples = _HEADER.unpack(header)
        check_version(source.name, version, _VERSION)
        if vertices < 1 or samples < 1 or not _is_timing(start_frame, frame_step):
            raise FacewrightError(f"'{source.name}' has a damaged header. Export it again.")
        held = (source.stat().st_size - _HEADER.size) // (12 * vertices)
        if held < samples:
            raise FacewrightError(
                f"'{source.name}' is cut off: it promises {samples:,} samples and holds {held:,}. "
                "Export or copy it again."
            )
        positions = np.memmap(source, "<f4", "r", _HEADER.size, (samples, vertices, 3))
    return PointCache(positions, start_frame, frame_step)


def _is_timing(start_frame: float, frame_step: float) -> bool:
    largest = float(np.finfo(np.float32).max)
    return abs(start_frame) <= largest and 0 < frame_step <= largest
