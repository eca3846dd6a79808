"""Give an existing head a rig's shapes, as shape keys and drivers.

A key is ours while it is as we wrote it. Any other is the user's, and stays unless they say so.
"""

import json
import uuid
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from bpy.types import Object, ShapeKey

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.rig.face_rig import Control, FaceRig
from ...core.rig.rules import Ramp, ShapeRule
from .driver_marks import mark_drivers, own_drivers
from .face_parts import key_drivers, key_of, value_path
from .key_shapes import positions_of, read_delta, write_delta
from .overlay_hubs import delete_key
from .rig_builder import (
    check_key_name,
    check_limits,
    drive,
    is_factor_key,
    set_range,
    weight_range,
)
from .transfer_marks import ensure_mark, transfer_mark
from .transfer_target import Target

_STILL = 2e-6  # meters; a part that a shape moves less gets no key for it
_ROUNDING = 4e-7  # of a coordinate, several times single precision


def as_keys(rig: FaceRig) -> FaceRig:
    """Return the rig with one shape for each key that it needs: the controls', then the driven."""
    count = len(rig.controls)
    names, rules = list(rig.control_names), [ShapeRule((Ramp(n),)) for n in range(count)]
    deltas = list(np.zeros((count, *rig.deltas.shape[1:]), np.float32))
    for name, rule, delta in zip(rig.shape_names, rig.rules, rig.deltas, strict=True):
        if rule.is_plain and rig.controls[rule.ramps[0].control].name == name:
            deltas[rule.ramps[0].control] = delta
            continue
        while name in names:
            name += "_"
        check_key_name(name)
        names, rules, deltas = [*names, name], [*rules, rule], [*deltas, delta]
    check_limits(rig.controls, dict(zip(names, rules, strict=True)))
    return replace(rig, shape_names=tuple(names), rules=tuple(rules), deltas=np.array(deltas))


def users_keys(parts: Iterable[Object]) -> set[str]:
    """Return the names of the keys that we did not make, or that were edited or locked since."""
    return {
        block.name
        for part in parts
        if part.data.shape_keys
        for block in key_of(part).key_blocks[1:]
        if block.lock_shape or not _is_as_written(part, block)
    }


def spared_keys(target: Target, rig: FaceRig, overwrite: bool) -> set[str]:
    """Return the shapes of a rig from `as_keys` that must not be written."""
    spared = _spared(target.face, overwrite)
    # A corrective belongs to the shapes that it corrects, and not to the user's namesakes.
    foreign = spared - set(_stored(target.face)["shapes"])
    for name, rule in zip(rig.shape_names, rig.rules, strict=True):
        if any(rig.controls[ramp.control].name in foreign for ramp in rule.ramps):
            spared.add(name)
    spared &= set(rig.shape_names)
    if len(spared) == len(rig.shape_names):
        raise FacewrightError(
            f"'{target.face.name}' already has shape keys of all these names. "
            "Allow overwriting to replace them."
        )
    return spared


def write_keys(
    target: Target, rig: FaceRig, names: Collection[str], overwrite: bool = False
) -> None:
    """Write these shapes of a rig from `as_keys`. The other parts' keys follow the head's."""
    face, stored = target.face, _stored(target.face)
    character = mark["character"] if (mark := transfer_mark(face)) else uuid.uuid4().hex
    rows = [row for row, name in enumerate(rig.shape_names) if name in names]
    for part, span, to_rig in target.spans():
        present = key_of(part).key_blocks.keys() if part.data.shape_keys else []
        spared = _spared(part, overwrite)
        own = [
            row
            for row in rows
            if rig.shape_names[row] not in spared
            if part == face
            or rig.shape_names[row] in present
            or np.abs(rig.deltas[row, span]).max() > _STILL
        ]
        if not own and part != face:
            continue
        _prepare(part, target, rig.shape_names)
        mark, to_local, driven = ensure_mark(part, character), np.linalg.inv(to_rig).T, []
        for row in own:
            name = rig.shape_names[row]
            block = write_delta(part, name, rig.deltas[row, span] @ to_local)
            if name not in mark["prints"] or row >= len(rig.controls):
                set_range(block, *_limits(rig, row))
            mark["prints"][name] = _print(part, name).tolist()
            if part != face or row >= len(rig.controls):
                driven.append(row)
        _drive(part, face, rig, driven)
    for row in rows:
        rule = rig.rules[row]
        ramps = [[rig.controls[r.control].name, r.knots, r.values] for r in rule.ramps]
        stored["shapes"][rig.shape_names[row]] = [rule.combine, ramps]
    stored["controls"] |= {each.name: [each.minimum, each.maximum] for each in rig.controls}
    transfer_mark(face)["rig"] = json.dumps(stored)


def remove_keys(parts: Sequence[Object], names: Collection[str]) -> None:
    for part in parts:
        for name in names if part.data.shape_keys else ():
            if name in key_of(part).key_blocks:
                _remove_driver(part, name)
                delete_key(part, key_of(part).key_blocks[name])


def read_keys(target: Target) -> FaceRig:
    """Return what transfers gave the head, as its keys now are, in the form of `as_keys`."""
    face, stored = target.face, _stored(target.face)
    present = key_of(face).key_blocks.keys() if face.data.shape_keys else []
    controls = tuple(Control(n, *ends) for n, ends in stored["controls"].items() if n in present)
    if not controls:
        raise FacewrightError(f"'{face.name}' has no transferred shapes. Transfer a rig first.")
    numbers = {control.name: number for number, control in enumerate(controls)}
    rules = {name: ShapeRule((Ramp(number),)) for name, number in numbers.items()}
    for name, (combine, ramps) in stored["shapes"].items():
        if name in present and name not in rules and all(ramp[0] in numbers for ramp in ramps):
            made = (Ramp(numbers[n], tuple(knots), tuple(values)) for n, knots, values in ramps)
            rules[name] = ShapeRule(tuple(made), combine)
    deltas = np.zeros((len(rules), len(target.mesh.positions), 3), np.float32)
    for part, span, to_rig in target.spans():
        for row, name in enumerate(rules) if part.data.shape_keys else ():
            deltas[row, span] = read_delta(part, name) @ to_rig.T
    return FaceRig(target.mesh, tuple(rules), deltas, controls, tuple(rules.values()), face.name)


def _spared(part: Object, overwrite: bool) -> set[str]:
    blocks = key_of(part).key_blocks if part.data.shape_keys else ()
    spared = {b.name for b in blocks if b.lock_shape or b == key_of(part).reference_key}
    return spared if overwrite else spared | users_keys([part])


def _stored(face: Object) -> dict[str, Any]:
    text = (transfer_mark(face) or {}).get("rig")
    stored: dict[str, Any] = json.loads(text) if text else {"controls": {}, "shapes": {}}
    return stored


def _prepare(part: Object, target: Target, names: Collection[str]) -> None:
    if any(other != part and other.data == part.data for other in target.parts):
        part.data = part.data.copy()  # two eyes on one mesh must move apart
    if part.data.shape_keys is None:
        basis = part.shape_key_add(name="Basis", from_mix=False)
        while basis.name in names:
            basis.name += "_"


def _limits(rig: FaceRig, row: int) -> tuple[float, float]:
    if row < len(rig.controls):
        return rig.controls[row].minimum, rig.controls[row].maximum
    return weight_range(rig.controls, rig.rules[row])


def _drive(part: Object, face: Object, rig: FaceRig, rows: Sequence[int]) -> None:
    """Drive the keys, but for those that have a driver of the user's."""
    key, made = key_of(part), []
    ours = set(own_drivers(key))
    theirs = {name for name in key_drivers(key) if value_path(name) not in ours}
    for row in rows:
        if (name := rig.shape_names[row]) in theirs:
            continue
        _remove_driver(part, name)
        blocks: Any = key_of(face).key_blocks
        if part == face:
            rule, sources = rig.rules[row], [blocks.get(each) for each in rig.control_names]
        else:
            rule, sources = ShapeRule((Ramp(0),)), [blocks[name]]
        made += drive(part, key.key_blocks[name], rule, sources)
    mark_drivers(key, made)


def _remove_driver(part: Object, name: str) -> None:
    key = key_of(part)
    if (curve := key_drivers(key).get(name)) is not None:
        read = {v.targets[0].data_path for v in curve.driver.variables if v.targets[0].id == key}
        key.key_blocks[name].driver_remove("value")
        for block in [b for b in key.key_blocks if is_factor_key(b) and value_path(b.name) in read]:
            delete_key(part, block)


def _print(part: Object, name: str) -> Floats:
    """A few projections of a key's motion, which unlike a hash survive an edit of the neutral."""
    delta = read_delta(part, name, masked=False).ravel()
    prints: Floats = np.array([delta @ wave for wave in _waves(len(delta))])
    return prints


@lru_cache(maxsize=8)
def _waves(count: int) -> Floats:
    return np.sin(np.outer([1.0, 2.3, 0.7], np.arange(1, count + 1) ** 1.5))


def _is_as_written(part: Object, block: ShapeKey) -> bool:
    written = (transfer_mark(part) or {}).get("prints", {}).get(block.name)
    if written is None or block.vertex_group:
        return False
    tolerance = _ROUNDING * np.linalg.norm(positions_of(block.points))
    return bool(np.abs(_print(part, block.name) - list(written)).max() <= tolerance)
