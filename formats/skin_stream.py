"""A `.fwskin` file: a skin, then each frame's bones and packed residual.

docs/topics/skin_decomposition.md gives the layout. Writer and reader hold one frame at a time.
"""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.arrays import Floats, Ints
from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps, finish
from ..core.transfer.realtime import residual_stream as residuals
from ..core.transfer.realtime.residual_stream import StreamSettings
from ..core.transfer.realtime.skin import Skinning
from ..core.transfer.realtime.skin_settings import MAX_BONES, MAX_INFLUENCES
from .output import whole_file
from .reading import check_version, checked_file, cut_off

EXTENSION = ".fwskin"
_SIGNATURE = b"FWSKIN\0\0"
_VERSION = 1
_HEADER = struct.Struct("<8s6I")  # version, vertices, bones, influences, weight bits, frames
_MAX_BYTES = 1_000_000_000_000  # the file is never loaded whole
_DEFAULTS = StreamSettings()


class StreamFrame(NamedTuple):
    time: float  # seconds
    transforms: Floats  # (B, 3, 4)
    residual: Floats  # (V, 3), to add after skinning


@dataclass(frozen=True, eq=False)
class SkinStream:
    """An open file. Its skinning has no frames: `frames` reads them."""

    path: Path
    skinning: Skinning
    offsets: Ints  # (F + 1,): where each frame starts, and where the last ends

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def frames(self, start: int = 0) -> Iterator[StreamFrame]:
        """Yield the frames from this one on."""
        vertices, bones = len(self.skinning.rest), self.skinning.bone_count
        with checked_file(self.path, _MAX_BYTES) as source, source.open("rb") as file:
            for index in range(len(self))[start:]:
                file.seek(int(self.offsets[index]))
                time, step = map(float, _read(file, "<f4", 2))
                stored = _read(file, "<f4", 7 * bones).reshape(bones, 7)
                widths = _read(file, "u1", residuals.group_count(vertices))
                size = residuals.payload_size(widths)
                if (
                    widths.max() > residuals.MAX_WIDTH
                    or file.tell() + size != self.offsets[index + 1]
                    or not np.isfinite([time, step, *stored.ravel()]).all()
                    or not (np.abs(stored[:, :4]).max(axis=1) > 0.4).all()  # a unit quaternion
                ):
                    raise _damaged(source, f"frame {index}")
                packed = residuals.PackedResidual(step, widths, _read(file, "u1", size))
                residual = residuals.unpack_residual(packed, vertices)
                yield StreamFrame(time, _matrices(stored), residual)

    def poses(self, start: int = 0) -> Iterator[Floats]:
        """Yield the vertices (V, 3) of each frame: skinned, with the residual added."""
        for frame in self.frames(start):
            yield self.skinning.pose(frame.transforms[None])[0] + frame.residual


def write_skin_stream(
    path: Path | str,
    skinning: Skinning,
    poses: Iterable[Floats],
    times: Floats,
    settings: StreamSettings = _DEFAULTS,
) -> None:
    """Write the skinning's frames at these seconds, with what they leave of each pose (V, 3)."""
    finish(skin_stream_steps(path, skinning, poses, times, settings))


def skin_stream_steps(
    path: Path | str,
    skinning: Skinning,
    poses: Iterable[Floats],
    times: Floats,
    settings: StreamSettings = _DEFAULTS,
) -> Steps[None]:
    """`write_skin_stream`, with progress. The file appears after the last step."""
    count, (vertices, influences) = len(skinning.transforms), skinning.bones.shape
    mismatch = FacewrightError(
        f"Cannot write '{Path(path).name}': give a time and a pose of {vertices:,} vertices "
        f"for each of the skinning's {count:,} frames."
    )
    if len(times) != count or not np.isfinite(times).all():
        raise mismatch
    rest, bits = skinning.rest.astype("<f4"), skinning.weight_bits
    # The residual makes up for the rounding of everything else in the file.
    played = replace(skinning, rest=rest.astype(float))
    with whole_file(path) as temporary, temporary.open("wb") as file:
        sizes = vertices, skinning.bone_count, influences, bits, count
        file.write(_HEADER.pack(_SIGNATURE, _VERSION, *sizes))
        file.seek(8 * (count + 1), 1)
        file.write(rest.tobytes())
        file.write(skinning.steps.astype(_weight_type(bits)).tobytes())
        file.write(skinning.bones.astype("u1").tobytes())
        offsets = [file.tell()]
        for index, pose in enumerate(poses):
            if index >= count or np.shape(pose) != rest.shape:
                raise mismatch
            yield Progress(index / count, "Writing the stream")
            transforms = skinning.transforms[index]
            turns = Rotation.from_matrix(transforms[..., :3]).as_quat(canonical=True)
            stored = np.column_stack([turns, transforms[..., 3]]).astype("<f4")
            residual = pose - played.pose(_matrices(stored)[None])[0]
            step, widths, payload = residuals.pack_residual(residual, settings)
            for part in np.array([times[index], step], "<f4"), stored, widths, payload:
                file.write(part.tobytes())
            offsets.append(file.tell())
        if len(offsets) != count + 1:
            raise mismatch
        file.seek(_HEADER.size)
        file.write(np.array(offsets, "<u8").tobytes())


def read_skin_stream(path: Path | str) -> SkinStream:
    """Read the skin and the table of frames."""
    with checked_file(path, _MAX_BYTES) as source, source.open("rb") as file:
        header, size = file.read(_HEADER.size), source.stat().st_size
        if len(header) < _HEADER.size or not header.startswith(_SIGNATURE):
            raise FacewrightError(f"'{source.name}' is not a skin stream. Choose a {EXTENSION}.")
        _, version, vertices, count, influences, bits, frames = _HEADER.unpack(header)
        check_version(source.name, version, _VERSION)
        if not (vertices and count <= MAX_BONES and 0 < influences <= MAX_INFLUENCES and bits < 17):
            raise _damaged(source, "its header")
        if 8 * frames + 12 * vertices > size:
            raise cut_off(source.name, "it is smaller than its header promises")
        offsets = _read(file, "<i8", frames + 1)
        rest = _read(file, "<f4", 3 * vertices).reshape(-1, 3).astype(float)
        steps, bones = (
            _read(file, kind, vertices * influences).reshape(vertices, -1).astype(np.int32)
            for kind in (_weight_type(bits), "u1")
        )
        whole = bits and (steps.sum(axis=1) == 2**bits - 1).all() and np.isfinite(rest).all()
        if not whole or bones.max() >= count:
            raise _damaged(source, "its skin")
        if offsets[0] != file.tell() or (offsets[1:] <= offsets[:-1]).any():
            raise _damaged(source, "its table of frames")
        if offsets[-1] > size:
            raise cut_off(source.name, f"it has {size:,} of {offsets[-1]:,} bytes")
    skinning = Skinning(rest, bones, steps, bits, bones.any(axis=1), np.empty((0, count, 3, 4)))
    return SkinStream(source, skinning, offsets)


def _weight_type(bits: int) -> str:
    return "u1" if bits <= 8 else "<u2"


def _matrices(stored: Floats) -> Floats:
    turns = Rotation.from_quat(stored[:, :4].astype(float)).as_matrix()
    return np.concatenate([turns, stored[:, 4:, None]], axis=2)


def _read(file: BinaryIO, kind: str, count: int) -> Any:
    size = count * np.dtype(kind).itemsize
    if len(data := file.read(size)) < size:
        raise cut_off(Path(file.name).name, "it ends too early")
    return np.frombuffer(data, kind)


def _damaged(source: Path, where: str) -> FacewrightError:
    return FacewrightError(f"'{source.name}' is damaged in {where}. Copy or export it again.")
