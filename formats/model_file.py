"""A trained deformer as a NumPy archive, in a file or as bytes in a .blend."""

import io
import json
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
from ..core.geometry.surface_points import SurfacePoints
from .binding_file import binding_from_json, binding_to_json
from .marked_archive import (
    CheckedArrays,
    json_array,
    mesh_arrays,
    open_archive,
    require,
    write_archive,
)
from .model_mark import DESCRIPTION
from .reading import check_version, checked_file

_VERSION = 1


def write_model(path: Path | str, model: Model) -> None:
    """Write a model file."""
    write_archive(path, model_to_arrays(model))


def read_model(path: Path | str) -> Model:
    """Read a model file."""
    with checked_file(path) as path, path.open("rb") as file:
        return _read(file, path.name)


def model_from_bytes(contents: bytes, source: str) -> Model:
    """Return the model in the bytes. `source` names their origin in messages."""
    return _read(io.BytesIO(contents), source)


def model_to_arrays(model: Model) -> dict[str, Any]:
    """Return the model as named numeric arrays. The corrections follow from these."""
    deformer = model.deformer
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
        DESCRIPTION: json_array(description),
        **mesh_arrays(deformer.neutral),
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
    what = "a Facewright model. Make one with 'facewright train'"
    with open_archive(file, source, DESCRIPTION, what) as archive:
        return _unpack(archive, source)


def _unpack(archive: Mapping[str, Any], source: str) -> Model:
    description = json.loads(archive[DESCRIPTION].tobytes())
    check_version(source, description["version"], _VERSION)
    scan_names, names, signals, warnings = texts = [
        tuple(description[key]) for key in ("scans", "markers", "signals", "warnings")
    ]
    require(all(isinstance(text, str) for each in texts for text in each), "a name is not text")
    unit, up = float(description["unit"]), description["up"]
    require(0 < unit < np.inf and isinstance(up, str), "it has no unit or up axis")
    settings = DeformerSettings(**description["settings"])

    stored = CheckedArrays(archive)
    mesh = stored.mesh()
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
    require((lengths > 0).all() and scans and len(centers), "it is empty")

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
    require(not binding or binding.vertex_count == count, "its markers are for another mesh")
    return Model(deformer, binding or None, unit, up)
