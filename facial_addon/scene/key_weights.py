"""Each shape key's weight as a function of the controls, following drivers as Blender does."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import DriverVariable, FCurve, Key, ShapeKey

from ...core.arrays import Floats
from .channels import Channel, address_read_by
from .driver_expression import UnreadableDriverError, compute_expression, expression_names
from .face_parts import key_drivers

_COMBINERS: dict[str, Callable[..., Floats]] = {
    "AVERAGE": np.mean,
    "SUM": np.sum,
    "MIN": np.min,
    "MAX": np.max,
}


class KeyWeight(NamedTuple):
    """The controls that a key depends on, and its weight (N,) given their values (N,) by name."""

    controls: frozenset[str]
    compute: Callable[[Mapping[str, Floats]], Floats]


class KeyWeights:
    """Reads the weights of the shape keys on a face's parts."""

    def __init__(self, keys: Sequence[Key], channels: Sequence[Channel] = ()) -> None:
        self._channels = {channel.address: channel for channel in channels}
        self._drivers: dict[Any, dict[str, FCurve]] = {key: key_drivers(key) for key in keys}

    def is_driven(self, block: ShapeKey) -> bool:
        return block.name in self._drivers[block.id_data]

    def weight(self, block: ShapeKey, through: tuple[ShapeKey, ...] = ()) -> KeyWeight:
        """Return the key's weight, or raise UnreadableDriverError. `through` led to this key."""
        name, low, high = block.name, block.slider_min, block.slider_max
        curve = self._drivers[block.id_data].get(name)
        if curve is None:
            return KeyWeight(frozenset([name]), lambda values: np.clip(values[name], low, high))
        if block in through:
            raise UnreadableDriverError("depends on itself")
        driver = curve.driver
        variables = list(driver.variables)
        if driver.type == "SCRIPTED":
            mentioned = expression_names(driver.expression)
            variables = [variable for variable in variables if variable.name in mentioned]
        inputs = {v.name: self._input(v, (*through, block)) for v in variables}
        if not inputs:
            raise UnreadableDriverError("follows no shape key")
        mapping = curve_mapping(curve)

        def compute(values: Mapping[str, Floats]) -> Floats:
            given = {variable: source.compute(values) for variable, source in inputs.items()}
            if driver.type == "SCRIPTED":
                result = compute_expression(driver.expression, given)
            else:
                result = _COMBINERS[driver.type](list(given.values()), axis=0)
            # Blender switches off a driver that divides by zero; clamping would hide that.
            return np.clip(mapping(np.where(np.isfinite(result), result, np.nan)), low, high)

        return KeyWeight(frozenset().union(*(i.controls for i in inputs.values())), compute)

    def _input(self, variable: DriverVariable, through: tuple[ShapeKey, ...]) -> KeyWeight:
        address = address_read_by(variable) if self._channels else None
        channel = self._channels.get(address) if address else None
        in_world = variable.targets[0].transform_space == "WORLD_SPACE"
        if channel is None or (variable.type == "TRANSFORMS" and in_world):
            return self.weight(self._source(variable), through)
        # Constraints may make it read otherwise. Sampling the mesh then makes up the difference.
        name = channel.name
        return KeyWeight(frozenset([name]), lambda values: channel.to_blender(values[name]))

    def _source(self, variable: DriverVariable) -> ShapeKey:
        """Return the shape key whose slider the variable reads, by whatever path."""
        target = variable.targets[0]
        owner_path, _, attribute = target.data_path.rpartition(".")
        if variable.type == "SINGLE_PROP" and target.id and attribute == "value":
            try:
                owner = target.id.path_resolve(owner_path)
            except ValueError:
                raise UnreadableDriverError("reads a shape key that is gone") from None
            is_ours = isinstance(owner, ShapeKey) and owner.id_data in self._drivers
            if is_ours and owner != owner.id_data.reference_key:
                return owner
        raise UnreadableDriverError("follows something other than this face's shape keys")


def curve_mapping(curve: FCurve) -> Callable[[Floats], Floats]:
    """Return what the driver's F-curve does to the driver's value."""
    if not len(curve.keyframe_points):
        modifiers: list[Any] = [modifier for modifier in curve.modifiers if not modifier.mute]
        if not modifiers or (len(modifiers) == 1 and _is_identity(modifiers[0])):
            return lambda values: values
        # With no keys Blender passes the driver's value to the modifiers; `evaluate` passes 0.
        if modifiers[0].type not in {"GENERATOR", "FNGENERATOR"} or modifiers[0].use_additive:
            raise UnreadableDriverError("has an F-curve modifier but no keyframes")

    def mapping(values: Floats) -> Floats:
        mapped = np.fromiter(map(curve.evaluate, np.nan_to_num(values).tolist()), float)
        return np.where(np.isnan(values), np.nan, mapped)

    return mapping


def _is_identity(modifier: Any) -> bool:
    return (
        modifier.type == "GENERATOR"
        and modifier.mode == "POLYNOMIAL"
        and tuple(modifier.coefficients)[: modifier.poly_order + 1] == (0, 1)
        and not (modifier.use_additive or modifier.use_influence or modifier.use_restricted_range)
    )
