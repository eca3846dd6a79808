"""A summary of all that reading a rig depends on, and of nothing that posing it changes.

It is made from the data itself, since scripts can change that without telling Blender.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from bpy.types import ID, FCurve, Object

from ...core.arrays import Floats
from .channel_search import bones_following_keys, skeleton_of
from .channels import Channel, address_read_by, stored_channels
from .controls import face_channels, unpicked_drivers
from .face_parts import meters_per_unit
from .key_feed import is_temporary
from .overlay_keys import hub_read_by, rig_keys
from .placement import placements
from .posing import DEFORMING

_NOISE = 2e-6  # of single-precision world matrices, relative to their size
_TRANSFORMS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")
# What only the interface uses, and what Blender computes from the pose.
_PASSING = (
    *("rna_type", "select", "hide", "show_expanded", "active", "error_", "execution_time"),
    *("color", "custom_shape", "use_custom_shape", "motion_path", "lock_location", "lock_rot"),
    *("lock_scale", "collections", "children", "child", "display_type", "show_wire"),
    *("is_active", "is_override", "is_valid"),
)
_POSED = (*_TRANSFORMS, "matrix", "head", "tail", "length", "bone", "parent", "rotation_mode")


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Plain values only: it outlives undo, which frees Blender's data."""

    facts: list[Any]
    matrices: Floats  # (N, 4, 4) into rig space
    noise: float  # meters

    def matches(self, other: "Fingerprint") -> bool:
        if self.facts != other.facts or self.matrices.shape != other.matrices.shape:
            return False
        change, size = np.abs(self.matrices - other.matrices), np.abs(self.matrices[:, :3, :3])
        same_axes = change[:, :3, :3] <= _NOISE * size.max(axis=(1, 2), keepdims=True)
        return bool(same_axes.all() and change[:, :3, 3].max() <= max(self.noise, other.noise))


def fingerprint(parts: Sequence[Object]) -> Fingerprint:
    """Summarize the face, which is the first of the parts. World matrices must be up to date."""
    face = parts[0]
    channels = face_channels(face)
    sampled = bool(channels or bones_following_keys(parts))
    facts: list[Any] = [meters_per_unit(face), stored_channels(face) is None]
    facts += [address.label for address in unpicked_drivers(face)]
    for each in channels:
        address = each.address
        facts.append((address.owner.name, address[1:], address.problem(), each.name))
        facts.append(tuple(round(end, 7) for end in (each.minimum, each.maximum, each.rest)))
    for part in parts:
        facts += [part.name, part.mode == "EDIT", part.show_only_shape_key]
        facts += _mesh(part, sampled)
    placed = list(parts)
    if sampled:
        machinery = _Machinery(parts, channels)
        facts += machinery.facts
        placed = [face, *(each for each in machinery.placed if not machinery.is_moved(each))]
    reach = max(each.matrix_world.translation.length for each in placed)
    noise = _NOISE * max(reach * meters_per_unit(face), 1.0)
    return Fingerprint(facts, np.array(placements(face, placed)), noise)


def _mesh(part: Object, weighted: bool) -> Iterator[Any]:
    mesh = part.data
    yield _checksum(mesh.vertices, "co", np.float32, 3)
    yield _checksum(mesh.polygons, "loop_start", np.int32)
    if corners := mesh.attributes.get(".corner_vert"):
        yield _checksum(corners.data, "value", np.int32)
    if layer := mesh.uv_layers.active:
        yield _checksum(layer.uv, "vector", np.float32, 2)
    if key := mesh.shape_keys:
        yield key.use_relative, [_driver(curve) for curve in _drivers(key)]
        yield from _shapes(rig_keys(part), len(mesh.vertices))
        weighted = weighted or any(block.vertex_group for block in rig_keys(part))
    if weighted and len(part.vertex_groups):  # Blender has no bulk access to these
        yield part.vertex_groups.keys()
        rows = [(v.index, g.group, g.weight) for v in mesh.vertices for g in v.groups]
        yield hash(tuple(rows))


def _shapes(blocks: Any, vertices: int) -> Iterator[Any]:
    """Hundreds of megabytes: two dot products take a fraction of the time of a CRC."""
    words = np.zeros((3 * vertices + 1) // 2, np.uint64)
    numbers = words.view(np.float32)[: 3 * vertices]
    random = np.random.default_rng(0)
    odd = random.integers(0, 2**64, len(words), np.uint64) | np.uint64(1)
    mixed = random.random(len(numbers), np.float32)  # the integers' sum can lose a pair of signs
    for block in blocks:
        block.points.foreach_get("co", numbers)
        yield (
            *(block.name, block.mute, block.slider_min, block.slider_max, block.vertex_group),
            *(block.relative_key.name, int(words @ odd), (numbers @ mixed).tobytes()),
        )


def _checksum(items: Any, attribute: str, dtype: type, width: int = 1) -> tuple[int, int]:
    values: Any = np.empty(len(items) * width, dtype)
    items.foreach_get(attribute, values)
    return len(items), zlib.crc32(values)


def _drivers(owner: Any) -> Sequence[FCurve]:
    animation = getattr(owner, "animation_data", None)
    drivers = animation.drivers if animation else ()
    return [each for each in drivers if not (is_temporary(each) or hub_read_by(each))]


def _driver(curve: FCurve) -> tuple[Any, ...]:
    driver = curve.driver
    return (
        *(curve.data_path, curve.array_index, curve.mute, curve.extrapolation),
        *(driver.type, driver.expression, driver.use_self, driver.is_valid),
        [(v.name, v.type, [_target(each) for each in v.targets]) for v in driver.variables],
        [_settings(point) for point in curve.keyframe_points],
        [_settings(modifier) for modifier in curve.modifiers],
    )


def _target(target: Any) -> tuple[Any, ...]:
    return (
        *(target.id and target.id.name_full, target.id_type, target.data_path, target.bone_target),
        *(target.transform_type, target.transform_space, target.rotation_mode),
    )


@cache
def _fields(kind: Any, without: tuple[str, ...]) -> list[str]:
    names = (each.identifier for each in kind.bl_rna.properties if not each.is_runtime)
    return [name for name in names if not name.startswith((*_PASSING, *without))]


def _settings(holder: Any, without: tuple[str, ...] = (), depth: int = 2) -> list[Any]:
    kind: Any = type(holder)
    return [_plain(getattr(holder, name), depth) for name in _fields(kind, without)]


def _plain(value: Any, depth: int = 0) -> Any:
    if value is None or isinstance(value, (str, int, float, set)):
        return value
    if isinstance(value, ID):
        return value.name_full
    if hasattr(value, "bl_rna") and not hasattr(value, "__len__"):
        name = getattr(value, "name", None)
        return name or (_settings(value, (), depth - 1) if depth else None)
    return [_plain(each, depth) for each in value] if hasattr(value, "__len__") else None


class _Machinery:
    """The bones, constraints, modifiers and drivers between the controls and a sampled mesh."""

    def __init__(self, parts: Sequence[Object], channels: Sequence[Channel]) -> None:
        self.facts: list[Any] = []
        self.placed: list[Object] = []  # the objects whose place beside the face matters
        self._parts, self._addresses = parts, {channel.address for channel in channels}
        self._seen: set[Any] = set()
        for each in (*parts, *map(skeleton_of, parts)):
            self._visit(each, placed=True)
        for channel in channels:
            self._visit(channel.address.owner)

    def is_moved(self, child: Object) -> bool:
        """Whether posing moves the object, other than by a bone that carries it."""
        face: Object | None = self._parts[0]
        shared = []
        while face:
            shared.append(face)
            face = face.parent
        each: Object | None = child
        while each and each not in shared:
            if len(each.constraints) or self._set_fields(each):
                return True
            each = each.parent
        return False

    def _set_fields(self, holder: Object) -> bool:
        driven = any(curve.data_path in _TRANSFORMS for curve in _drivers(holder))
        return driven or any(a.owner == holder and a.code and not a.bone for a in self._addresses)

    def _visit(self, owner: Any, placed: bool = False) -> None:
        if placed and isinstance(owner, Object) and owner not in self.placed:
            self.placed.append(owner)
        if owner is None or owner in self._seen:
            return
        self._seen.add(owner)
        self.facts.append(owner.name_full)
        for curve in _drivers(owner):
            self.facts.append(_driver(curve))
            self._inputs(curve)
        if isinstance(owner, Object):
            self._object(owner)

    def _object(self, owner: Any) -> None:
        driven = {curve.data_path for curve in _drivers(owner)}
        self.facts += [_plain(owner.parent), owner.parent_type, owner.parent_bone]
        self.facts.append(owner.mode == "EDIT")
        if self.is_moved(owner):
            self._own_transform(owner, driven)
        for modifier in owner.modifiers:
            self.facts.append((modifier.type, modifier.show_viewport))
            if modifier.type in DEFORMING:
                self._stage(modifier, driven, placed=True)
        for constraint in owner.constraints:
            self._stage(constraint, driven)
        if owner.type == "ARMATURE":
            self._skeleton(owner, driven)
        elif owner.type == "LATTICE":
            self.facts.append(_checksum(owner.data.points, "co_deform", np.float32, 3))
        elif owner.type == "CURVE":
            for spline in owner.data.splines:
                self.facts += map(_settings, (*spline.points, *spline.bezier_points))
        elif owner.type == "MESH" and owner not in self._parts:
            self.facts += _mesh(owner, weighted=True)
        self._visit(owner.data)
        self._visit(getattr(owner.data, "shape_keys", None))

    def _own_transform(self, owner: Object, driven: set[str]) -> None:
        own = [a for a in self._addresses if a.owner == owner and a.code and not a.bone]
        posed = {(a.path, i) for a in own for i in (range(4) if a.in_quaternion else [a.axis])}
        self.facts.append(_plain(owner.matrix_parent_inverse))
        for field in (each for each in _TRANSFORMS if each not in driven):
            values = enumerate(getattr(owner, field))
            self.facts.append([value for index, value in values if (field, index) not in posed])

    def _skeleton(self, skeleton: Object, driven: set[str]) -> None:
        self.facts.append(skeleton.data.pose_position)
        self.facts.append(_checksum(skeleton.data.bones, "matrix_local", np.float32, 16))
        bent = {curve.data_path for curve in _drivers(skeleton.data)}
        for bone in skeleton.pose.bones:
            self.facts.append(bone.rotation_mode)
            self.facts.append(_settings(bone.bone, ("matrix", *_driven(bone.bone, bent)), 0))
            self.facts.append(_settings(bone, (*_POSED, "constraints", *_driven(bone, driven)), 0))
            for constraint in bone.constraints:
                self._stage(constraint, driven)

    def _stage(self, stage: Any, driven: set[str], placed: bool = False) -> None:
        """Note a modifier or a constraint, and what it points at."""
        self.facts.append(_settings(stage, _driven(stage, driven)))
        for holder in (stage, *getattr(stage, "targets", ())):
            for field in ("object", "target", "pole_target", "origin", "object_from", "object_to"):
                if isinstance(other := getattr(holder, field, None), Object):
                    self._visit(other, placed)

    def _inputs(self, curve: FCurve) -> None:
        """Note the properties that a driver reads and that sampling leaves as they are."""
        for variable in curve.driver.variables:
            address = address_read_by(variable)
            for target in variable.targets:
                if isinstance(target.id, Object):
                    self._visit(target.id)
            if address is None or address in self._addresses:
                continue
            if address.code:  # sampling puts bones at rest, but not objects
                if not (address.bone or address.owner in self.placed or address.problem()):
                    self.facts.append(address.get())
            elif all(each.data_path != address.path for each in _drivers(address.owner)):
                self.facts.append(_plain(address.holder.get(address.custom)))


def _driven(holder: Any, paths: set[str]) -> tuple[str, ...]:
    """Return the holder's fields that follow a driver, and so change with the pose."""
    if not paths:
        return ()
    prefix = holder.path_from_id() + "."
    return tuple(sorted(path[len(prefix) :] for path in paths if path.startswith(prefix)))
