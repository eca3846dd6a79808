"""A control that is not a shape key: a transform channel or a custom property."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import bpy
from bpy.types import DriverVariable, Object, PoseBone
from mathutils import Euler

from ...core.errors import FacewrightError
from .record import record_section, stored_record

VERSION = 1
TRANSFORMS = {"l": "location", "r": "rotation_euler", "s": "scale"}
_PATH = re.compile(
    r"(?P<holder>.*?)(?:\.?(?P<field>location|rotation_euler|scale)(?:\[(?P<index>[012])\]|"
    r'\.(?P<axis>[xyz]))|\["(?P<custom>(?:[^"\\]|\\.)*)"\])'
)


class Address(NamedTuple):
    """Where a channel is. `code` is one of lx to sz, or empty for the property `custom`."""

    owner: Any  # the ID that is animated
    bone: str = ""
    code: str = ""
    custom: str = ""

    @property
    def holder(self) -> Any:
        return self.owner.pose.bones[self.bone] if self.bone else self.owner

    @property
    def label(self) -> str:
        return f"{self.bone or self.owner.name}:{self.code or self.custom}"

    @property
    def axis(self) -> int:
        return "xyz".index(self.code[1]) if self.code else 0

    @property
    def is_angle(self) -> bool:
        return self.code.startswith("r")

    @property
    def in_quaternion(self) -> bool:
        """Whether it is an XYZ Euler angle of a rotation that Blender keeps as a quaternion."""
        return self.is_angle and self.holder.rotation_mode == "QUATERNION"

    @property
    def path(self) -> str:
        """The data path of its F-curves and drivers."""
        prefix = self.holder.path_from_id() if self.bone else ""
        if not self.code:
            return f'{prefix}["{bpy.utils.escape_identifier(self.custom)}"]'
        field = "rotation_quaternion" if self.in_quaternion else TRANSFORMS[self.code[0]]
        return f"{prefix}.{field}" if prefix else field

    def problem(self) -> str:
        """Return why it cannot be a control, or an empty string."""
        if self.bone and self.bone not in getattr(self.owner.pose, "bones", ()):
            return f"'{self.owner.name}' has no such bone"
        if not self.code and not isinstance(self.holder.get(self.custom), float):
            return "it is not a property of type Float"
        if self.is_angle and self.holder.rotation_mode == "AXIS_ANGLE":
            return "its rotation mode is Axis Angle, not Quaternion or Euler"
        animation = self.owner.animation_data
        for curve in animation.drivers if animation else ():
            same = curve.data_path == self.path and not curve.mute
            if same and (self.in_quaternion or curve.array_index == self.axis):
                return "it has a driver"
        return ""

    def get(self) -> float:
        if not self.code:
            return float(self.holder[self.custom])
        if self.in_quaternion:
            return float(self.holder.rotation_quaternion.to_euler()[self.axis])
        return float(getattr(self.holder, TRANSFORMS[self.code[0]])[self.axis])

    def set(self, value: float) -> None:
        if not self.code:
            self.holder[self.custom] = float(value)
            self.owner.update_tag()
        elif self.in_quaternion:
            angles = Euler(self.holder.rotation_quaternion.to_euler())
            angles[self.axis] = value
            self.holder.rotation_quaternion = angles.to_quaternion()
        else:
            getattr(self.holder, TRANSFORMS[self.code[0]])[self.axis] = value


@dataclass(frozen=True)
class Channel:
    """An address with its limits and rest in Blender's units, and its name as a control.

    The control is 0 at rest and 1 at the farther limit, so it is sized like a shape key's slider.
    """

    address: Address
    name: str
    minimum: float
    maximum: float
    rest: float

    @property
    def span(self) -> float:
        above, below = self.maximum - self.rest, self.minimum - self.rest
        return above if above >= -below * (1 - 1e-6) else below

    def to_blender(self, control: Any) -> Any:
        return self.rest + self.span * control

    def to_control(self, value: Any) -> Any:
        return (value - self.rest) / self.span

    @property
    def control_limits(self) -> tuple[float, float]:
        low, high = sorted(round(self.to_control(end), 6) for end in (self.minimum, self.maximum))
        return low + 0.0, high


def address_read_by(variable: DriverVariable) -> Address | None:
    """Return the channel that a driver's variable reads, if it reads one."""
    target: Any = variable.targets[0]
    if target.id is None:
        return None
    if variable.type == "TRANSFORMS":
        kind, _, axis = target.transform_type.lower().partition("_")
        bone = target.bone_target if target.id.type == "ARMATURE" else ""
        return Address(target.id, bone, kind[0] + axis) if axis in ("x", "y", "z") else None
    found = _PATH.fullmatch(target.data_path) if variable.type == "SINGLE_PROP" else None
    if found is None:
        return None
    try:
        holder = target.id.path_resolve(found["holder"]) if found["holder"] else target.id
    except ValueError:
        return None
    if not isinstance(holder, (PoseBone, Object) if found["field"] else (PoseBone, bpy.types.ID)):
        return None
    owner, bone = (holder.id_data, holder.name) if isinstance(holder, PoseBone) else (holder, "")
    if found["field"]:
        axis = found["axis"] or "xyz"[int(found["index"])]
        return Address(owner, bone, found["field"][0] + axis)
    return Address(owner, bone, custom=bpy.utils.unescape_identifier(found["custom"]))


def store_channels(face: Object, channels: Sequence[Channel] | None) -> None:
    """Keep the channels with the face. None goes back to choosing them automatically."""
    if channels is None:
        stored_record(face).pop("controls", None)
        return
    rows = ({**vars(each), "address": each.address._asdict()} for each in channels)
    stored = {str(number): row for number, row in enumerate(rows)}
    stored_record(face)["controls"] = {"version": VERSION, "channels": stored}


def stored_channels(face: Object) -> list[Channel] | None:
    """Return the channels that were picked, without those of deleted objects, or None."""
    record = record_section(face, "controls", VERSION)
    if record is None:
        return None
    rows = [record["channels"][key].to_dict() for key in sorted(record["channels"], key=int)]
    return [
        Channel(**row | {"address": Address(**row["address"])})
        for row in rows
        if row["address"].get("owner")
    ]


def check_address(address: Address) -> None:
    if problem := address.problem():
        raise FacewrightError(
            f"'{address.label}' cannot be a control: {problem}. Change that, or leave it out of "
            "the face's controls."
        )
