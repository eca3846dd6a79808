"""The steps that every marker format shares between its raw numbers and a `MarkerTake`."""

from collections.abc import Sequence

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake, Sample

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

_MIN_RATE, _MAX_RATE = 0.01, 100_000.0
_FARTHEST = 1e6  # meters; some exporters mark a gap with a huge number
_BLOCK_SAMPLES = 100_000


def is_rate(rate: float) -> bool:
    """Whether the number can be a capture's samples a second."""
    return _MIN_RATE <= rate <= _MAX_RATE


def block_frames(markers: int) -> int:
    """How many frames to handle at once, so that temporaries stay in the processor's cache."""
    return max(_BLOCK_SAMPLES // max(markers, 1), 1)


def marker_names(labels: Sequence[str]) -> tuple[str, ...]:
    """Return unique names. A `Subject:` prefix is dropped unless it tells subjects apart."""
    names = [label.strip() for label in labels]
    if len({name.rpartition(":")[0] for name in names if ":" in name}) == 1:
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
    source: str, labels: Sequence[str], positions: Floats, meters_per_unit: float, rate: float
) -> MarkerTake:
    """Return the take, converting float32 `positions` (F, M, 3) in place to spare memory.

    A sample is missing if a coordinate is not a sane number, or if it is exactly 0, 0, 0.
    """
    status = np.empty(positions.shape[:2], np.uint8)
    step = block_frames(len(labels))
    for start in range(0, len(positions), step):
        block = positions[start : start + step]
        with np.errstate(all="ignore"):
            block *= np.float32(meters_per_unit)
            size = np.abs(block)
            reach = size[..., 0] + size[..., 1] + size[..., 2]
            missing = ~((reach > 0) & (reach < _FARTHEST))
        block.reshape(-1, 3)[np.flatnonzero(missing)] = np.nan
        status[start : start + step] = missing * np.uint8(Sample.MISSING)
    if status.min() == Sample.MISSING:
        raise FacewrightError(
            f"'{source}' has no valid points: every sample is marked as missing. "
            "Reconstruct and label the markers, then export again."
        )
    return MarkerTake(marker_names(labels), positions, float(rate), status, name=source)
