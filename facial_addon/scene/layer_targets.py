"""The properties behind a face's controls, and how Blender combines offsets with the take there.

The layers' sum is added to the property's default, and the take is combined with that: added for
most properties, multiplied for scales, and turned for quaternions.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Object, ShapeKey

from ...core.arrays import Floats
from .channels import Channel
from .controls import face_channels
from .face_parts import face_parts, free_keys, key_of, value_path

_IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Target:
    """A slider, with one control and K = 1 curve. Arrays are (F, K), or (F, N) for N controls."""

    owner: Any
    path: str
    indices: tuple[int, ...]
    names: tuple[str, ...]
    block: Any = None
    channels: tuple[Channel, ...] = ()

    is_linear = True  # whether an offset means the same whatever the take does

    @property
    def properties(self) -> list[tuple[str, int]]:
        return [(self.path, index) for index in self.indices]

    def limits(self) -> Floats:
        """Return the controls' lowest and highest values (2, N)."""
        return np.array([[self.block.slider_min], [self.block.slider_max]])

    def default(self) -> Floats:
        return np.array([ShapeKey.bl_rna.properties["value"].default])  # type: ignore[attr-defined]

    def present(self, owner: Any = None) -> Floats:
        """Return the property's values (K,) now, on the owner or on its evaluated copy."""
        value = np.array((owner or self.owner).path_resolve(self.path), float, ndmin=1)
        return value[list(self.indices)]

    def assign(self, values: Floats) -> None:
        self.block.value = values[0]

    def combined(self, take: Floats, offsets: Floats) -> Floats:
        """Return the property's values with these offsets."""
        return take + offsets

    def controls(self, take: Floats, offsets: Floats) -> Floats:
        """Return the controls, before any limit, that these offsets make of the take."""
        return self.combined(take, offsets)

    def offsets(self, take: Floats, present: Floats, controls: Floats) -> Floats:
        """Return what the `present` offsets must become to give these controls."""
        return controls - take


class ChannelTarget(Target):
    """A location, an Euler angle or a custom property."""

    def limits(self) -> Floats:
        return np.array([channel.control_limits for channel in self.channels]).T

    def default(self) -> Floats:
        address = self.channels[0].address
        if address.code:
            return np.zeros(1)
        return np.array([address.holder.id_properties_ui(address.custom).as_dict()["default"]])

    def assign(self, values: Floats) -> None:
        self.channels[0].address.set(values[0])

    def controls(self, take: Floats, offsets: Floats) -> Floats:
        return np.asarray(self.channels[0].to_control(self.combined(take, offsets)))

    def offsets(self, take: Floats, present: Floats, controls: Floats) -> Floats:
        return np.asarray(self.channels[0].to_blender(controls) - take)


class ScaleTarget(ChannelTarget):
    is_linear = False

    def default(self) -> Floats:
        return np.ones(1)

    def combined(self, take: Floats, offsets: Floats) -> Floats:
        return take * (1 + offsets)

    def offsets(self, take: Floats, present: Floats, controls: Floats) -> Floats:
        wanted = self.channels[0].to_blender(controls)
        return np.divide(wanted, take, out=np.ones_like(take), where=np.abs(take) > _TINY) - 1


class TurnTarget(ChannelTarget):
    """A quaternion, with a control for each XYZ Euler angle that is one."""

    is_linear = False

    def default(self) -> Floats:
        return _IDENTITY

    def assign(self, values: Floats) -> None:
        self.channels[0].address.holder.rotation_quaternion = values

    def combined(self, take: Floats, offsets: Floats) -> Floats:
        turns = _product(_IDENTITY + offsets, take)
        return np.asarray(turns / np.maximum(np.linalg.norm(turns, axis=1, keepdims=True), _TINY))

    def controls(self, take: Floats, offsets: Floats) -> Floats:
        angles = _angles(self.combined(take, offsets))
        return np.column_stack([c.to_control(angles[:, c.address.axis]) for c in self.channels])

    def offsets(self, take: Floats, present: Floats, controls: Floats) -> Floats:
        angles = _angles(self.combined(take, present))
        for channel, values in zip(self.channels, controls.T, strict=True):
            angles[:, channel.address.axis] = channel.to_blender(values)
        turn = _product(_quaternions(angles), take * (1, -1, -1, -1))
        # Blender normalizes the sum, so the first component can stay at 1.
        return np.asarray(
            turn / np.where(np.abs(turn[:, :1]) > _TINY, turn[:, :1], _TINY) - _IDENTITY
        )


def face_targets(face: Object) -> list[Target]:
    """Return all that layers can change. A control's first target is the one to read it from."""
    groups: dict[Any, list[Channel]] = {}
    for channel in (each for each in face_channels(face) if not each.address.problem()):
        address = channel.address
        indices = (0, 1, 2, 3) if address.in_quaternion else (address.axis,)
        groups.setdefault((address.owner, address.path, indices), []).append(channel)
    targets: list[Target] = []
    for (owner, path, indices), channels in groups.items():
        is_scale = channels[0].address.code.startswith("s")
        kind = TurnTarget if len(indices) > 1 else ScaleTarget if is_scale else ChannelTarget
        names = tuple(channel.name for channel in channels)
        targets.append(kind(owner, path, indices, names, channels=tuple(channels)))
    for part in face_parts(face):
        for block in free_keys(part):
            targets.append(Target(key_of(part), value_path(block.name), (0,), (block.name,), block))
    return targets


def face_owners(face: Object) -> list[Any]:
    """Return the data whose animation moves the face's controls, the face's own first."""
    keys = [key_of(part) for part in face_parts(face) if free_keys(part)]
    return list(dict.fromkeys([*keys, *(each.address.owner for each in face_channels(face))]))


def first_targets(targets: Iterable[Target]) -> dict[str, Target]:
    found: dict[str, Target] = {}
    for target in targets:
        for name in target.names:
            found.setdefault(name, target)
    return found


# By hand, and not SciPy's, because panels import this and must not load it.
def _product(left: Floats, right: Floats) -> Floats:
    (a, u), (b, v) = ((each[:, :1], each[:, 1:]) for each in (left, right))
    return np.hstack([a * b - (u * v).sum(axis=1, keepdims=True), a * v + b * u + np.cross(u, v)])


def _angles(quaternions: Floats) -> Floats:
    w, x, y, z = quaternions.T
    return np.column_stack(
        [
            np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
            np.arcsin(np.clip(2 * (w * y - z * x), -1, 1)),
            np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
        ]
    )


def _quaternions(angles: Floats) -> Floats:
    x, y, z = (
        np.column_stack([np.cos(half), np.outer(np.sin(half), axis)])
        for half, axis in zip(angles.T / 2, np.eye(3), strict=True)
    )
    return _product(z, _product(y, x))
