"""Key handles: bones whose motion is added to every marker's bone, with no Python in playback.

Drivers copy the handles' locations into a hidden mesh. Its nodes turn them into an offset for each
marker, and a constraint adds that to the marker's keys.
"""

from typing import Any

import numpy as np
from bpy.types import Object

from ...core.deform.key_handles import KeyHandles
from .deformer_nodes_pieces import LongGraph
from .deformer_nodes_tables import (
    Column,
    Table,
    discard_objects,
    discard_tree,
    follow,
    point_object,
    row_index,
    sum_of_products,
)
from .deformer_rig_parts import HANDLE, MARKER, RECORD, bones_in_role, marker_bones, rig_record
from .marker_bones import BonePlan, set_bones
from .node_building import Graph

_SOURCE = "handle_offsets"
_SIZE = 2.2  # times a marker's
_TRAVEL = 1.0  # the farthest that a handle acts, in sizes of the face


def install_handles(armature: Any, head: Object, handles: KeyHandles) -> None:
    """Add the handles, or fit those that there are to another model and keep their keys."""
    disconnect_handles(armature)
    markers, unit = marker_bones(armature), rig_record(armature)["unit"]
    heads = np.array([markers[at].bone.head_local for at in handles.markers])
    labels = [f"Handle {name}" for name in handles.names]
    set_bones(armature, head, {HANDLE: BonePlan(labels, heads, _SIZE * markers[0].bone.length)})
    markers = marker_bones(armature)
    travel = (
        _TRAVEL * unit * float(np.ptp([each.bone.head_local for each in markers], axis=0).max())
    )
    # It stays at the world's origin, so that where a vertex is is the offset itself.
    source = point_object(f"{head.name} Handle Offsets", np.zeros((len(markers), 3)))
    rig_record(armature)[_SOURCE] = source  # a constraint alone would not get it saved
    for number, posed in enumerate(bones_in_role(armature, HANDLE)):
        held = markers[handles.markers[number]]
        posed.custom_shape = posed.custom_shape or held.custom_shape
        posed.custom_shape_transform = held  # drawn on the skin, wherever the take has it
        posed.lock_rotation = posed.lock_scale = (True,) * 3
        posed.lock_rotation_w = True
        for axis in range(3):
            path = f"{posed.path_from_id('location')}[{axis}]"
            follow(source, number, axis, armature, path, travel, unit)
    graph = LongGraph(f"{head.name} Key Handles")
    offsets = _marker_offsets(graph, handles)
    graph.move(None, offsets / unit - graph.local, local=True)
    graph.finish()
    source.modifiers.new("Key Handles", "NODES").node_group = graph.tree
    for number, posed in enumerate(markers):
        group = source.vertex_groups.new(name=str(number))
        group.add([number], 1.0, "REPLACE")
        constraint = posed.constraints.new("COPY_LOCATION")
        constraint.name, constraint.target, constraint.subtarget = "Key Handles", source, group.name
        constraint.use_offset, constraint.owner_space = True, "LOCAL"
        posed.constraints.move(len(posed.constraints) - 1, 0)


def disconnect_handles(armature: Any) -> None:
    """Take away all that the handles act through, and leave their bones."""
    sources = {rig_record(armature).get(_SOURCE)} - {None}
    rig_record(armature).pop(_SOURCE, None)
    for posed in bones_in_role(armature, MARKER):
        for constraint in [each for each in posed.constraints if each.type == "COPY_LOCATION"]:
            if constraint.target and RECORD in constraint.target:
                sources.add(constraint.target)
                posed.constraints.remove(constraint)
    for source in sources:
        trees = [each.node_group for each in source.modifiers]
        driver = source.data.shape_keys.animation_data.drivers[0].driver
        if driver.variables[0].targets[0].id in (armature, None):  # a copy has the original's
            discard_objects([source])
            for tree in trees:
                discard_tree(tree)


def _marker_offsets(graph: Graph, handles: KeyHandles) -> Any:
    """Return `KeyHandles.marker_offsets` as a field over the markers."""
    moved = Column(graph.source, graph.local)
    count, scans = handles.coefficients.shape[:2]
    pairs = Table(graph, sizes=[scans] * count)
    own, apart = [], []
    for near, emphasis in zip(handles.near.T, handles.emphasis.T, strict=True):
        offset = moved.at(pairs.field(np.repeat(near, scans)))
        gap = offset - pairs.field(handles.poses[:, near].swapaxes(0, 1).reshape(-1, 3))
        weight = pairs.field(np.repeat(emphasis, scans))
        own.append((offset.dot(offset), weight))
        apart.append((gap.dot(gap), weight))
    squares = (handles.poses**2).sum(axis=2)[:, handles.near]
    sizes = pairs.field(np.sqrt(np.einsum("smk,mk->ms", squares, handles.emphasis)).ravel())
    length = graph.math("SQRT", sum_of_products(own))
    # Exactly zero at rest, which rounding would spoil.
    kernel = (length + sizes - graph.math("SQRT", sum_of_products(apart))) * length.above(0.0)
    curved = pairs.mean(pairs.field(scans * handles.coefficients.reshape(-1, 3)) * kernel)

    markers = Table(graph, count)
    terms = [
        (markers.field(handles.linear[:, slot, axis]), part)
        for slot, near in enumerate(handles.near.T)
        for axis, part in enumerate(moved.at(markers.field(near)).split())
    ]
    return markers.compute(sum_of_products(terms, curved.at(row_index(graph)))).at(row_index(graph))
