"""The PLY container: a header that declares elements, then their rows as text or binary."""

import re
import struct
import warnings
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Ints
from ..core.errors import FacewrightError
from .reading import cut_off

_HEADER_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(\r?\n|\r|\Z)")
_MAX_HEADER_BYTES = 1_000_000
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPE_NAMES = (
    *("char int8", "uchar uint8", "short int16", "ushort uint16", "int int32", "uint uint32"),
    *("int64", "uint64", "half float16", "float float32", "double float64"),
)
_TYPES = {
    name: code
    for code, names in zip("bBhHiIqQefd", _TYPE_NAMES, strict=True)
    for name in names.split()
}
# How Windows programs print the normal of a vertex that has none.
_WINDOWS_NAN = re.compile(rb"1\.#[A-Z]+\d*|nan\(\w*\)")


class Lists(NamedTuple):
    """A list property: each row's length, and all rows' values end to end."""

    lengths: Ints
    values: Any


class _Property(NamedTuple):
    name: str
    type: str  # a format that both `struct` and numpy read
    length_type: str  # empty unless it is a list


@dataclass
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


def read_elements(data: bytes, source: str) -> dict[str, dict[str, Any]]:
    """Return each element's properties by lower-case name, as arrays or as `Lists`."""
    if not data[:16].removeprefix(b"\xef\xbb\xbf").lstrip().lower().startswith(b"ply"):
        raise FacewrightError(f"'{source}' is not a PLY file. Export the mesh again as PLY.")
    end = _HEADER_END.search(data, 0, _MAX_HEADER_BYTES)
    if end is None:
        raise cut_off(source, "its header has no end")
    is_text, elements = _header(data[: end.start()].decode("utf-8", "replace"), source)
    # Text becomes a run of doubles, so that one reader serves all three encodings.
    body = _numbers(data[end.end() :], source) if is_text else memoryview(data)[end.end() :]
    found, offset = {}, 0
    for element in elements:
        try:
            found[element.name], offset = _rows(element, body, offset)
        except (struct.error, ValueError, OverflowError):
            raise cut_off(
                source, f"it lacks some of its {element.count:,} '{element.name}' rows"
            ) from None
    if len(bytes(body[offset : offset + 64]).strip(b"" if is_text else b"\0\r\n\x1a ")):
        raise FacewrightError(
            f"'{source}' has more data than its header declares. Copy or export it again."
        )
    return found


def _header(text: str, source: str) -> tuple[bool, list[_Element]]:
    encoding, elements = "", list[_Element]()

    def code(name: str) -> str:
        return _BYTE_ORDERS[encoding] + ("d" if encoding == "ascii" else _TYPES[name])

    for line in re.split(r"[\r\n]", text):
        try:
            match line.lower().split():
                case ["format", name, *_] if name in _BYTE_ORDERS:
                    encoding = name
                case ["element", name, count] if int(count) >= 0:
                    elements.append(_Element(name, int(count)))
                case ["property", "list", length, kind, name, *more]:
                    name = " ".join([name, *more])
                    elements[-1].properties.append(_Property(name, code(kind), code(length)))
                case ["property", kind, name, *more] if kind != "list":
                    name = " ".join([name, *more])
                    elements[-1].properties.append(_Property(name, code(kind), ""))
                case ["format" | "element" | "property", *_]:
                    raise ValueError
        except (ValueError, LookupError):
            raise FacewrightError(
                f"'{source}' has a damaged header at '{line.strip()[:60]}'. Export it again."
            ) from None
    return encoding == "ascii", elements


def _numbers(text: bytes, source: str) -> memoryview:
    text = text.replace(b",", b".").rstrip(b"\0\x1a \t\r\n")
    if b"#" in text or b"(" in text:
        text = _WINDOWS_NAN.sub(b"nan", text)
    try:
        with warnings.catch_warnings(action="error"):  # older numpy only warns, and stops short
            return np.fromstring(text, sep=" ").view(np.uint8).data
    except (ValueError, DeprecationWarning):
        word = re.search(rb"(?<!\S)(?![-+]?(?:[\d.]+(?:e[-+]?\d+)?|nan|inf)\s)\S+", text.lower())
        shown = f" at '{word[0][:40].decode('utf-8', 'replace')}'" if word else ""
        raise FacewrightError(
            f"'{source}' is cut off or damaged{shown}. Export it again."
        ) from None


def _rows(element: _Element, body: memoryview, offset: int) -> tuple[dict[str, Any], int]:
    """Return the element's properties and the offset at which it ends."""
    if not element.count or not element.properties:
        return {}, offset
    least = sum(struct.calcsize(each.length_type or each.type) for each in element.properties)
    if element.count * least > len(body) - offset:
        raise ValueError
    starts = np.array(_row_starts(element, body, offset, 1))
    size = int(starts[1] - offset)
    # Usually every row is as long as the first, and no walk through the rows is needed.
    if offset + size * element.count <= len(body):
        starts = offset + size * np.arange(element.count + 1)
        if (columns := _columns(element, body, starts, alike=True)) is not None:
            return columns, int(starts[-1])
    starts = np.array(_row_starts(element, body, offset, element.count))
    return _columns(element, body, starts, alike=False) or {}, int(starts[-1])


def _row_starts(element: _Element, body: memoryview, offset: int, count: int) -> list[int]:
    """Return where each of the first rows starts, and where the last of them ends."""
    lists, fixed = [], 0
    for each in element.properties:
        if each.length_type:
            length = struct.Struct(each.length_type)
            lists.append((fixed, length.unpack_from, length.size, struct.calcsize(each.type)))
        fixed = 0 if each.length_type else fixed + struct.calcsize(each.type)
    starts = [offset]
    for _ in range(count):
        for before, unpack, length_size, item_size in lists:
            (items,) = unpack(body, offset + before)
            if items < 0 or items % 1:
                raise ValueError
            offset += before + length_size + int(items) * item_size
        offset += fixed
        starts.append(offset)
    if offset > len(body):
        raise ValueError
    return starts


def _columns(
    element: _Element, body: memoryview, starts: Ints, alike: bool
) -> dict[str, Any] | None:
    """Gather the properties; None if the rows were taken to be alike and are not."""

    def at(offsets: Ints, code: str) -> Any:
        every_byte = len(body) - struct.calcsize(code) + 1
        return np.ndarray(max(every_byte, 0), code, body, strides=(1,))[offsets]

    columns, offsets = {}, starts[:-1].astype(np.int64)
    for name, code, length_code in element.properties:
        size = struct.calcsize(code)
        if not length_code:
            columns[name] = at(offsets, code)
            offsets += size
            continue
        lengths = at(offsets, length_code)
        if alike and (lengths != lengths[0]).any():
            return None
        lengths = lengths.astype(np.int64)
        offsets += struct.calcsize(length_code)
        firsts = np.repeat(offsets - size * (np.cumsum(lengths) - lengths), lengths)
        columns[name] = Lists(lengths, at(firsts + size * np.arange(len(firsts)), code))
        offsets += size * lengths
    return columns
