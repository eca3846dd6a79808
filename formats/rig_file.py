"""Our own rig file: a NumPy archive of the mesh, sparse deltas and a JSON description."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.geometry.mesh import Mesh
from ..core.rig.compressed_rig import CompressedRig, ShapeMap
from ..core.rig.face_rig import Control, FaceRig
from ..core.rig.rules import Ramp, ShapeRule
from .output import whole_file
from .reading import MAX_FILE_BYTES, check_rig_size, check_version, checked_file

_VERSION = 2  # which adds the map of a compressed rig; other rigs are still written as 1
_DESCRIPTION = "facewright_rig"
# What zipfile, NumPy and our own unpacking raise on altered bytes or on fields of the wrong type.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def write_rig(path: Path | str, rig: FaceRig) -> None:
    """Write the rig in its own axes, in meters."""
    _write(path, rig, rig.deltas, {"version": 1}, {})


def write_compressed_rig(
    path: Path | str, rig: FaceRig, shape_map: ShapeMap, deltas: Floats
) -> None:
    """Write the rig's mesh, controls and rules, with these deltas (N, V, 3) in place of its own."""
    fields = {"version": _VERSION, "targets": shape_map.names}
    _write(path, rig, deltas, fields, {"map": shape_map.matrix})


def describe_rules(rig: FaceRig) -> dict[str, Any]:
    """Return the rig's `controls` and `shapes`, for JSON."""
    return {
        "controls": [
            {"name": each.name, "minimum": float(each.minimum), "maximum": float(each.maximum)}
            for each in rig.controls
        ],
        "shapes": [
            {"name": name, "combine": rule.combine, "ramps": [_stored(r) for r in rule.ramps]}
            for name, rule in zip(rig.shape_names, rig.rules, strict=True)
        ],
    }


def _write(
    path: Path | str, rig: FaceRig, deltas: Floats, fields: dict[str, Any], more: dict[str, Any]
) -> None:
    description = fields | describe_rules(rig)
    moved = np.asarray(deltas.any(axis=2))
    arrays: dict[str, Any] = {
        **more,
        _DESCRIPTION: np.frombuffer(json.dumps(description, allow_nan=False).encode(), np.uint8),
        "positions": rig.neutral.positions,
        "polygon_sizes": rig.neutral.polygon_sizes.astype(np.int32),
        "corner_vertices": rig.neutral.corner_vertices.astype(np.int32),
        "moved": np.packbits(moved, axis=1),
        "deltas": deltas[moved].astype(np.float32),
    }
    if rig.neutral.corner_uvs is not None:
        arrays["corner_uvs"] = rig.neutral.corner_uvs
    with whole_file(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, **arrays)


def _stored(ramp: Ramp) -> dict[str, Any]:
    return {
        "control": int(ramp.control),
        "knots": [float(knot) for knot in ramp.knots],
        "values": [float(value) for value in ramp.values],
    }


def read_rig(path: Path | str) -> FaceRig:
    """Read a rig file."""
    with checked_file(path) as path, path.open("rb") as file:
        try:
            _require(zipfile.is_zipfile(file), "it is not a whole NumPy archive")
            file.seek(0)
            with np.load(file, allow_pickle=False) as archive:
                if _DESCRIPTION not in archive.files:
                    raise FacewrightError(
                        f"'{path.name}' is not a Facewright rig file. "
                        "Make one with 'facewright convert RIG OUT.npz'."
                    )
                unpacked = sum(member.file_size for member in archive.zip.infolist())
                _require(unpacked <= MAX_FILE_BYTES, "it unpacks to more than the file size limit")
                return _unpack(archive, path.name)
        except _DAMAGE as error:
            raise FacewrightError(
                f"'{path.name}' is cut off or damaged ({error}). Copy or convert the rig again."
            ) from error


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def _array(archive: Mapping[str, Any], name: str, kind: str, *columns: int) -> np.ndarray:
    array = np.asarray(archive[name])
    _require(
        array.dtype.kind == kind and array.ndim and array.shape[1:] == columns,
        f"'{name}' has the wrong type or size",
    )
    _require(np.isfinite(array).all(), f"'{name}' holds values that are not numbers")
    return array


def _unpack(archive: Mapping[str, Any], source: str) -> FaceRig:
    description = json.loads(_array(archive, _DESCRIPTION, "u").tobytes())
    check_version(source, description["version"], _VERSION)
    controls = tuple(
        Control(each["name"], float(each["minimum"]), float(each["maximum"]))
        for each in description["controls"]
    )
    _require(
        all(-np.inf < each.minimum <= each.maximum < np.inf for each in controls),
        "a control's limits are out of order",
    )
    names = tuple(shape["name"] for shape in description["shapes"])
    _require(
        all(isinstance(name, str) for name in (*names, *(each.name for each in controls))),
        "a name is not text",
    )
    rules = tuple(read_rule(shape, len(controls)) for shape in description["shapes"])
    mesh = _mesh(archive)
    vertices = len(mesh.positions)
    check_rig_size(source, len(names), vertices)
    packed = _array(archive, "moved", "u", (vertices + 7) // 8)
    moved = np.unpackbits(packed, axis=1, count=vertices).view(bool)
    stored = _array(archive, "deltas", "f", 3)
    targets = tuple(map(str, description.get("targets", names)))
    check_rig_size(source, len(targets), vertices)
    _require(len(moved) == len(targets) and len(stored) == moved.sum(), "deltas are missing")
    deltas = np.zeros((len(targets), vertices, 3), np.float32)
    deltas[moved] = stored
    if "targets" in description:
        shape_map = ShapeMap(targets, _array(archive, "map", "f", len(targets)))
        _require(len(shape_map.matrix) == len(names), "its map does not fit its shapes")
        played = shape_map.expanded(deltas)
        return CompressedRig(mesh, names, played, controls, rules, source, targets)
    return FaceRig(mesh, names, deltas, controls, rules, source)


def _mesh(archive: Mapping[str, Any]) -> Mesh:
    positions = _array(archive, "positions", "f", 3)
    sizes = _array(archive, "polygon_sizes", "i").astype(int)
    corners = _array(archive, "corner_vertices", "i").astype(int)
    uvs = _array(archive, "corner_uvs", "f", 2) if "corner_uvs" in archive else None
    _require(
        (sizes >= 3).all()
        and sizes.sum() == len(corners)
        and ((corners >= 0) & (corners < len(positions))).all()
        and (uvs is None or len(uvs) == len(corners)),
        "its polygons do not fit its vertices",
    )
    return Mesh(positions, sizes, corners, uvs)


def read_rule(shape: dict[str, Any], control_count: int) -> ShapeRule:
    ramps = tuple(
        Ramp(each["control"], tuple(map(float, each["knots"])), tuple(map(float, each["values"])))
        for each in shape["ramps"]
    )
    valid = all(
        type(ramp.control) is int
        and 0 <= ramp.control < control_count
        and len(ramp.knots) == len(ramp.values)
        and np.isfinite(ramp.knots + ramp.values).all()
        and sorted(ramp.knots) == list(ramp.knots)
        for ramp in ramps
    )
    _require(
        ramps and valid and shape["combine"] in ("product", "minimum"),
        f"the rule of shape '{shape['name']}' is not valid",
    )
    return ShapeRule(ramps, shape["combine"])
