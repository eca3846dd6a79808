"""Large arrays in the .blend, as NPZ bytes on a hidden text datablock.

Blender copies an object's own properties whenever it changes, but not a block that they refer to.
A block is never edited, so what is decoded from it can be cached under its token across undo.
"""

import io
import uuid
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import bpy
import numpy as np
from bpy.types import Object, Text

from .record import stored_record

_CACHED_BLOCKS = 5
_Value = TypeVar("_Value")

_decoded: dict[str, Any] = {}


def new_block(arrays: Mapping[str, Any]) -> Text:
    packed = io.BytesIO()
    np.savez(packed, **arrays)
    block = bpy.data.texts.new(".Facewright data")
    block.use_fake_user = False
    block["token"], block["npz"] = uuid.uuid4().hex, packed.getvalue()
    return block


def replace_block(owner: Object, kind: str, block: Text) -> None:
    record = stored_record(owner)
    old, record[kind] = record.get(kind), block
    if old:
        release_block(old)


def release_block(block: Text) -> None:
    """Remove the block, unless a copy of the scene or face still has it."""
    if not block.users:
        _decoded.pop(block["token"], None)
        bpy.data.texts.remove(block)


def block_arrays(block: Text) -> dict[str, Any]:
    with np.load(io.BytesIO(block["npz"]), allow_pickle=False) as archive:
        return dict(archive)


def decoded(block: Text, decode: Callable[[dict[str, Any]], _Value]) -> _Value:
    """Return what `decode` makes of the block's arrays, or made of them lately."""
    if block["token"] not in _decoded:
        remember(block, decode(block_arrays(block)))
    value: _Value = _decoded[block["token"]]
    return value


def remember(block: Text, value: object) -> None:
    """Cache what the block decodes to."""
    if len(_decoded) >= _CACHED_BLOCKS:
        del _decoded[next(iter(_decoded))]
    _decoded[block["token"]] = value
