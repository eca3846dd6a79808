"""The steps that every marker format shares between its raw numbers and a `MarkerTake`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Ints
from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake, Sample
from ..core.spill import blocks_of
from .reading import check_take_size

MILLIMETER = 0.001
_UNITS = {
    MILLIMETER: ("", "mm", "millimeter", "millimeters", "millimetre", "millimetres"),
    0.01: ("cm", "centimeter", "centimeters", "centimetre", "centimetres"),
    0.1: ("dm",),
    1.0: ("m", "meter", "meters", "metre", "metres"),
    0.0254: ("in", "inch", "inches"),
    0.3048: ("ft", "foot", "feet"),
}
METERS_PER_UNIT = {word: meters for meters, words in _UNITS.items() for word in words}

GAP_WORDS = ("", "na", "n/a", "#n/a", "null", "none", "-nan(ind)", "1.#qnan", "-1.#ind")

_BREAKS = re.compile(r"[\s\x00-\x1f]")
_MIN_RATE, _MAX_RATE = 0.01, 100_000.0
_FARTHEST = 1e6  # meters; some exporters mark a gap with a huge number
_BLOCK_SAMPLES = 32_000
_MOSTLY_DROPPED = 100  # frames for each row; past this a frame number is a slip, not a dropout


class TakeHeader(NamedTuple):
    """What a file says of its take, without its samples being read."""

    labels: Sequence[str]  # with their subjects; empty if only the rows tell
    frames: int | None  # only where the count is certain


def is_rate(rate: float) -> bool:
    """Whether the number can be a capture's samples a second."""
    return _MIN_RATE <= rate <= _MAX_RATE


def block_frames(markers: int) -> int:
    """How many frames to handle at once, so that temporaries stay in the processor's cache."""
    return max(_BLOCK_SAMPLES // max(markers, 1), 1)


def subject_of(label: str) -> str:
    """Return the `Subject` of `Subject:Marker` or `Subject::Marker`, or an empty string."""
    return label.rpartition(":")[0].rstrip(":").strip()


def subjects_in(labels: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(subject_of, labels))))


def subject_markers(source: str, labels: Sequence[str], subject: str) -> list[int]:
    """Return which markers are the subject's. Letter case counts only if it has to."""
    subjects, wanted = subjects_in(labels), subject.strip().rstrip(":")
    alike = [each for each in subjects if each.casefold() == wanted.casefold()]
    if wanted not in alike and len(alike) != 1:
        known = ", ".join(f"'{each}'" for each in subjects)
        remedy = f"Choose from {known}" if known else "It names none, so leave the subject out"
        raise FacewrightError(f"'{source}' has no subject '{subject}'. {remedy}.")
    wanted = wanted if wanted in alike else alike[0]
    return [index for index, label in enumerate(labels) if subject_of(label) == wanted]


def with_dropped_frames(source: str, positions: Floats, frames: Floats) -> Floats:
    """Put each row at its frame, counted from 0, with gaps where no row is."""
    count = int(frames[-1]) + 1
    if count == len(positions):
        return positions
    check_take_size(source, count, positions.shape[1])
    if count > _MOSTLY_DROPPED * len(positions):
        row = int(np.diff(frames).argmax()) + 1
        raise FacewrightError(
            f"'{source}' jumps by {frames[row] - frames[row - 1]:,.0f} frames after row {row:,}. "
            "Correct the next row's frame and time, or split the file there."
        )
    spread = np.full((count, *positions.shape[1:]), np.nan, np.float32)
    spread[frames.astype(int)] = positions
    return spread


def marker_names(labels: Sequence[str]) -> tuple[str, ...]:
    """Return unique names. A `Subject:` prefix is dropped unless it tells subjects apart."""
    names = [_BREAKS.sub(" ", label).strip() for label in labels]
    if len(subjects_in(names)) == 1:
        names = [name.rpartition(":")[2].strip() for name in names]
    names = [name or f"Marker_{index + 1}" for index, name in enumerate(names)]
    taken, copies = set(names), dict[str, int]()
    for index, name in enumerate(names):
        if name in copies:
            while names[index] in taken:
                copies[name] += 1
                names[index] = f"{name}_{copies[name]}"
            taken.add(names[index])
        else:
            copies[name] = 1
    return tuple(names)


def finish_take(
    source: str,
    labels: Sequence[str],
    positions: Floats,
    meters_per_unit: float,
    rate: float,
    start_timecode: float | None = None,
    subject: str | None = None,
) -> MarkerTake:
    """Return the take, converting float32 `positions` (F, M, 3) in place to spare memory."""
    if subject:
        kept = subject_markers(source, labels, subject)
        labels, positions = [labels[index] for index in kept], np.take(positions, kept, axis=1)
    positions = np.ascontiguousarray(positions)
    status = np.empty(positions.shape[:2], np.uint8)
    step = block_frames(len(labels))
    for start in range(0, len(positions), step):
        status[start : start + step] = settle_block(
            positions[start : start + step], meters_per_unit
        )
    return settled_take(source, labels, positions, status, rate, start_timecode)


def settle_block(
    block: Floats, meters_per_unit: float, hidden: NDArray[np.bool_] | None = None
) -> Ints:
    """Turn contiguous frames (F, M, 3) into meters with NaN for gaps, and return their status.

    A sample is missing if it is `hidden` (F M,), exactly 0, 0, 0, or not made of sane numbers.
    """
    values = block.reshape(-1)
    with np.errstate(all="ignore"):
        values *= np.float32(meters_per_unit)
        missing = _all_three(values == 0)
        if not -_FARTHEST < values.min() <= values.max() < _FARTHEST:
            missing |= ~_all_three(np.abs(values) < _FARTHEST)
    if hidden is not None:
        missing |= hidden
    first = 3 * np.flatnonzero(missing)
    for axis in range(3):
        values[first + axis] = np.nan
    return missing.view(np.uint8).reshape(len(block), -1) * np.uint8(Sample.MISSING)


def _all_three(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return `flags.reshape(-1, 3).all(axis=1)`, many times faster."""
    return (flags[:-2] & flags[1:-1] & flags[2:])[::3].copy()


def settled_take(
    source: str,
    labels: Sequence[str],
    positions: Floats,
    status: Ints,
    rate: float,
    start_timecode: float | None,
) -> MarkerTake:
    """Return the take of frames that have been through `settle_block`."""
    if all(status[block].min() == Sample.MISSING for block in blocks_of(status)):
        raise FacewrightError(
            f"'{source}' has no valid points: every sample is marked as missing. "
            "Reconstruct and label the markers, then export again."
        )
    return MarkerTake(marker_names(labels), positions, float(rate), status, start_timecode, source)
