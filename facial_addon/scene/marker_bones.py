"""The armature of a marker rig: a skull bone, and under it a bone for each marker.

Every bone has the armature's own axes, so a marker's `location` is its offset on the skull.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from .deformer_rig_parts import HANDLE, MARKER, RECORD, SKULL, bones_in_role
from .names import clipped, suffixed
from .object_mode import editing

_NAME_BYTES = 56  # Blender keeps 63, and a number may be added
_COLLECTIONS = {SKULL: "Skull", MARKER: "Markers", HANDLE: "Key Handles"}
_PALETTES = {SKULL: "THEME04", MARKER: "THEME03", HANDLE: "THEME09"}


class BonePlan(NamedTuple):
    """The bones of one role, in the armature's space."""

    labels: Sequence[str]  # the user's text, which may be long or repeated
    heads: Floats  # (N, 3)
    length: float


def set_bones(armature: Any, head: Object, plans: dict[str, BonePlan]) -> None:
    """Make the bones of these roles match their plans.

    A bone whose label stays keeps its name, and so its keys, properties and constraints.
    """
    taken = {*head.vertex_groups.keys(), *armature.data.bones.keys(), *_other_bones(head)}
    wanted: dict[str, tuple[str, int]] = {}
    spare: list[str] = []
    for role, plan in plans.items():
        present = [each.bone for each in bones_in_role(armature, role)]
        labels = _numbered([each[RECORD]["label"] for each in present])
        names = {label: each.name for label, each in zip(labels, present, strict=True)}
        for index, label in enumerate(_numbered([_storable(each) for each in plan.labels])):
            wanted[names.pop(label, None) or _free_name(label[0], taken)] = role, index
        spare += names.values()

    bones = armature.data.bones
    if spare or not all(
        name in bones and _in_place(bones[name], plans[role].heads[index], plans[role].length)
        for name, (role, index) in wanted.items()
    ):
        skulls = [name for name, (role, _) in wanted.items() if role == SKULL]
        skull = skulls[0] if skulls else bones_in_role(armature, SKULL)[0].name
        with editing_bones(armature.data) as edited:
            for name in spare:
                edited.remove(edited[name])
            for name, (role, index) in wanted.items():
                bone = edited.get(name) or edited.new(name)
                bone.use_connect, bone.head = False, plans[role].heads[index]
                bone.tail, bone.roll = plans[role].heads[index] + (0, plans[role].length, 0), 0.0
                bone.use_deform = role != HANDLE
                bone.parent = None if role == SKULL else edited[skull]
    for name, (role, index) in wanted.items():
        bone = armature.data.bones[name]
        if RECORD not in bone:
            groups = armature.data.collections
            (groups.get(_COLLECTIONS[role]) or groups.new(_COLLECTIONS[role])).assign(bone)
            bone.color.palette = _PALETTES[role]
        bone[RECORD] = {"role": role, "index": index, "label": _storable(plans[role].labels[index])}


def ball_shape(name: str) -> Object:
    """Return a wire ball of radius 1 to draw bones with. It is in no scene."""
    sides = 12
    angles = np.arange(sides) * 2 * np.pi / sides
    ring = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(sides)])
    points = np.concatenate([np.roll(ring, turn, axis=1) for turn in range(3)])
    edges = [(at, at - at % sides + (at + 1) % sides) for at in range(len(points))]
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(points.tolist(), edges, [])
    shape = bpy.data.objects.new(name, mesh)
    shape[RECORD] = True
    shape.hide_viewport = shape.hide_render = True
    return shape


def _in_place(bone: Any, head: Floats, length: float) -> bool:
    rest = np.eye(4)
    rest[:3, 3] = head
    return bool(np.abs(np.array(bone.matrix_local) - rest).max() < 1e-5 * min(length, 1.0))


def _storable(label: str) -> str:
    return "".join(each if each.isprintable() else " " for each in label)


def _numbered(labels: Sequence[str]) -> list[tuple[str, int]]:
    seen: Counter[str] = Counter()
    numbered = []
    for label in labels:
        numbered.append((label, seen[label]))
        seen[label] += 1
    return numbered


def _free_name(label: str, taken: set[str]) -> str:
    name = suffixed(clipped(label, _NAME_BYTES).strip() or "Marker", taken)
    taken.add(name)
    return name


def _other_bones(head: Object) -> Iterator[str]:
    """Yield the body's bones, which would move any vertex group that had their name."""
    modifiers: list[Any] = [each for each in head.modifiers if each.type == "ARMATURE"]
    for skeleton in (head.parent, *(each.object for each in modifiers)):
        if skeleton and skeleton.type == "ARMATURE":
            yield from skeleton.data.bones.keys()


@contextmanager
def editing_bones(data: Any) -> Iterator[Any]:
    """Yield an armature's edit bones."""
    mirrored, data.use_mirror_x = data.use_mirror_x, False
    try:
        with editing(data):
            yield data.edit_bones
    finally:
        data.use_mirror_x = mirrored
