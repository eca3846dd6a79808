"""The parameter section of a C3D file, and its three number formats."""

import math
import struct
from dataclasses import dataclass
from enum import IntEnum
from itertools import count

import numpy as np

from ..core.arrays import Floats, Ints

BLOCK = 512
MAX_DIMENSION = 255
_TEXT, _BYTE, _WORD, _FLOAT = -1, 1, 2, 4


class Processor(IntEnum):
    """Which machine's numbers the file holds."""

    INTEL = 84
    DEC = 85
    MIPS = 86

    @property
    def order(self) -> str:
        return ">" if self is Processor.MIPS else "<"

    def words(self, data: bytes) -> Ints:
        """Return unsigned 16-bit integers."""
        return np.frombuffer(data, f"{self.order}u2")

    def floats(self, data: bytes | memoryview) -> Floats:
        """Return 32-bit floats."""
        if self is not Processor.DEC:
            return np.frombuffer(data, f"{self.order}f4")
        # A VAX float is an IEEE float with its halves swapped and its exponent two higher.
        bits = np.frombuffer(data, "<u4")
        with np.errstate(all="ignore"):
            return ((bits << 16) | (bits >> 16)).view(np.float32) / np.float32(4)


@dataclass(frozen=True)
class _Record:
    kind: int
    dimensions: tuple[int, ...]
    data: bytes


class Parameters:
    """Values by `GROUP:NAME`. Vendors damage this section, so whatever can be read is kept."""

    def __init__(self, section: bytes, processor: Processor) -> None:
        self._processor = processor
        groups: dict[int, str] = {}
        records: list[tuple[int, str, _Record]] = []
        at = 4
        while at + 2 <= len(section):
            length, group = struct.unpack_from("bb", section, at)
            link = at + 2 + abs(length)  # a negative length only marks the record as locked
            if length == 0 or link + 2 > len(section):
                break
            name = section[at + 2 : link].decode("latin-1").strip().upper()
            if group < 0:
                groups.setdefault(-group, name)
            elif record := _record_at(section, link + 2):
                records.append((group, name, record))
            step = int(processor.words(section[link : link + 2])[0])
            if step == 0:
                break
            at = link + step
        self._records = {
            f"{groups.get(group)}:{name}": record for group, name, record in reversed(records)
        }

    def number(self, key: str) -> float:
        """Return the first value, or zero if there is none. Integers are unsigned."""
        record = self._records.get(key)
        if record is None or record.kind == _TEXT or len(record.data) < record.kind:
            return 0
        if record.kind == _FLOAT:
            value = float(self._processor.floats(record.data[:4])[0])
            return value if math.isfinite(value) else 0
        if record.kind == _WORD:
            return int(self._processor.words(record.data[:2])[0])
        return record.data[0]

    def long_number(self, key: str) -> int:
        """Return a count that may be stored as two words, the low one first."""
        record = self._records.get(key)
        if record is None or record.kind != _WORD or len(record.data) < 4:
            return int(self.number(key))
        low, high = self._processor.words(record.data[:4]).tolist()
        return int(low + (high << 16))

    def words(self, key: str) -> list[int]:
        """Return every value of an array of unsigned integers."""
        record = self._records.get(key)
        if record is None or record.kind != _WORD:
            return []
        return list(self._processor.words(record.data[: len(record.data) // 2 * 2]).tolist())

    def strings(self, key: str) -> list[str]:
        """Return a list of text, with its continuation in `KEY2`, `KEY3` and so on."""
        found: list[str] = []
        for part in count(1):
            record = self._records.get(key if part == 1 else f"{key}{part}")
            if record is None or record.kind != _TEXT:
                break
            width = max(record.dimensions[0], 1) if record.dimensions else 1
            for start in range(0, len(record.data), width):
                text = record.data[start : start + width].partition(b"\0")[0]
                found.append(text.decode(errors="replace").strip())
        return found


def _record_at(section: bytes, at: int) -> _Record | None:
    if at + 2 > len(section):
        return None
    kind, rank = struct.unpack_from("bB", section, at)
    if kind not in (_TEXT, _BYTE, _WORD, _FLOAT):
        return None
    start = at + 2 + rank
    dimensions = tuple(section[at + 2 : start])
    size = min(abs(kind) * math.prod(dimensions), 0xFFFF)  # a record's link is one word
    return _Record(kind, dimensions, section[start : start + size])


class Column(tuple[int, ...]):
    """Words stored with the dimensions (N, 1), as one entry of a list."""


Value = int | float | str | tuple[int, ...] | list[str]


def pack_parameters(groups: dict[str, dict[str, Value]]) -> bytes:
    """Return an Intel parameter section, padded to whole blocks."""
    body = b""
    for number, (group, values) in enumerate(groups.items(), 1):
        body += _pack_record(group, -number, b"")
        for name, value in values.items():
            body += _pack_record(name, number, _pack_value(value))
    blocks = (4 + len(body)) // BLOCK + 1  # leaves room for the zero that ends the section
    head = bytes([1, 80, min(blocks, 255), Processor.INTEL])
    return (head + body).ljust(blocks * BLOCK, b"\0")


def _pack_record(name: str, group: int, value: bytes) -> bytes:
    head = struct.pack("bb", len(name), group) + name.encode()
    return head + struct.pack("<H", len(value) + 3) + value + b"\0"  # with no description


def _pack_value(value: Value) -> bytes:
    if isinstance(value, bool):
        return struct.pack("<bBB", _BYTE, 0, value)
    if isinstance(value, Column):
        return struct.pack(f"<bBBB{len(value)}H", _WORD, 2, len(value), 1, *value)
    if isinstance(value, int):
        return struct.pack("<bBH", _WORD, 0, value)
    if isinstance(value, float):
        return struct.pack("<bBf", _FLOAT, 0, value)
    if isinstance(value, tuple):
        return struct.pack(f"<bBB{len(value)}H", _WORD, 1, len(value), *value)
    if isinstance(value, str):
        return struct.pack("bBB", _TEXT, 1, len(value)) + value.encode()
    texts = [text.encode() for text in value]
    width = max([1, *map(len, texts)])
    head = struct.pack("bBBB", _TEXT, 2, width, len(texts))
    return head + b"".join(text.ljust(width) for text in texts)
