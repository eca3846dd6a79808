"""Compile a rig table to native drivers on a face's parts, and read one back from them."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from bpy.types import FCurve, Object, ShapeKey

from ...core.errors import FacewrightError
from ...core.rig.face_rig import Control
from ...core.rig.rules import ShapeRule, shape_weights
from ...core.rig.table import RigTable, check_shapes_exist, check_sliders_used, table_rules
from ...core.rig.table_recovery import recover_rule, recover_table
from .driver_expression import UnreadableDriverError
from .driver_marks import mark_drivers, own_drivers
from .editable import check_local
from .face_parts import check_face, key_drivers, key_of, keyed_parts, update_transforms, value_path
from .key_weights import KeyWeight, KeyWeights
from .overlay_keys import rig_keys
from .rig_builder import add_key, check_limits, drive, is_factor_key, set_range, weight_range

_SAME_WEIGHT = 1e-3


class _Weights(KeyWeights):
    """To the keys that follow it, a key that a bone or a property drives is a slider."""

    def weight(self, block: ShapeKey, through: tuple[ShapeKey, ...] = ()) -> KeyWeight:
        try:
            return super().weight(block, through)
        except UnreadableDriverError:
            if not through or block in through:
                raise
            name = block.name
            return KeyWeight(frozenset([name]), lambda values: values[name])


def editable_parts(face: Object) -> list[Object]:
    """Return the face's parts, refusing any whose shape keys cannot be changed."""
    check_face(face)
    update_transforms(face)
    parts = keyed_parts(face)
    for part in parts:
        check_local(part, "Make it local to change its shapes.", data_only=True)
    return parts


def shape_names(parts: Sequence[Object]) -> list[str]:
    return list(dict.fromkeys(block.name for _, block in _blocks(parts)))


def slider_keys(parts: Sequence[Object]) -> dict[str, ShapeKey]:
    """Return the keys that follow no other key: the free, and those that bones drive."""
    drivers = {part: key_drivers(key_of(part)) for part in parts}
    found: dict[str, ShapeKey] = {}
    for part, block in _blocks(parts):
        curve = drivers[part].get(block.name)
        if curve is None or not _follows_a_key(curve):
            found.setdefault(block.name, block)
    return found


def _follows_a_key(curve: FCurve) -> bool:
    return any("key_blocks[" in each.targets[0].data_path for each in curve.driver.variables)


def slider_of(block: ShapeKey) -> Control:
    low, high = min(block.slider_min, 0.0), max(block.slider_max, 0.0)
    return Control(block.name, round(low, 6), round(high, 6))


def read_table(
    face: Object, within: Collection[str] | None = None
) -> tuple[RigTable, tuple[str, ...]]:
    """Return the table that the face's drivers amount to, and the keys that it cannot describe.

    With `within`, only shapes that follow nothing but those sliders are read.
    """
    check_face(face)
    parts = keyed_parts(face)
    weights = _Weights([key_of(part) for part in parts])
    sliders = [slider_of(block) for block in slider_keys(parts).values()]
    numbers = {slider.name: number for number, slider in enumerate(sliders)}

    def rule_of(weight: KeyWeight) -> ShapeRule | None:
        names = sorted(weight.controls, key=numbers.__getitem__)
        return recover_rule(
            lambda values: weight.compute(dict(zip(names, values.T, strict=True))),
            [numbers[name] for name in names],
            sliders,
        )

    rules: dict[str, ShapeRule] = {}
    allowed = numbers.keys() if within is None else numbers.keys() & set(within)
    for _, block in _blocks(parts):
        if block.name not in numbers and block.name not in rules:
            try:
                weight = weights.weight(block)
                if weight.controls <= allowed and (rule := rule_of(weight)):
                    rules[block.name] = rule
            except UnreadableDriverError:
                continue  # it is listed as left out
    table = recover_table(sliders, rules)
    described = {*numbers, *table.driven_shapes}
    return table, tuple(name for name in shape_names(parts) if name not in described)


def compile_table(face: Object, table: RigTable, overwrite: bool = False) -> None:
    """Give the face's parts the table's slider ranges and drivers.

    A driver that we did not make stays if it already does what the table says. If it does not,
    nothing is changed unless `overwrite` is set.
    """
    parts = editable_parts(face)
    listed = {slider.name for slider in table.sliders}
    table, rules = _checked(parts, table)
    conflicts, agreeing = _foreign_drivers(parts, table, rules, listed)
    if conflicts and not overwrite:
        part, block = conflicts[0]
        more = f" (and {len(conflicts) - 1} more)" if conflicts[1:] else ""
        raise FacewrightError(
            f"Shape key '{block.name}' of '{part.name}'{more} has a driver that Facewright did not "
            "make, and the table says otherwise. Remove the row, or turn on Replace Drivers."
        )
    _write(parts, table, rules, listed, agreeing, replaced={block for _, block in conflicts})


def compile_beside_others(parts: Sequence[Object], table: RigTable) -> None:
    """Write the table's drivers, except where there is one that we did not make."""
    table, rules = _checked(parts, table)
    conflicts, agreeing = _foreign_drivers(parts, table, rules, set())
    _write(parts, table, rules, set(), agreeing | {block for _, block in conflicts}, set())


def _blocks(parts: Sequence[Object]) -> Iterator[tuple[Object, ShapeKey]]:
    for part in parts:
        yield from ((part, b) for b in rig_keys(part)[1:] if not is_factor_key(b))


def _checked(parts: Sequence[Object], table: RigTable) -> tuple[RigTable, dict[str, ShapeRule]]:
    table = table.with_sliders(map(slider_of, slider_keys(parts).values()))
    names = shape_names(parts)
    check_shapes_exist(table, names, parts[0].name)
    rules = table_rules(table)
    check_sliders_used(table, rules.values(), names, parts[0].name)
    check_limits(table.sliders, rules)
    if (basis := key_of(parts[0]).reference_key.name) in {s.name for s in table.sliders}:
        raise FacewrightError(f"'{basis}' is the neutral and cannot be a slider. Remove its row.")
    return table, rules


def _foreign_drivers(
    parts: Sequence[Object], table: RigTable, rules: dict[str, ShapeRule], listed: set[str]
) -> tuple[list[tuple[Object, ShapeKey]], set[ShapeKey]]:
    """Return the keys whose drivers, not ours, go against the table, and those that agree."""
    weights = _Weights([key_of(part) for part in parts])
    names = [slider.name for slider in table.sliders]
    lows, highs = np.array([(slider.minimum, slider.maximum) for slider in table.sliders]).T
    probes = np.random.default_rng(0).uniform(lows, highs, (400, len(names)))
    values = dict(zip(names, probes.T, strict=True))

    def agrees(block: ShapeKey, curve: FCurve) -> bool:
        paths = [variable.targets[0].data_path for variable in curve.driver.variables]
        if paths and all(path.endswith(value_path(block.name)) for path in paths):
            return True  # it follows the key of the same name on another part
        if block.name not in rules:  # a bone may drive a slider; another key may not
            return curve.mute or not _follows_a_key(curve)
        try:
            weight = weights.weight(block)
            if not weight.controls <= values.keys():
                return False
            wanted = shape_weights([rules[block.name]], probes)[:, 0]
            error = np.abs(weight.compute(values) - wanted).max()
            return bool(error <= _SAME_WEIGHT * np.abs(wanted).max())
        except UnreadableDriverError:
            return False

    conflicts, agreeing = [], set()
    for part in parts:
        ours, present = own_drivers(key_of(part)), _all_drivers(part)
        for _, block in _blocks([part]):
            path = value_path(block.name)
            if (block.name in rules or block.name in listed) and path in present:
                if path in ours:
                    continue
                if agrees(block, present[path]):
                    agreeing.add(block)
                else:
                    conflicts.append((part, block))
    return conflicts, agreeing


def _all_drivers(part: Object) -> dict[str, FCurve]:
    animation = key_of(part).animation_data
    return {curve.data_path: curve for curve in animation.drivers} if animation else {}


def _write(
    parts: Sequence[Object],
    table: RigTable,
    rules: dict[str, ShapeRule],
    listed: set[str],
    spared: set[ShapeKey],
    replaced: set[ShapeKey],
) -> None:
    for part in parts:
        ours = own_drivers(key_of(part))
        for _, block in list(_blocks([part])):
            curve = ours.get(value_path(block.name))
            if block in replaced or (curve and (block.name in rules or block.name in listed)):
                _remove_driver(part, block, curve)

    sources: dict[str, Any] = {b.name: b for _, b in reversed(list(_blocks(parts)))}
    sources |= slider_keys(parts)
    sliders = {slider.name: slider for slider in table.sliders}
    for slider in table.sliders:
        if slider.name not in sources:
            sources[slider.name] = add_key(parts[0], slider.name, slider.minimum, slider.maximum)
    controls = [sources[name] for name in sliders]
    for part in parts:
        made: list[FCurve] = []
        for _, block in list(_blocks([part])):
            if block.name in listed:
                set_range(block, sliders[block.name].minimum, sliders[block.name].maximum)
            elif block.name in rules and block not in spared:
                set_range(block, *weight_range(table.sliders, rules[block.name]))
                made += drive(part, block, rules[block.name], controls)
        mark_drivers(key_of(part), made)
        part.data.update()


def _remove_driver(part: Object, block: ShapeKey, ours: FCurve | None) -> None:
    """Remove the key's driver and, if it is ours, the empty keys that computed its factors."""
    paths = {variable.targets[0].data_path for variable in ours.driver.variables} if ours else ()
    block.driver_remove("value")
    block.value = 0.0
    if any(" factor " in path for path in paths):
        for factor in [b for b in key_of(part).key_blocks if value_path(b.name) in paths]:
            if is_factor_key(factor):
                factor.driver_remove("value")
                remove_key(part, factor)


def remove_key(part: Object, block: ShapeKey) -> None:
    """Remove a shape key, leaving the user's active one active."""
    active = part.active_shape_key.name if part.active_shape_key else ""
    part.shape_key_remove(block)
    part.active_shape_key_index = max(key_of(part).key_blocks.find(active), 0)
