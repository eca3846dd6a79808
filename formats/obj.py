"""Wavefront OBJ meshes, in the file's own axes, unit and vertex order."""

import re
from pathlib import Path

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.errors import FacewrightError
from ..core.geometry.mesh import Mesh
from .output import whole_file
from .reading import checked_file, open_text

_MAX_BYTES = 1_000_000_000
_LARGEST = 1e12
# Starting with a literal newline lets the search skip ahead, which `^` does not.
_VERTEX = re.compile(r"\n[ \t]*v[ \t](.*)")
_CONTINUED = re.compile(r"\n[ \t]*(?:v|vt|f)[ \t](?:.*\\\n)+")  # lines ending in a backslash
_STATEMENT = re.compile(r"\n[ \t]*(v|vt|f)[ \t]([^\n#]*)")
_FACE = re.compile(r"\n[ \t]*f[ \t]([^\n#]*)")
_UV = re.compile(r"\n[ \t]*vt([ \t][^\n#]*)")
_Polygons = tuple[Ints, Ints, Ints, Floats]  # sizes, corners' vertices, corners' UVs from 1, UVs


def read_obj_positions(path: Path | str) -> Floats:
    """Read only the vertex positions (V, 3), which is all that a target needs."""
    return _positions(_text(path), Path(path).name)


def read_obj(path: Path | str, needs_polygons: bool = True) -> Mesh:
    """Read all of the file's objects as one mesh. UVs are kept if any polygon has them."""
    text, source = _text(path), Path(path).name
    positions = _positions(text, source)
    sizes, corners, corner_uvs, uvs = _plain_polygons(text) or _any_polygons(text, source)
    if not len(sizes):
        if needs_polygons:
            raise FacewrightError(f"'{source}' has no polygons. Export it again with its faces.")
        return Mesh(positions, np.empty(0, np.int64), np.empty(0, np.int64))
    if corners.min() < 0 or corners.max() >= len(positions):
        raise FacewrightError(
            f"'{source}' has a polygon with a vertex that is not among its {len(positions):,}. "
            "Export it again."
        )
    # UVs are only carried along, so broken ones are no reason to refuse the mesh.
    has_uvs = corner_uvs.min() >= 0 and 0 < corner_uvs.max() < len(uvs) and np.isfinite(uvs).all()
    return Mesh(positions, sizes, corners, uvs[corner_uvs] if has_uvs else None)


def write_obj(path: Path | str, mesh: Mesh) -> None:
    """Write positions, polygons and UVs as they are."""
    text = "v %.9g %.9g %.9g\n" * len(mesh.positions) % tuple(mesh.positions.ravel().tolist())
    corner, numbers = " %d", mesh.corner_vertices + 1
    if mesh.corner_uvs is not None:
        uvs, used = np.unique(mesh.corner_uvs @ [1, 1j], return_inverse=True)
        text += "vt %.7g %.7g\n" * len(uvs) % tuple(uvs.view(np.float64).tolist())
        corner, numbers = " %d/%d", np.column_stack([numbers, used + 1]).ravel()
    faces = "".join(f"f{corner * size}\n" for size in mesh.polygon_sizes.tolist())
    with whole_file(path) as temporary:
        temporary.write_bytes((text + faces % tuple(numbers.tolist())).encode())


def _plain_polygons(text: str) -> _Polygons | None:
    """Read in bulk if all corners are written alike and count from the start, as in most files."""
    lines = _FACE.findall(text)
    faces = " ".join(lines).replace("//", "/0/") + " "
    slashes = faces[:200].lstrip().partition(" ")[0].count("/")
    if not re.fullmatch(rf" *+(?:\d{{1,12}}+(?:/\d{{1,12}}+){{{slashes}}} ++)++", faces, re.ASCII):
        return None
    sizes = np.array([len(line.split()) for line in lines])
    uv_lines = ["0 0", *_UV.findall(text)]
    try:
        uvs = np.loadtxt(uv_lines, usecols=(0, 1), comments=None, ndmin=2)
    except ValueError:
        return None
    if len(uvs) < len(uv_lines) or sizes.min() < 3:
        return None
    numbers = np.fromstring(faces.replace("/", " "), np.int64, sep=" ").reshape(-1, slashes + 1)
    corner_uvs = numbers[:, 1] if slashes else np.zeros(len(numbers), np.int64)
    return sizes, numbers[:, 0] - 1, corner_uvs, uvs


def _any_polygons(text: str, source: str) -> _Polygons:
    sizes, corners, corner_uvs = [], [], []
    uvs, vertices = [(0.0, 0.0)], 0  # the first serves the corners that have none
    for kind, rest in _STATEMENT.findall(text):
        if kind == "v":
            vertices += 1
            continue
        words = rest.split()
        try:
            if kind == "vt":
                uvs.append((float(words[0]), float(words[1]) if len(words) > 1 else 0.0))
            elif len(words) >= 3:
                sizes.append(len(words))
                for word in words:
                    vertex, uv, *_ = f"{word}/".split("/")
                    # Indices count from 1, or backward from the latest if they are negative.
                    corners.append(int(vertex) + (vertices if vertex[0] == "-" else -1))
                    corner_uvs.append(int(uv or 0) + (len(uvs) if uv[:1] == "-" else 0))
        except (ValueError, IndexError):
            raise _bad_line(source, f"{kind} {rest}") from None
    return np.array(sizes), np.array(corners), np.array(corner_uvs), np.array(uvs)


def _text(path: Path | str) -> str:
    with checked_file(path, _MAX_BYTES) as path, open_text(path) as file:
        text = "\n" + file.read()
    return _CONTINUED.sub(_joined, text) if "\\" in text else text


def _joined(statement: re.Match[str]) -> str:
    return "\n" + statement[0][1:].replace("\\\n", " ")


def _bad_line(source: str, line: str) -> FacewrightError:
    return FacewrightError(
        f"'{source}' is cut off or damaged at the line '{line.strip()[:60]}'. Export it again."
    )


def _positions(text: str, source: str) -> Floats:
    lines = _VERTEX.findall(text)
    if not lines:
        raise FacewrightError(f"'{source}' has no vertices. Export the mesh again as OBJ.")
    try:
        if lines[0].strip():
            positions = np.loadtxt(lines, usecols=(0, 1, 2), comments=None, ndmin=2)
            if len(positions) == len(lines) and (np.abs(positions) < _LARGEST).all():
                return positions
    except ValueError:
        pass
    return np.array([_position(line, source) for line in lines])


def _position(line: str, source: str) -> list[float]:
    try:
        position = [float(word) for word in line.partition("#")[0].replace(",", ".").split()[:3]]
    except ValueError:
        position = []
    if len(position) < 3 or not all(abs(value) < _LARGEST for value in position):
        raise _bad_line(source, f"v {line}")
    return position
