"""The metadata of a whole Alembic archive, which Blender's exporter gives no way to set."""

import struct
from pathlib import Path
from typing import BinaryIO

_FINISHED = b"Ogawa\xff"
_IS_DATA = 1 << 63
_METADATA = 3  # among the children of the root group
_MAX_BYTES = 1_000_000


def read_archive_metadata(path: Path) -> dict[str, str]:
    with path.open("rb") as file:
        return _metadata(file)[1]


def add_archive_metadata(path: Path, key: str, value: str) -> None:
    """Append new metadata and point the root at it: Ogawa finds everything by its offset."""
    with path.open("r+b") as file:
        pointer, metadata = _metadata(file)
        text = ";".join(map("=".join, sorted((metadata | {key: value}).items()))).encode()
        end = file.seek(0, 2)
        file.write(struct.pack("<Q", len(text)) + text)
        file.seek(pointer)
        file.write(struct.pack("<Q", end | _IS_DATA))


def _metadata(file: BinaryIO) -> tuple[int, dict[str, str]]:
    """Return where the root's pointer to the metadata is, and the metadata."""

    def number_at(offset: int) -> int:
        file.seek(offset)
        return int(struct.unpack("<Q", file.read(8))[0])

    if file.read(len(_FINISHED)) != _FINISHED:
        raise ValueError("it is not a finished archive in the Ogawa layout")
    pointer = number_at(8) + 8 * (1 + _METADATA)
    start = number_at(pointer) ^ _IS_DATA
    text = file.read(min(number_at(start), _MAX_BYTES)).decode(errors="replace") if start else ""
    pairs = (entry.partition("=") for entry in text.split(";") if entry)
    return pointer, {key: value for key, _, value in pairs}
