"""Replace the morph normals in a glTF file that Blender has just written, with dense accessors."""

import json
import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from ..core.arrays import Floats, Ints

# From targets' names, positions (V, 3), triangles and deltas (N, V, 3) to normal deltas, if known.
NormalFit = Callable[[Sequence[str], Floats, Ints, Floats], Floats | None]

_TYPES = {5121: "u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_JSON_START = 20


def replace_morph_normals(path: Path, fit: NormalFit) -> None:
    content = bytearray(path.read_bytes())
    if content.startswith(b"glTF"):
        end = _JSON_START + struct.unpack_from("<I", content, 12)[0]
        document, buffer = json.loads(content[_JSON_START:end]), memoryview(content)[end + 8 :]
    else:
        document = json.loads(content)
        path = path.with_name(unquote(document["buffers"][0]["uri"]))
        content = bytearray(path.read_bytes())
        buffer = memoryview(content)

    def array(index: int) -> Any:
        accessor = document["accessors"][index]
        start = document["bufferViews"][accessor["bufferView"]].get("byteOffset", 0)
        width = 3 if accessor["type"] == "VEC3" else 1
        kind, count = _TYPES[accessor["componentType"]], accessor["count"] * width
        values = np.frombuffer(buffer, kind, count, start + accessor.get("byteOffset", 0))
        return values.reshape(-1, width)

    for mesh in document.get("meshes", ()):
        pieces = [p for p in mesh["primitives"] if p.get("targets") and "NORMAL" in p["targets"][0]]
        if pieces:
            _replace(pieces, mesh["extras"]["targetNames"], array, fit)
    path.write_bytes(content)


def _replace(
    pieces: Sequence[Any], names: Sequence[str], array: Callable[[int], Any], fit: NormalFit
) -> None:
    positions, normals = (
        np.concatenate([array(piece["attributes"][name]) for piece in pieces])
        for name in ("POSITION", "NORMAL")
    )
    deltas = np.concatenate(
        [[array(target["POSITION"]) for target in piece["targets"]] for piece in pieces], axis=1
    )
    starts = np.cumsum([0, *(len(array(piece["attributes"]["POSITION"])) for piece in pieces)])
    corners = [array(p["indices"]) + np.int64(at) for p, at in zip(pieces, starts, strict=False)]
    # Vertices that were split at a UV seam or a material are one again. Hard edges stay split,
    # and so do lips that only touch.
    identity = np.hstack([positions, normals, np.abs(deltas).sum(axis=0)])
    _, kept, welded = np.unique(identity, axis=0, return_index=True, return_inverse=True)
    welded = welded.ravel()
    triangles = welded[np.concatenate(corners).reshape(-1, 3)]
    fitted = fit(names, positions[kept], triangles, deltas[:, kept])
    if fitted is None:
        return
    for piece, start, end in zip(pieces, starts, starts[1:], strict=False):
        for target, values in zip(piece["targets"], fitted, strict=True):
            array(target["NORMAL"])[:] = values[welded[start:end]]
