"""What a compressed face remembers, so that it is read back with its original controls."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Key, Object

from ...core.errors import FacewrightError
from ...core.rig.compressed_rig import ShapeMap
from ...core.rig.face_rig import FaceRig
from ...core.rig.rules import ShapeRule
from ...formats.rig_file import describe_rules, read_rule
from .record import check_version

_RECORD = "facewright_compressed"
_VERSION = 1


class StoredMap(NamedTuple):
    """The original rig's shapes, whose rules count `controls`, and the map from them."""

    controls: tuple[str, ...]
    shape_names: tuple[str, ...]
    rules: tuple[ShapeRule, ...]
    map: ShapeMap

    def rules_on(self, controls: Sequence[str], face: Object) -> list[ShapeRule]:
        """Return the rules for controls in this order."""
        if missing := [name for name in self.controls if name not in controls]:
            raise FacewrightError(
                f"The slider '{missing[0]}' of the compressed face '{face.name}' was renamed, "
                "muted, driven or removed. Put it back, or compress the original again."
            )
        numbers = [controls.index(name) for name in self.controls]
        return [
            replace(rule, ramps=tuple(replace(r, control=numbers[r.control]) for r in rule.ramps))
            for rule in self.rules
        ]


def store_map(key: Key, rig: FaceRig, shape_map: ShapeMap) -> None:
    key[_RECORD] = {
        "version": _VERSION,
        "rules": json.dumps({**describe_rules(rig), "targets": shape_map.names}),
        "matrix": shape_map.matrix.ravel().tolist(),
    }


def compressed_names(face: Object) -> tuple[str, ...]:
    """Return the names of the face's compressed shapes; none if it is an ordinary face."""
    record = _record(face)
    return tuple(json.loads(record["rules"])["targets"]) if record else ()


def load_map(face: Object) -> StoredMap | None:
    if not (record := _record(face)):
        return None
    described = json.loads(record["rules"])
    controls, shapes = tuple(each["name"] for each in described["controls"]), described["shapes"]
    matrix = np.array(record["matrix"]).reshape(len(shapes), -1)
    return StoredMap(
        controls,
        tuple(shape["name"] for shape in shapes),
        tuple(read_rule(shape, len(controls)) for shape in shapes),
        ShapeMap(tuple(described["targets"]), matrix),
    )


def _record(face: Object) -> Any:
    key = getattr(face.data, "shape_keys", None)
    record = key.get(_RECORD) if key else None
    if record:
        check_version(record, _VERSION, face)
    return record
