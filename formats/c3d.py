"""The 3D points of a C3D file. Analog channels and events are skipped."""

import struct
from io import BufferedReader
from pathlib import Path

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from ..core.spill import blocks_of, long_array
from .c3d_layout import MAGIC, WORD_MAX, Layout, frame_count, point_rate, read_front
from .c3d_parameters import BLOCK, MAX_DIMENSION, Parameters, Value, pack_parameters
from .c3d_timecode import read_timecode, timecode_group
from .output import whole_file
from .raw_take import (
    METERS_PER_UNIT,
    MILLIMETER,
    TakeHeader,
    block_frames,
    settle_block,
    settled_take,
    subject_markers,
    subjects_in,
)
from .reading import check_take_size, checked_file, cut_off

_MAX_LABEL_BYTES = 128  # 255 labels must fit in a record that a signed word can span
# Lists of the points that a body model computed, which are not positions.
_COMPUTED = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")


def read_c3d(path: Path | str, subject: str | None = None) -> MarkerTake:
    """Read the markers of a C3D file in any byte order and storage."""
    with checked_file(path) as path, path.open("rb") as file:
        source = path.name
        header, parameters, layout = read_front(file, source)
        if layout.points == 0:
            other = (
                "segment rotations" if parameters.number("ROTATION:USED") else "analog data or none"
            )
            raise FacewrightError(
                f"'{source}' has no 3D points, only {other}. "
                "Export it again with the marker trajectories."
            )
        frames = frame_count(file, source, header, parameters, layout)
        labels, kept = _markers(source, parameters, layout)
        if subject:
            chosen = subject_markers(source, [labels[index] for index in kept], subject)
            kept = [kept[index] for index in chosen]
        check_take_size(source, frames, len(kept))
        rate = point_rate(source, header, parameters, layout.processor)
        unit = "".join(parameters.strings("POINT:UNITS")[:1]).lower()
        meters = METERS_PER_UNIT.get(unit, MILLIMETER) * (layout.scale if layout.scale > 0 else 1)
        positions, status = _read_samples(file, layout, frames, kept, meters)
    start = read_timecode(parameters, int(layout.processor.words(header)[3]), rate)
    names = [labels[index] for index in kept]
    return settled_take(source, names, positions, status, rate, start)


def read_c3d_header(path: Path) -> TakeHeader:
    """Read the labels and the frame count, refusing a file that does not hold those frames."""
    with checked_file(path), path.open("rb") as file:
        header, parameters, layout = read_front(file, path.name)
        if layout.points == 0:
            read_c3d(path)  # which says what the file has instead
        frames = frame_count(file, path.name, header, parameters, layout)
    labels, kept = _markers(path.name, parameters, layout)
    return TakeHeader([labels[index] for index in kept], frames)


def _markers(source: str, parameters: Parameters, layout: Layout) -> tuple[list[str], list[int]]:
    """Return every point's label, and which points are markers."""
    labels = (parameters.strings("POINT:LABELS") + [""] * layout.points)[: layout.points]
    computed = {name for kind in _COMPUTED for name in parameters.strings(f"POINT:{kind}")}
    kept = [index for index, label in enumerate(labels) if not label or label not in computed]
    if not kept:
        raise FacewrightError(
            f"'{source}' has no markers, only angles and forces. "
            "Export it again with the marker trajectories."
        )
    return _with_subjects(labels, parameters), kept


def _with_subjects(labels: list[str], parameters: Parameters) -> list[str]:
    """Spell the SUBJECTS group's prefixes, which can be anything, as `Subject:`."""
    names = parameters.strings("SUBJECTS:NAMES")
    if subjects_in(labels) or not all(names):
        return labels
    prefixes = parameters.strings("SUBJECTS:LABEL_PREFIXES")
    if not (parameters.number("SUBJECTS:USES_PREFIXES") and any(prefixes)):
        return [f"{names[0]}:{label}" for label in labels] if len(names) == 1 else labels
    longest_first = sorted(zip(prefixes, names, strict=False), key=lambda pair: -len(pair[0]))

    def spelled(label: str) -> str:
        for prefix, name in longest_first:
            if prefix and label.startswith(prefix):
                return f"{name}:{label.removeprefix(prefix).lstrip('_')}"
        return label

    return [spelled(label) for label in labels]


def _read_samples(
    file: BufferedReader, layout: Layout, frames: int, kept: list[int], meters: float
) -> tuple[Floats, Ints]:
    """Return positions and status, finishing each block while it is still in the cache."""
    status = long_array((frames, len(kept)), np.uint8)
    positions = long_array((frames, len(kept), 3), np.float32)
    step = block_frames(layout.frame_bytes // 16)
    buffer = memoryview(bytearray(min(step, frames) * layout.frame_bytes))
    file.seek(layout.start)
    for rows in blocks_of(positions, status, rows=step):
        block = positions[rows]
        data = buffer[: len(block) * layout.frame_bytes]
        if file.readinto(data) < len(data):
            raise cut_off(Path(file.name).name, "it grew shorter while it was read")
        stored = layout.decode(data)
        if len(kept) < layout.points:
            stored = stored[:, kept]
        stored, samples = stored.reshape(-1, 4), block.reshape(-1, 3)
        for axis in range(3):  # three long strided copies beat many copies of three numbers
            samples[:, axis] = stored[:, axis]
        hidden = stored[:, 3].copy() < 0  # faster on a copy
        status[rows] = settle_block(block, meters, hidden)
    return positions, status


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
    markers, last = len(take.names), min(take.frame_count, WORD_MAX)
    header = struct.pack(
        "<BBHHHHHfHHf", 2, MAGIC, markers, 0, 1, last, 0, -1.0, data_block, 0, take.rate
    )
    step = block_frames(markers)
    with whole_file(path) as temporary, temporary.open("wb") as file:
        file.write(header.ljust(BLOCK, b"\0"))
        file.write(pack_parameters(_parameters_of(take, data_block)))
        for rows in blocks_of(take.positions, rows=step):
            block = take.positions[rows]
            stored = np.zeros((len(block), markers, 4), "<f4")
            stored[..., :3] = block * np.float32(1 / MILLIMETER)
            stored[np.isnan(block[..., 0])] = (0, 0, 0, -1)
            file.write(stored.tobytes())
        file.write(bytes(-file.tell() % BLOCK))


def _parameters_of(take: MarkerTake, data_block: int) -> dict[str, dict[str, Value]]:
    frames = take.frame_count
    point: dict[str, Value] = {
        "USED": len(take.names),
        "FRAMES": min(frames, WORD_MAX),
        "DATA_START": data_block,
        "SCALE": -1.0,
        "RATE": float(take.rate),
        "UNITS": "mm",
    }
    if frames >= WORD_MAX:
        point["LONG_FRAMES"] = float(frames)
    for part, start in enumerate(range(0, len(take.names), MAX_DIMENSION), 1):
        labels = list(take.names[start : start + MAX_DIMENSION])
        suffix = str(part) if part > 1 else ""
        point[f"LABELS{suffix}"] = labels
        point[f"DESCRIPTIONS{suffix}"] = [""] * len(labels)
    groups: dict[str, dict[str, Value]] = {
        "POINT": point,
        "ANALOG": {"USED": 0, "RATE": 0.0, "GEN_SCALE": 1.0},  # other readers require the group
        "TRIAL": {
            "ACTUAL_START_FIELD": (1, 0),
            "ACTUAL_END_FIELD": (frames & WORD_MAX, frames >> 16),
        },
    }
    if 0 < len(subjects := list(subjects_in(take.names))) <= MAX_DIMENSION:
        groups["SUBJECTS"] = {
            "USED": len(subjects),
            "USES_PREFIXES": 1,
            "NAMES": subjects,
            "LABEL_PREFIXES": [f"{subject}:" for subject in subjects],
        }
    if take.start_timecode is not None:
        groups["TIMECODE"] = timecode_group(take.start_timecode, take.rate)
    return groups
