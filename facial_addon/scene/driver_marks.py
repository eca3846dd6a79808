"""Tell the drivers that we made from the user's. One that the user has edited is theirs."""

import hashlib
from collections.abc import Iterable

from bpy.types import FCurve, Key

from ...core.errors import FacewrightError

_MARKS = "facewright_drivers"
_VERSION = 1


def own_drivers(key: Key) -> dict[str, FCurve]:
    """Return the drivers that are still as we made them, by data path."""
    marks = key.get(_MARKS)
    if marks is None or key.animation_data is None:
        return {}
    if marks["version"] > _VERSION:
        raise FacewrightError(
            f"The drivers of '{key.user.name}' were made by a newer Facewright. Update the add-on."
        )
    known = set(marks["digests"].split())
    return {c.data_path: c for c in key.animation_data.drivers if _digest(c) in known}


def mark_drivers(key: Key, made: Iterable[FCurve]) -> None:
    """Record that these drivers are ours, beside those that already are."""
    if digests := {_digest(curve) for curve in (*own_drivers(key).values(), *made)}:
        key[_MARKS] = {"version": _VERSION, "digests": " ".join(sorted(digests))}


def _digest(curve: FCurve) -> str:
    driver = curve.driver
    parts = (
        (curve.data_path, curve.mute, len(curve.modifiers), driver.type, driver.expression),
        [(variable.name, variable.targets[0].data_path) for variable in driver.variables],
        [(point.co.x, point.co.y, point.interpolation) for point in curve.keyframe_points],
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
