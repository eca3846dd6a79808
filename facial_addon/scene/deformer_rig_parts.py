"""Finding the parts of a marker rig. Quick, and safe in draw code."""

from typing import Any

import bpy
from bpy.types import Modifier, Object

from ...core.errors import FacewrightError
from .record import check_version

VERSION = 1
RECORD = "facewright_marker_rig"  # on the armature's data, and as a mark on all else that is ours

# Custom properties: the last on each marker's pose bone, the others on the armature.
REACH, CORRECTION, USE_SIGNALS, PULL = "reach", "correction", "use_signals", "pull"
SKULL, MARKER, HANDLE = "skull", "marker", "handle"  # the roles of bones


def is_marker_armature(candidate: Any) -> bool:
    return candidate is not None and candidate.type == "ARMATURE" and RECORD in candidate.data


def is_marker_skin(modifier: Any) -> bool:
    return modifier.type == "ARMATURE" and is_marker_armature(modifier.object)


def is_marker_correction(modifier: Any) -> bool:
    return bool(modifier.type == "NODES" and modifier.node_group and RECORD in modifier.node_group)


def in_marker_rig(modifier: Modifier) -> bool:
    return is_marker_skin(modifier) or is_marker_correction(modifier)


def marker_armature(head: Object) -> Any:
    """Return the armature of the head's marker rig, or None."""
    skins: list[Any] = list(filter(is_marker_skin, head.modifiers))
    return skins[0].object if skins else None


def correction_modifier(head: Object) -> Any:
    return next(filter(is_marker_correction, head.modifiers), None)


def has_rig(head: Object) -> bool:
    """Whether the head has a marker rig."""
    return marker_armature(head) is not None


def need_armature(head: Object) -> Any:
    if (armature := marker_armature(head)) is None:
        raise FacewrightError(f"'{head.name}' has no marker rig. Build it first.")
    rig_record(armature)
    return armature


def rig_record(armature: Any) -> Any:
    """Return what the rig knows of itself.

    A point `p` of the armature's space is at `center + unit * p` in the model's.
    """
    check_version(armature.data[RECORD], VERSION, armature)
    return armature.data[RECORD]


def rigged_head(active: Object | None) -> Object | None:
    """Return the head with a marker rig that this object is, or is the armature of."""
    if active and is_marker_armature(active):
        return active.parent if active.parent and marker_armature(active.parent) else None
    return active if active and has_rig(active) else None


def bones_in_role(armature: Any, role: str) -> list[Any]:
    """Return pose bones in the model's order. They are marked, so the user may rename them."""
    found: dict[int, Any] = {}
    for posed in armature.pose.bones if armature.pose else ():
        mark = posed.bone.get(RECORD)
        if mark is not None and mark["role"] == role:
            found.setdefault(mark["index"], posed)
    return [found[index] for index in sorted(found)]


def marker_bones(armature: Any) -> list[Any]:
    """Return a pose bone for each marker, or refuse a rig that has lost one."""
    bones = bones_in_role(armature, MARKER)
    if len(bones) != rig_record(armature)["markers"] or not bones_in_role(armature, SKULL):
        raise FacewrightError(f"Bones of '{armature.name}' were deleted. Rebuild the marker rig.")
    return bones


def signal_properties(armature: Object) -> list[str]:
    """Return the names of the armature's properties that feed the model's other inputs."""
    numbers = rig_record(armature).get("signals", {})
    return sorted(numbers, key=numbers.__getitem__)


def ensure_property(
    holder: Any, name: str, default: float, limits: tuple[float, float], description: str
) -> None:
    """Give an object or pose bone an animatable number, unless it has it, perhaps with keys."""
    if name not in holder:
        holder[name] = default
        low, high = limits
        holder.id_properties_ui(name).update(
            default=default, description=description, min=low, max=high, soft_min=low, soft_max=high
        )
        holder.property_overridable_library_set(property_path(name), True)


def property_path(name: str) -> str:
    return f'["{bpy.utils.escape_identifier(name)}"]'
