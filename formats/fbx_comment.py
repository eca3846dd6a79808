"""The comment in a binary FBX file's scene information, which Blender's exporter leaves empty."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_MAGIC = b"Kaydara FBX Binary  \0\x1a\0"
_FIRST_NODE = len(_MAGIC) + 4
_WIDE_FROM = 7500  # the version whose offsets grew to 64 bits
_COMMENT = (b"FBXHeaderExtension", b"SceneInfo", b"MetaData", b"Comment")
_ALIGNMENT = 16  # the footer's padding depends on its offset


@dataclass(frozen=True)
class _Node:
    names: tuple[bytes, ...]  # from the top down
    start: int
    values: int  # where its properties start


def read_comment(path: Path) -> str:
    content = bytearray(path.read_bytes())
    return content[_comment(content)[1]].decode(errors="replace")


def add_to_comment(path: Path, text: str) -> None:
    """Lengthen the comment. Nodes store where in the file they end, so later ones are corrected."""
    content = bytearray(path.read_bytes())
    head, (comment, old) = _head(content), _comment(content)
    added = (b" " if old.stop > old.start else b"") + text.encode()
    added += b" " * (-len(added) % _ALIGNMENT)
    for node in list(_nodes(content, _FIRST_NODE, len(content))):
        end, count, size, name = head.unpack_from(content, node.start)
        end += len(added) * (end >= old.stop)
        head.pack_into(content, node.start, end, count, size + len(added) * (node == comment), name)
    struct.pack_into("<I", content, old.start - 4, old.stop - old.start + len(added))
    content[old.stop : old.stop] = added
    path.write_bytes(content)


def _head(content: bytearray) -> struct.Struct:
    """Return the layout of a node's end, property count, property bytes and name length."""
    if not content.startswith(_MAGIC):
        raise ValueError("it is not binary FBX")
    wide = struct.unpack_from("<I", content, len(_MAGIC))[0] >= _WIDE_FROM
    return struct.Struct("<QQQB" if wide else "<IIIB")


def _comment(content: bytearray) -> tuple[_Node, slice]:
    for node in _nodes(content, _FIRST_NODE, len(content)):
        if node.names == _COMMENT:
            length = struct.unpack_from("<I", content, node.values + 1)[0]
            return node, slice(node.values + 5, node.values + 5 + length)
    raise ValueError("it has no scene information")


def _nodes(
    content: bytearray, at: int, stop: int, above: tuple[bytes, ...] = ()
) -> Iterator[_Node]:
    head = _head(content)
    while at < stop:
        end, _, size, name_length = head.unpack_from(content, at)
        if not end:  # the empty node that closes a list
            return
        values = at + head.size + name_length
        if not values + size <= end <= stop:
            raise ValueError("a node runs past its parent")
        names = (*above, bytes(content[at + head.size : values]))
        yield _Node(names, at, values)
        yield from _nodes(content, values + size, end, names)
        at = end
