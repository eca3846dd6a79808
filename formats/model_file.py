"""A trained deformer as a NumPy archive, in a file or as bytes in a .blend."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..core.deform.marker_graph import MarkerGraph
from ..core.deform.model import Deformer, Model, RigidParts
from ..core.deform.rbf import PoseSpace
from ..core.deform.scan_set import ScanSet
from ..core.deform.settings import DeformerSettings
from ..core.errors import FacewrightError
from ..core.geometry.mesh import Mesh
from ..core.geometry.surface_points import SurfacePoints
from .binding_file import binding_from_json, binding_to_json
from .model_mark import DESCRIPTION
from .output import whole_file
from .reading import MAX_FILE_BYTES, check_version, checked_file

_VERSION = 1
# What zipfile, NumPy and our own unpacking raise on altered bytes or on fields of the wrong type.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, ArithmeticError, EOFError, LookupError, MemoryError),
    *(OSError, RuntimeError, TypeError, ValueError),
)


def write_model(path: Path | str, model: Model) -> None:
    """Write a model file."""
    with whole_file(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **model_to_arrays(model))


def read_model(path: Path | str) -> Model:
    """Read a model file."""
    with checked_file(path) as path, path.open("rb") as file:
        return _read(file, path.name)


def model_from_bytes(contents: bytes, source: str) -> Model:
    """Return the model in the bytes. `source` names their origin in messages."""
    return _read(io.BytesIO(contents), source)


def model_to_arrays(model: Model) -> dict[str, Any]:
    """Return the model as named numeric arrays. The corrections follow from these."""
    deformer, mesh = model.deformer, model.deformer.neutral
    description = {
        "version": _VERSION,
        "unit": float(model.unit),
        "up": model.up,
        "scans": deformer.example_names,
        "markers": deformer.marker_names,
        "signals": deformer.signal_names,
        "warnings": deformer.warnings,
        "settings": asdict(deformer.settings),
        "binding": model.binding and binding_to_json(model.binding),
    }
    driven = np.flatnonzero(deformer.base_weights.any(axis=1))
    arrays = {
        DESCRIPTION: np.frombuffer(json.dumps(description, allow_nan=False).encode(), np.uint8),
        "positions": mesh.positions,
        "polygon_sizes": mesh.polygon_sizes.astype(np.int32),
        "corner_vertices": mesh.corner_vertices.astype(np.int32),
        "corner_uvs": mesh.corner_uvs,
        "scans": deformer.scans.positions,
        "driven": driven,
        "base_weights": deformer.base_weights[driven],
        "vertex_regions": deformer.vertex_regions.astype(np.int32),
        "region_masks": deformer.region_masks,
        "region_centers": deformer.region_centers,
        "marker_offsets": deformer.marker_offsets,
    }
    for name in ("markers", "parts", "graph", "space", "signal_space"):
        if (group := getattr(deformer, name)) is not None:
            arrays |= {f"{name}.{each.name}": getattr(group, each.name) for each in fields(group)}
    return {name: array for name, array in arrays.items() if isinstance(array, np.ndarray)}


def _read(file: IO[bytes], source: str) -> Model:
    try:
        _require(zipfile.is_zipfile(file), "it is not a whole NumPy archive")
        file.seek(0)
        with np.load(file, allow_pickle=False) as archive:
            if DESCRIPTION not in archive.files:
                raise FacewrightError(
                    f"'{source}' is not a Facewright model. Make one with 'facewright train'."
                )
            unpacked = sum(member.file_size for member in archive.zip.infolist())
            _require(unpacked <= MAX_FILE_BYTES, "it unpacks to more than the file size limit")
            return _unpack(archive, source)
    except _DAMAGE as error:
        raise FacewrightError(
            f"'{source}' is cut off or damaged ({error}). Copy it again, or train again."
        ) from error


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


class _Arrays:
    """Hands out an archive's arrays, checked against shapes in which -1 is any length."""

    def __init__(self, archive: Mapping[str, Any]) -> None:
        self._archive = archive

    def floats(self, name: str, *shape: int) -> np.ndarray:
        array = self._shaped(name, "f", shape)
        _require(np.isfinite(array).all(), f"'{name}' holds values that are not numbers")
        return array

    def indices(self, name: str, allowed: range, *shape: int) -> np.ndarray:
        array = self._shaped(name, "iu", shape).astype(int)
        within = (array >= allowed.start) & (array < allowed.stop)
        _require(within.all(), f"'{name}' is out of range")
        return array

    def _shaped(self, name: str, kinds: str, shape: tuple[int, ...]) -> np.ndarray:
        array = np.asarray(self._archive[name])
        _require(
            array.dtype.kind in kinds
            and array.ndim == len(shape)
            and all(wanted in (-1, size) for wanted, size in zip(shape, array.shape, strict=True)),
            f"'{name}' has the wrong type or size",
        )
        return array


def _unpack(archive: Mapping[str, Any], source: str) -> Model:
    description = json.loads(archive[DESCRIPTION].tobytes())
    check_version(source, description["version"], _VERSION)
    scan_names, names, signals, warnings = texts = [
        tuple(description[key]) for key in ("scans", "markers", "signals", "warnings")
    ]
    _require(all(isinstance(text, str) for each in texts for text in each), "a name is not text")
    unit, up = float(description["unit"]), description["up"]
    _require(0 < unit < np.inf and isinstance(up, str), "it has no unit or up axis")
    settings = DeformerSettings(**description["settings"])

    stored = _Arrays(archive)
    mesh = _mesh(stored, "corner_uvs" in archive)
    count, scans, markers = len(mesh.positions), len(scan_names), len(names)
    vertices = range(count)
    centers = stored.indices("region_centers", vertices, -1)
    regions = range(len(centers))
    driven = stored.indices("driven", vertices, -1)
    rows = stored.floats("base_weights", len(driven), markers)
    base = np.zeros((count, markers), np.float32)
    base[driven] = rows
    part_regions = stored.indices("parts.regions", regions, -1)
    parts = RigidParts(
        stored.indices("parts.of_vertex", range(-1, len(part_regions)), count),
        part_regions,
        stored.floats("parts.pivots", len(part_regions), 3),
        stored.floats("parts.turns", scans, len(part_regions), 3),
    )
    anchors = stored.floats("graph.anchors", -1, 3)
    edges = stored.indices("graph.edges", range(markers + len(anchors)), -1, 2)
    lengths = stored.floats("graph.rest_lengths", len(edges))
    _require((lengths > 0).all() and scans and len(centers), "it is empty")

    def space(name: str, inputs: int) -> PoseSpace:
        columns = stored.indices(f"{name}.columns", range(inputs), len(centers), -1)
        return PoseSpace(
            stored.floats(f"{name}.poses", scans + 1, inputs),
            columns,
            stored.floats(f"{name}.scales", *columns.shape),
            stored.floats(f"{name}.shared_scales", inputs),
            stored.floats(f"{name}.trends", len(centers)),
            stored.floats(f"{name}.nuggets", len(centers)),
            stored.floats(f"{name}.solvers", len(centers), scans + 1, scans + 1),
            stored.floats(f"{name}.offsets", len(centers), scans + 1),
            settings.normalize,
        )

    deformer = Deformer(
        ScanSet(mesh, scan_names, stored.floats("scans", scans, count, 3)),
        SurfacePoints(
            stored.indices("markers.triangles", vertices, markers, 3),
            stored.floats("markers.weights", markers, 3),
        ),
        names,
        settings,
        base,
        stored.indices("vertex_regions", regions, count, 3),
        stored.floats("region_masks", count, 3),
        centers,
        parts,
        MarkerGraph(edges, anchors, lengths),
        space("space", len(edges)),
        signals,
        space("signal_space", len(edges) + len(signals)) if signals else None,
        warnings,
        stored.floats("marker_offsets", scans, markers, 3) if "marker_offsets" in archive else None,
    )
    binding = description["binding"] and binding_from_json(description["binding"], source)
    _require(not binding or binding.vertex_count == count, "its markers are for another mesh")
    return Model(deformer, binding or None, unit, up)


def _mesh(stored: _Arrays, has_uvs: bool) -> Mesh:
    positions = stored.floats("positions", -1, 3)
    corners = stored.indices("corner_vertices", range(len(positions)), -1)
    sizes = stored.indices("polygon_sizes", range(len(corners) + 1), -1)
    _require(sizes.sum() == len(corners), "its polygons do not fit its vertices")
    uvs = stored.floats("corner_uvs", len(corners), 2) if has_uvs else None
    return Mesh(positions, sizes, corners, uvs)
