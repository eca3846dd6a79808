"""What bones leave of each frame, as small integers that are packed 16 vertices at a time.

Each group has its own width in bits, so a group in which nothing remains takes only that byte.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats
from ...errors import FacewrightError
from ...settings import Settings, setting

GROUP = 16  # vertices, whose 48 values fill whole bytes at any width
MAX_WIDTH = 32
_VALUES = 3 * GROUP
_FINEST = 1e-6  # meters; anything less is rounding


@dataclass(frozen=True)
class StreamSettings(Settings):
    """How finely the residual is kept."""

    tolerance: float = setting(1e-4, "The farthest that a vertex may be off, in meters", 1e-6, 1.0)
    bits: int = setting(0, "If not 0, the most bits for a coordinate, whatever the error", 0, 16)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bits == 1 or not isinstance(self.bits, int):
            raise FacewrightError(
                f"The setting 'bits' must be 0 or a whole number from 2 to 16, not {self.bits}."
            )


class PackedResidual(NamedTuple):
    """One frame: meters for each count, each group's width in bits, and the groups' bytes."""

    step: float
    widths: NDArray[np.uint8]
    payload: NDArray[np.uint8]


def group_count(vertices: int) -> int:
    return -(-vertices // GROUP)


def payload_size(widths: NDArray[np.uint8]) -> int:
    return int(widths.sum(dtype=np.int64)) * _VALUES // 8


def pack_residual(residual: Floats, settings: StreamSettings) -> PackedResidual:
    """Quantize one frame's offsets (V, 3)."""
    values = np.zeros((group_count(len(residual)), _VALUES))
    values.ravel()[: residual.size] = residual.ravel()
    peak = float(np.abs(values).max(initial=0))
    if settings.bits:
        step = max(peak / (2 ** (settings.bits - 1) - 1), _FINEST)
    else:  # a cell's corner is the farthest from its middle
        step = 2 * settings.tolerance / np.sqrt(3) * (1 - 1e-6)
        lengths = (values**2).reshape(len(values), GROUP, 3).sum(axis=2)
        values[lengths.max(axis=1) <= settings.tolerance**2] = 0
    step = float(np.float32(step))
    if not peak / step < 2 ** (MAX_WIDTH - 2):
        raise FacewrightError(
            f"A vertex is {peak:g} m from where its bones put it, which the stream cannot hold. "
            "Check the poses, or raise the tolerance."
        )
    counts = np.rint(values / step).astype(np.int32)
    codes = ((counts << 1) ^ (counts >> 31)).astype("<u4")  # 0, -1, 1, -2 become 0, 1, 2, 3
    widths = np.frexp(codes.max(axis=1))[1].astype(np.uint8)
    payload = np.empty(payload_size(widths), np.uint8)
    for width, groups, places in _by_width(widths):
        bits = (codes[groups, :, None] >> np.arange(width, dtype=np.uint32)).astype(np.uint8) & 1
        payload[places] = np.packbits(bits, bitorder="little")
    return PackedResidual(step, widths, payload)


def unpack_residual(packed: PackedResidual, vertices: int) -> Floats:
    """Return one frame's offsets (V, 3)."""
    codes = np.zeros((len(packed.widths), _VALUES), np.int64)
    for width, groups, places in _by_width(packed.widths):
        bits = np.unpackbits(packed.payload[places], bitorder="little")
        codes[groups] = bits.reshape(-1, _VALUES, width) @ (1 << np.arange(width, dtype=np.int64))
    offsets: Floats = packed.step * ((codes >> 1) ^ -(codes & 1)).reshape(-1, 3)[:vertices]
    return offsets


def _by_width(widths: NDArray[np.uint8]) -> list[tuple[int, NDArray[np.bool_], NDArray[np.bool_]]]:
    """Return each width in use, with masks of its groups and of their bytes."""
    of_bytes = np.repeat(widths, widths.astype(int) * (_VALUES // 8))
    return [(int(each), widths == each, of_bytes == each) for each in np.unique(widths) if each]
