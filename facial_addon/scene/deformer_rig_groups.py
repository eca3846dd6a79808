"""A marker rig's skin weights, as vertex groups of the head."""

from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.deform.skinning import LEVELS
from .deformer_rig_parts import MARKER, RECORD, SKULL, bones_in_role, marker_bones


def add_groups(head: Any, armature: Any, weights: Floats) -> None:
    active = head.vertex_groups.active_index
    levels = np.rint(LEVELS * weights).astype(np.int32)
    bones = [*bones_in_role(armature, SKULL)[:1], *marker_bones(armature)]
    for posed, column in zip(bones, [LEVELS - levels.sum(axis=1), *levels.T], strict=True):
        group = head.vertex_groups.new(name=posed.name)
        members = np.flatnonzero(column)
        members = members[np.argsort(column[members])]
        values, starts = np.unique(column[members], return_index=True)
        listed, ends = members.tolist(), [*starts[1:].tolist(), len(members)]
        for value, start, end in zip(values.tolist(), starts.tolist(), ends, strict=False):
            group.add(listed[start:end], value / LEVELS, "REPLACE")  # there is no bulk access
    head.data[RECORD] = {posed.name: 1 for posed in bones}
    if active >= 0:
        head.vertex_groups.active_index = active


def remove_groups(head: Any, armature: Any) -> None:
    """Remove our vertex groups: by the bones' names, and as built in case bones were deleted."""
    names = set(head.data.get(RECORD, ()))
    if armature and names:
        names |= {each.name for role in (SKULL, MARKER) for each in bones_in_role(armature, role)}
    head.data.pop(RECORD, None)
    groups = head.vertex_groups
    active = groups.active.name if groups.active else ""
    if names.issuperset(groups.keys()):
        groups.clear()
    for group in reversed([group for group in groups if group.name in names]):
        groups.remove(group)
    if active in groups:
        groups.active_index = groups[active].index
