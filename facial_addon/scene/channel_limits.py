"""How far a channel goes, as far as the rig says."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.types import FCurve

from .channels import Address
from .driver_expression import UnreadableDriverError, compute_expression
from .key_weights import curve_mapping

_CONSTRAINTS = {"l": "LIMIT_LOCATION", "r": "LIMIT_ROTATION", "s": "LIMIT_SCALE"}
_ANGLE, _METERS, _SCALE = math.radians(20), 0.01, 0.25  # either way, if the rig does not say
_UNBOUNDED = 1e4  # Blender's stand-ins for "no limit" start here


def rest_value(address: Address) -> float:
    """Return a bone's rest pose, a property's default, or where an object now is."""
    if address.code:
        return float(address.code[0] == "s") if address.bone else address.get()
    settings = address.holder.id_properties_ui(address.custom).as_dict()
    default = float(settings["default"])
    return default if settings["min"] <= default <= settings["max"] else address.get()


def stated_limits(address: Address) -> tuple[float | None, float | None]:
    """Return the property's range, or the ends that a Limit constraint sets in local space."""
    if not address.code:
        settings = address.holder.id_properties_ui(address.custom).as_dict()
        low, high = (
            max(settings["min"], settings["soft_min"]),
            min(settings["max"], settings["soft_max"]),
        )
        return low if low > -_UNBOUNDED else None, high if high < _UNBOUNDED else None
    kind, axis = address.code[0], address.code[1]
    for limit in address.holder.constraints:
        is_local = limit.owner_space == "LOCAL" or not (address.bone or address.owner.parent)
        if limit.type == _CONSTRAINTS[kind] and limit.enabled and is_local:
            low, high = (
                getattr(limit, f"{end}_{axis}")
                if getattr(limit, f"use_limit_{axis}" if kind == "r" else f"use_{end}_{axis}")
                else None
                for end in ("min", "max")
            )
            if (low, high) != (None, None):
                return low, high
    return None, None


def default_limits(
    address: Address,
    drivers: Sequence[FCurve],
    meters: float,
    usual: tuple[float, float] | None = None,
) -> tuple[float, float]:
    """Return the stated limits, else `usual`, else those at which its shape keys are fully on.

    `drivers` read the channel, and `meters` is the length of the scene's unit.
    """
    rest = rest_value(address)
    low, high = stated_limits(address)
    if low is not None and high is not None:
        return min(low, rest), max(high, rest)
    guess = usual or _driver_reach(drivers, rest) or _usual_reach(address, meters)
    return (
        min(rest + guess[0] if low is None else low, rest),
        max(rest + guess[1] if high is None else high, rest),
    )


def _usual_reach(address: Address, meters: float) -> tuple[float, float]:
    if not address.code:
        return 0.0, 1.0
    frame = address.owner if address.bone else address.owner.parent
    unit = meters * (frame.matrix_world.median_scale if frame else 1.0)
    reach = {"r": _ANGLE, "l": _METERS / (unit or 1.0), "s": _SCALE}[address.code[0]]
    return -reach, reach


def _driver_reach(drivers: Sequence[FCurve], rest: float) -> tuple[float, float] | None:
    """Return how far below and above rest the channel still changes a key that reads only it."""
    reach = {-1: 0.0, 1: 0.0}
    for curve in (each for each in drivers if len(each.driver.variables) == 1):
        for side in reach:
            try:
                rough = _settling(curve, rest, side * np.geomspace(1e-5, 1e3, 200))
                fine = _settling(curve, rest, rough * np.linspace(0.9, 1, 201)) if rough else 0.0
            except (UnreadableDriverError, ValueError):
                continue
            if abs(fine) < 500:  # beyond that it never settles
                reach[side] = max(reach[side], float(f"{abs(fine):.3g}"))
    return (-reach[-1], reach[1]) if any(reach.values()) else None


def _settling(curve: FCurve, rest: float, offsets: Any) -> float:
    """Return the first offset at which the key is as far from its rest as it gets, or 0."""
    values, driver = rest + np.append(0.0, offsets), curve.driver
    if driver.type == "SCRIPTED":
        values = compute_expression(driver.expression, {driver.variables[0].name: values})
    block = curve.id_data.path_resolve(curve.data_path.rpartition(".")[0])
    weights = np.clip(curve_mapping(curve)(values), block.slider_min, block.slider_max)
    change = np.nan_to_num(np.abs(weights[1:] - weights[0]))
    return float(offsets[np.argmax(change >= change.max() - 1e-6)]) if change.max() > 1e-6 else 0.0
