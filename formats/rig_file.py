"""Our own rig file: a NumPy archive of the mesh, sparse deltas and a JSON description."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.rig.compressed_rig import CompressedRig, ShapeMap
from ..core.rig.face_rig import Control, FaceRig
from ..core.rig.rules import Ramp, ShapeRule
from .marked_archive import (
    CheckedArrays,
    json_array,
    mesh_arrays,
    open_archive,
    require,
    write_archive,
)
from .reading import check_rig_size, check_version, checked_file

_VERSION = 2  # which adds the map of a compressed rig; other rigs are still written as 1
_DESCRIPTION = "facewright_rig"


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
        _DESCRIPTION: json_array(description),
        **mesh_arrays(rig.neutral),
        "moved": np.packbits(moved, axis=1),
        "deltas": deltas[moved].astype(np.float32),
    }
    write_archive(path, arrays, compressed=True)


def _stored(ramp: Ramp) -> dict[str, Any]:
    return {
        "control": int(ramp.control),
        "knots": [float(knot) for knot in ramp.knots],
        "values": [float(value) for value in ramp.values],
    }


def read_rig(path: Path | str) -> FaceRig:
    """Read a rig file."""
    what = "a Facewright rig file. Make one with 'facewright convert RIG OUT.npz'"
    with (
        checked_file(path) as path,
        path.open("rb") as file,
        open_archive(file, path.name, _DESCRIPTION, what) as archive,
    ):
        return _unpack(CheckedArrays(archive), path.name)


def _unpack(arrays: CheckedArrays, source: str) -> FaceRig:
    description = json.loads(arrays.shaped(_DESCRIPTION, "u", (-1,)).tobytes())
    check_version(source, description["version"], _VERSION)
    controls = tuple(
        Control(each["name"], float(each["minimum"]), float(each["maximum"]))
        for each in description["controls"]
    )
    require(
        all(-np.inf < each.minimum <= each.maximum < np.inf for each in controls),
        "a control's limits are out of order",
    )
    names = tuple(shape["name"] for shape in description["shapes"])
    require(
        all(isinstance(name, str) for name in (*names, *(each.name for each in controls))),
        "a name is not text",
    )
    rules = tuple(read_rule(shape, len(controls)) for shape in description["shapes"])
    mesh = arrays.mesh()
    require((mesh.polygon_sizes >= 3).all(), "a polygon has fewer than three corners")
    vertices = len(mesh.positions)
    check_rig_size(source, len(names), vertices)
    packed = arrays.shaped("moved", "u", (-1, (vertices + 7) // 8))
    moved = np.unpackbits(packed, axis=1, count=vertices).view(bool)
    stored = arrays.floats("deltas", -1, 3)
    targets = tuple(map(str, description.get("targets", names)))
    check_rig_size(source, len(targets), vertices)
    require(len(moved) == len(targets) and len(stored) == moved.sum(), "deltas are missing")
    deltas = np.zeros((len(targets), vertices, 3), np.float32)
    deltas[moved] = stored
    if "targets" in description:
        shape_map = ShapeMap(targets, arrays.floats("map", len(names), len(targets)))
        played = shape_map.expanded(deltas)
        return CompressedRig(mesh, names, played, controls, rules, source, targets)
    return FaceRig(mesh, names, deltas, controls, rules, source)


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
    require(
        ramps and valid and shape["combine"] in ("product", "minimum"),
        f"the rule of shape '{shape['name']}' is not valid",
    )
    return ShapeRule(ramps, shape["combine"])
