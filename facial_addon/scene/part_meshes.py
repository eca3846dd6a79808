"""The meshes and shape keys of a face's parts, as one set of arrays in rig space."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, ShapeKey

from ...core.arrays import Floats
from ...core.geometry.mesh import Mesh
from .bulk import group_weights, read_floats, read_ints
from .face_parts import transformed


class KeyShare(NamedTuple):
    """One part's share of a rig shape."""

    part: int
    block: ShapeKey
    gain: float


def read_neutral(parts: Sequence[Object], to_rig: Sequence[Floats]) -> Mesh:
    """Return the parts as one mesh, each moved by its matrix (4, 4)."""
    return _joined([_read_mesh(*pair) for pair in zip(parts, to_rig, strict=True)])


def read_deltas(
    parts: Sequence[Object], to_rig: Sequence[Floats], shapes: Sequence[list[KeyShare]]
) -> Floats:
    """Return the deltas (S, V, 3) of shapes that are each made of some of the parts' keys."""
    starts = np.cumsum([0, *(len(part.data.vertices) for part in parts)])
    deltas = np.zeros((len(shapes), starts[-1], 3), np.float32)
    masks = [_read_masks(part) for part in parts]
    bases = [_basis(part.data) for part in parts]
    for row, shares in zip(deltas, shapes, strict=True):
        for part, block, gain in shares:
            relative = block.relative_key
            delta = read_floats(block.points, "co", 3)
            from_basis = relative == block.id_data.reference_key
            delta -= bases[part] if from_basis else read_floats(relative.points, "co", 3)
            if block.vertex_group in masks[part]:
                delta *= masks[part][block.vertex_group][:, None]
            linear = np.ascontiguousarray(gain * to_rig[part][:3, :3].T, np.float32)
            np.matmul(delta, linear, out=row[starts[part] : starts[part + 1]])
    return deltas


def _read_masks(part: Object) -> dict[str, Floats]:
    key = part.data.shape_keys
    return group_weights(part, {block.vertex_group for block in key.key_blocks} if key else ())


def _basis(mesh: Any) -> Floats:
    points = mesh.shape_keys.reference_key.points if mesh.shape_keys else mesh.vertices
    return read_floats(points, "co", 3)


def _read_mesh(part: Object, to_rig: Floats) -> Mesh:
    mesh = part.data
    sizes = read_ints(mesh.polygons, "loop_total")
    corners = read_ints(mesh.loops, "vertex_index")
    layer = mesh.uv_layers.active
    has_uvs = layer is not None and len(layer.uv) == len(corners)  # edit mode withholds them
    uvs = read_floats(layer.uv, "vector", 2) if has_uvs else None
    if np.linalg.det(to_rig) < 0:  # a mirrored object would be inside out
        order = np.repeat(2 * np.cumsum(sizes) - sizes - 1, sizes) - np.arange(len(corners))
        corners, uvs = corners[order], None if uvs is None else uvs[order]
    positions = transformed(to_rig, _basis(mesh))
    return Mesh(positions, sizes, corners, uvs)


def _joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.positions) for mesh in meshes[:-1])], dtype=np.int32)
    uvs = [
        np.zeros((len(m.corner_vertices), 2), np.float32) if m.corner_uvs is None else m.corner_uvs
        for m in meshes
    ]
    return Mesh(
        np.concatenate([mesh.positions for mesh in meshes]),
        np.concatenate([mesh.polygon_sizes for mesh in meshes]),
        np.concatenate([m.corner_vertices + s for m, s in zip(meshes, starts, strict=True)]),
        None if meshes[0].corner_uvs is None else np.concatenate(uvs),
    )
