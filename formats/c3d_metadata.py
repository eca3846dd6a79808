"""Adding a text parameter to a finished C3D file, whose frames stay byte for byte as they are."""

import shutil
import struct
from pathlib import Path

from .c3d_layout import read_front
from .c3d_parameters import BLOCK
from .output import whole_file

_DATA_START_WORD = 16  # its offset in the header
_MOST_BLOCKS = 255  # that the section's own count can say
_MOST_GROUPS = 127


def read_text_parameter(path: Path, group: str, name: str) -> str | None:
    with path.open("rb") as file:
        return next(iter(read_front(file, path.name)[1].strings(f"{group}:{name}")), None)


def add_text_parameter(path: Path, group: str, name: str, text: str) -> None:
    """Put a new group first in the parameter section, and move the frames one block on."""
    with whole_file(path) as temporary, temporary.open("wb") as out, path.open("rb") as file:
        header, _, layout = read_front(file, path.name)
        word = struct.Struct(f"{layout.processor.order}H")
        file.seek(0)
        front = bytearray(file.read(layout.start))
        origin = front.index(header)
        section = origin + (header[0] - 1) * BLOCK
        groups, block_numbers = _survey(front, section + 4, word)
        for at in (origin + _DATA_START_WORD, *block_numbers):
            if block := word.unpack_from(front, at)[0]:
                word.pack_into(front, at, block + 1)
        front[section + 2] = min(front[section + 2] + 1, _MOST_BLOCKS)

        def record(owner: int, title: str, value: bytes) -> bytes:
            link = word.pack(word.size + len(value) + 1)
            return struct.pack("bb", len(title), owner) + title.encode() + link + value + b"\0"

        number = min(set(range(1, _MOST_GROUPS + 1)) - groups)
        value = struct.pack("bBB", -1, 1, len(text)) + text.encode()
        records = record(-number, group, b"") + record(number, name, value)
        front[section + 4 : section + 4] = records
        out.write(front + bytes(BLOCK - len(records)))
        shutil.copyfileobj(file, out)


def _survey(front: bytearray, at: int, word: struct.Struct) -> tuple[set[int], list[int]]:
    """Return the group numbers in use, and the offsets of values that name a block of data."""
    groups, block_numbers = set(), []
    while at + 2 <= len(front) and front[at]:
        length, group = struct.unpack_from("bb", front, at)
        link = at + 2 + abs(length)
        groups.add(abs(group))
        if group > 0 and front[at + 2 : link] == b"DATA_START" and front[link + 2] == word.size:
            block_numbers.append(link + 4 + front[link + 3])
        if not (step := word.unpack_from(front, link)[0]):
            break
        at = link + step
    return groups, block_numbers
