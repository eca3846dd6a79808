"""The 3D points of a C3D file. Analog channels and events are skipped."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from .c3d_parameters import BLOCK, MAX_DIMENSION, Parameters, Processor, Value, pack_parameters
from .output import whole_file
from .raw_take import METERS_PER_UNIT, MILLIMETER, block_frames, finish_take, is_rate
from .reading import check_take_size, checked_file

_MAGIC = 80
_WORD_MAX = 0xFFFF
_MAX_PARAMETER_BYTES = 2048 * BLOCK
_MAX_LABEL_BYTES = 128  # 255 labels must fit in a record that a signed word can span
# Lists of the points that a body model computed, which are not positions.
_COMPUTED = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")


@dataclass(frozen=True)
class _Layout:
    """Where the frames are and how they are stored."""

    processor: Processor
    start: int  # in bytes
    points: int
    analog_values: int  # in each frame, after its points
    scale: float  # negative for float storage

    @property
    def frame_bytes(self) -> int:
        return (4 * self.points + self.analog_values) * (4 if self.scale < 0 else 2)

    def decode(self, data: bytes) -> Floats:
        """Return whole frames as (F, points, 4): the unscaled position and the residual."""
        if self.scale < 0:
            values = self.processor.floats(data)
        else:
            values = np.frombuffer(data, f"{self.processor.order}i2")
        frames = values.reshape(len(data) // self.frame_bytes, -1)
        return frames[:, : 4 * self.points].reshape(-1, self.points, 4)


def read_c3d(path: Path | str, subject: str | None = None) -> MarkerTake:
    """Read the markers of a C3D file in any byte order and storage."""
    with checked_file(path) as path, path.open("rb") as file:
        source = path.name
        header, parameters, layout = _read_front(file, source)
        if layout.points == 0:
            raise FacewrightError(
                f"'{source}' has no 3D points, only analog data or none. "
                "Export it again with the marker trajectories."
            )
        frames = _frame_count(file, source, header, parameters, layout)
        labels = (parameters.strings("POINT:LABELS") + [""] * layout.points)[: layout.points]
        computed = {name for kind in _COMPUTED for name in parameters.strings(f"POINT:{kind}")}
        kept = [index for index, label in enumerate(labels) if not label or label not in computed]
        if not kept:
            raise FacewrightError(
                f"'{source}' has no markers, only angles and forces. "
                "Export it again with the marker trajectories."
            )
        check_take_size(source, frames, len(kept))
        rate = _rate(source, header, parameters, layout.processor)
        positions = _read_positions(file, layout, frames, kept)
    unit = METERS_PER_UNIT.get("".join(parameters.strings("POINT:UNITS")[:1]).lower(), MILLIMETER)
    scale = layout.scale if layout.scale > 0 else 1.0
    return finish_take(
        source, [labels[index] for index in kept], positions, unit * scale, rate, subject=subject
    )


def _cut_off(source: str, evidence: str) -> FacewrightError:
    return FacewrightError(f"'{source}' is cut off: {evidence}. Copy or export it again.")


def _read_front(file: BinaryIO, source: str) -> tuple[bytes, Parameters, _Layout]:
    header = file.read(BLOCK)
    if len(header) > 1 and (header[1] != _MAGIC or header[0] == 0):
        raise FacewrightError(
            f"'{source}' is not a C3D file: it lacks the C3D header. Export the take again."
        )
    section_start = (header[0] - 1) * BLOCK
    file.seek(section_start)
    section = file.read(_MAX_PARAMETER_BYTES)
    if len(header) < BLOCK or len(section) < 4:
        raise _cut_off(source, "it ends inside its header")
    if section[3] not in tuple(Processor):
        raise FacewrightError(
            f"'{source}' is damaged: its processor type is {section[3]}, not Intel, DEC or MIPS. "
            "Export it again."
        )
    processor = Processor(section[3])
    words = processor.words(header).tolist()
    # The section's own block count is often wrong, so it is taken to run up to the data.
    data_start = (words[8] - 1) * BLOCK
    if data_start > section_start:
        section = section[: data_start - section_start]
    parameters = Parameters(section, processor)
    if data_start <= 0:
        data_start = (int(parameters.number("POINT:DATA_START")) - 1) * BLOCK
    scale = float(processor.floats(header[12:16])[0])
    if scale == 0 or not np.isfinite(scale):
        scale = parameters.number("POINT:SCALE")
    if words[1] and (data_start <= 0 or scale == 0):
        raise FacewrightError(
            f"'{source}' is damaged: it does not say where or how its points are stored. "
            "Export it again."
        )
    return header, parameters, _Layout(processor, data_start, words[1], words[2], scale)


def _frame_count(
    file: BinaryIO, source: str, header: bytes, parameters: Parameters, layout: _Layout
) -> int:
    size = file.seek(0, 2)
    held = max(size - layout.start, 0) // layout.frame_bytes
    first, last = layout.processor.words(header[6:10]).tolist()
    promised: int = (last - first + 1) % (_WORD_MAX + 1)
    # Past 65,535 the header's word saturates or wraps. Below that, these parameters can be
    # left over from before the take was cropped, so they must agree with the header.
    end = parameters.long_number("TRIAL:ACTUAL_END_FIELD")
    longer = [
        frames
        for frames in (
            end - parameters.long_number("TRIAL:ACTUAL_START_FIELD") + 1 if end > _WORD_MAX else 0,
            int(parameters.number("POINT:LONG_FRAMES")),
            int(parameters.number("POINT:FRAMES")),
        )
        if frames > promised and (last == _WORD_MAX or frames % (_WORD_MAX + 1) == promised)
    ]
    if longer and (longer[0] != _WORD_MAX or held <= _WORD_MAX):
        promised = longer[0]
    elif held > promised and (last == _WORD_MAX or last < first or held - promised > _WORD_MAX):
        promised = _without_padding(file, layout, held)
    if promised > held:
        raise _cut_off(source, f"its header promises {promised:,} frames, but it holds {held:,}")
    if promised == 0:
        raise FacewrightError(f"'{source}' has no frames. Export it again with a frame range.")
    return promised


def _without_padding(file: BinaryIO, layout: _Layout, held: int) -> int:
    """Return the frame count less the zeros that fill the last block."""
    doubtful = min(held, (BLOCK - 1) // layout.frame_bytes)
    file.seek(layout.start + (held - doubtful) * layout.frame_bytes)
    tail = file.read(doubtful * layout.frame_bytes)
    return held - (len(tail) - len(tail.rstrip(b"\0"))) // layout.frame_bytes


def _rate(source: str, header: bytes, parameters: Parameters, processor: Processor) -> float:
    for rate in (parameters.number("POINT:RATE"), processor.floats(header[20:24])[0]):
        if is_rate(rate):
            return float(str(np.float32(rate)))  # 59.94, not 59.939998626708984
    raise FacewrightError(f"'{source}' has no frame rate. Export it again.")


def _read_positions(file: BinaryIO, layout: _Layout, frames: int, kept: list[int]) -> Floats:
    positions = np.empty((frames, len(kept), 3), np.float32)
    step = block_frames(layout.frame_bytes // 16)
    file.seek(layout.start)
    for start in range(0, frames, step):
        block = positions[start : start + step]
        stored = layout.decode(file.read(len(block) * layout.frame_bytes))
        if len(kept) < layout.points:
            stored = stored[:, kept]
        for axis in range(3):  # three long strided copies beat many copies of three numbers
            block[..., axis] = stored[..., axis]
        np.copyto(block[..., 0], np.nan, where=stored[..., 3] < 0)
    return positions


def write_c3d(path: Path | str, take: MarkerTake) -> None:
    """Write the take as Intel floats in millimeters."""
    for name in take.names:
        if len(name.encode()) > _MAX_LABEL_BYTES:
            raise FacewrightError(
                f"The marker name '{name}' is too long for C3D. "
                f"Shorten it to {_MAX_LABEL_BYTES} characters, or write TRC."
            )
    # The section holds the number of the block after it, which does not change its length.
    data_block = 2 + len(pack_parameters(_parameters_of(take, 0))) // BLOCK
    markers, last = len(take.names), min(take.frame_count, _WORD_MAX)
    header = struct.pack(
        "<BBHHHHHfHHf", 2, _MAGIC, markers, 0, 1, last, 0, -1.0, data_block, 0, take.rate
    )
    step = block_frames(markers)
    with whole_file(path) as temporary, temporary.open("wb") as file:
        file.write(header.ljust(BLOCK, b"\0"))
        file.write(pack_parameters(_parameters_of(take, data_block)))
        for start in range(0, take.frame_count, step):
            block = take.positions[start : start + step]
            stored = np.zeros((len(block), markers, 4), "<f4")
            stored[..., :3] = block * np.float32(1 / MILLIMETER)
            stored[np.isnan(block[..., 0])] = (0, 0, 0, -1)
            file.write(stored.tobytes())
        file.write(bytes(-file.tell() % BLOCK))


def _parameters_of(take: MarkerTake, data_block: int) -> dict[str, dict[str, Value]]:
    frames = take.frame_count
    point: dict[str, Value] = {
        "USED": len(take.names),
        "FRAMES": min(frames, _WORD_MAX),
        "DATA_START": data_block,
        "SCALE": -1.0,
        "RATE": float(take.rate),
        "UNITS": "mm",
    }
    if frames >= _WORD_MAX:
        point["LONG_FRAMES"] = float(frames)
    for part, start in enumerate(range(0, len(take.names), MAX_DIMENSION), 1):
        labels = list(take.names[start : start + MAX_DIMENSION])
        suffix = str(part) if part > 1 else ""
        point[f"LABELS{suffix}"] = labels
        point[f"DESCRIPTIONS{suffix}"] = [""] * len(labels)
    return {
        "POINT": point,
        "ANALOG": {"USED": 0, "RATE": 0.0, "GEN_SCALE": 1.0},  # other readers require the group
        "TRIAL": {
            "ACTUAL_START_FIELD": (1, 0),
            "ACTUAL_END_FIELD": (frames & _WORD_MAX, frames >> 16),
        },
    }
