"""PLY meshes and point clouds, in the file's own axes, unit and vertex order."""

from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.errors import FacewrightError
from ..core.geometry.mesh import Mesh
from .output import whole_file
from .ply_elements import Lists, read_elements
from .reading import checked_file

_MAX_BYTES = 1_000_000_000
_LARGEST = 1e12
_UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ("texture_s", "texture_t"))


def read_ply(path: Path | str) -> Mesh:
    """Read positions, polygons and UVs. A point cloud has no polygons."""
    with checked_file(path, _MAX_BYTES) as path:
        elements = read_elements(path.read_bytes(), path.name)
    vertex, face = elements.get("vertex", {}), elements.get("face", {})
    positions = _positions(vertex, path.name)
    sizes, corners = _polygons(elements, path.name)
    if not ((corners >= 0) & (corners < len(positions)) & (corners == np.floor(corners))).all():
        raise FacewrightError(
            f"'{path.name}' has a polygon with a vertex that is not among its "
            f"{len(positions):,}. Export it again."
        )
    corners = corners.astype(np.int64)
    uvs, kept = _corner_uvs(vertex, face, sizes, corners), np.repeat(sizes >= 3, sizes)
    return Mesh(positions, sizes[sizes >= 3], corners[kept], None if uvs is None else uvs[kept])


def write_ply(path: Path | str, mesh: Mesh) -> None:
    """Write binary PLY. UVs go on the polygons, so that no vertex is split at a seam."""
    sizes = mesh.polygon_sizes
    length = "uchar" if sizes.max(initial=0) < 128 else "uint"
    lists = [("int vertex_indices", sizes, mesh.corner_vertices.astype("<i4"))]
    if mesh.corner_uvs is not None:
        lists.append(("float texcoord", 2 * sizes, mesh.corner_uvs.astype("<f4").ravel()))
    header = [
        *("ply", "format binary_little_endian 1.0", f"element vertex {len(mesh.positions)}"),
        *(f"property float {axis}" for axis in "xyz"),
        f"element face {len(sizes)}",
        *(f"property list {length} {declared}" for declared, _, _ in lists),
        "end_header\n",
    ]
    pieces, rows = [], []
    for _, lengths, values in lists:
        counts = lengths.astype("u1" if length == "uchar" else "<u4")
        pieces += [counts.view(np.uint8), values.view(np.uint8)]
        numbers = np.arange(len(sizes), dtype=np.int32)
        rows += [np.repeat(numbers, counts.itemsize), np.repeat(numbers, 4 * lengths)]
    faces = np.concatenate(pieces)[np.argsort(np.concatenate(rows), kind="stable")]
    with whole_file(path) as temporary:
        vertices = mesh.positions.astype("<f4").tobytes()
        temporary.write_bytes("\n".join(header).encode() + vertices + faces.tobytes())


def _positions(vertex: dict[str, Any], source: str) -> Floats:
    if not all(isinstance(vertex.get(axis), np.ndarray) for axis in "xyz"):
        raise FacewrightError(f"'{source}' has no vertices with x, y and z. Export it again.")
    with np.errstate(invalid="ignore"):
        positions = np.column_stack([vertex[axis] for axis in "xyz"]).astype(np.float64)
    if len(bad := np.flatnonzero(~(np.abs(positions) < _LARGEST).all(axis=1))):
        raise FacewrightError(
            f"'{source}' has no finite position for {len(bad):,} of its vertices, first for "
            f"vertex {bad[0]}. Repair or remove them, and export it again."
        )
    return positions


def _polygons(elements: dict[str, dict[str, Any]], source: str) -> Lists:
    for element in ("face", "tristrips"):
        if not (properties := elements.get(element)):
            continue
        lists = properties.get("vertex_indices", properties.get("vertex_index"))
        if not isinstance(lists, Lists):
            raise FacewrightError(
                f"The faces of '{source}' have no list 'vertex_indices'. Export it again."
            )
        return lists if element == "face" else _strip_triangles(lists)
    return Lists(np.empty(0, np.int64), np.empty(0, np.int64))


def _strip_triangles(strips: Lists) -> Lists:
    """In a strip, every second triangle is wound backward, and -1 starts a new strip."""
    run = np.insert(strips.values.astype(np.int64), np.cumsum(strips.lengths), -1)
    places = np.arange(len(run))
    odd = ((places - np.maximum.accumulate(np.where(run < 0, places + 1, 0))) % 2)[:-2]
    places = places[:-2]
    corners = run[np.column_stack([places + odd, places + 1 - odd, places + 2])]
    corners = corners[((corners >= 0) & (corners != np.roll(corners, 1, axis=1))).all(axis=1)]
    return Lists(np.full(len(corners), 3), corners.ravel())


def _corner_uvs(
    vertex: dict[str, Any], face: dict[str, Any], sizes: Ints, corners: Ints
) -> Floats | None:
    """UVs are only carried along, so broken ones are no reason to refuse the mesh."""
    lists = face.get("texcoord")
    pairs = [pair for pair in _UV_NAMES if all(isinstance(vertex.get(n), np.ndarray) for n in pair)]
    if isinstance(lists, Lists) and np.array_equal(lists.lengths, 2 * sizes):
        uvs = lists.values.reshape(-1, 2)
    elif pairs and len(corners):
        uvs = np.column_stack([vertex[name] for name in pairs[0]])[corners]
    else:
        return None
    return np.asarray(uvs, np.float64) if np.isfinite(uvs).all() else None
