"""All of a deformer that its skin weights cannot hold, as nodes that run before the skinning.

With the skinning, the result is `Deformer.deform`. The nodes see the bones through the probe, a
hidden mesh that the armature deforms. Its vertices are the markers, the skull's origin and axes,
and then one for each number that is driven from a property.
"""

from typing import Any

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats, Ints
from ...core.deform.model import Deformer
from ...core.deform.skinning import pull_weights
from .deformer_nodes_pieces import LongGraph
from .deformer_nodes_space import pose_inputs, pose_weights
from .deformer_nodes_tables import (
    Column,
    Table,
    follow,
    geometry_of,
    point_object,
    product,
    row_index,
    sum_of_products,
)
from .deformer_rig_parts import (
    CORRECTION,
    PULL,
    REACH,
    SKULL,
    USE_SIGNALS,
    bones_in_role,
    marker_bones,
    property_path,
    rig_record,
    signal_properties,
)
from .node_building import Graph, Value

_ALIKE = 2e-7  # meters: a part whose corrections differ by less is computed once
_AT_REST = 1e-8  # meters, on average over the markers


def correction_graph(
    head: Object, armature: Any, deformer: Deformer, skin: Floats, to_local: Floats
) -> Graph:
    """Write the node group. `to_local` (3, 3) takes the model's offsets to the mesh's own space."""
    graph = LongGraph(f"{head.name} Pose Space")
    probe = _Probe(graph, head, armature)
    inputs = pose_inputs(graph, deformer, probe.offsets, probe.signals)
    weights = pose_weights(graph, deformer.space, inputs, probe.reach)
    if deformer.signal_space:
        informed = pose_weights(graph, deformer.signal_space, inputs, probe.reach)
        weights = _either(probe.use_signals.above(0.5), informed, weights)

    index, vertices = row_index(graph), Table(graph, len(skin))
    triples = _weight_triples(graph, deformer, weights, probe.strength)
    terms = [_base(graph, vertices, deformer.base_weights - skin, probe.offsets)]
    terms += _corrections(graph, vertices, deformer, triples)
    if len(deformer.parts.regions):
        terms.append(_turns(graph, vertices, deformer, weights, probe.strength))
    offsets = vertices.compute(sum(terms[1:], terms[0]))
    pulled = vertices.compute(offsets.at(index) + _pull(graph, deformer, skin, probe, offsets))
    # While only the sliders play, the markers rest, and all of the above is skipped.
    offset = _either(probe.any_motion, _either(probe.any_pull, pulled, offsets)).at(index)
    if np.array_equal(to_local, np.diag(to_local.diagonal())):
        offset = offset * to_local.diagonal()
    else:
        offset = graph.mix(offset.split(), to_local.T)
    # After an edit that adds or deletes vertices, the tables would belong to other vertices.
    count = graph.node("GeometryNodeAttributeDomainSize", graph.source)[0]
    graph.move(graph.math("COMPARE", count, float(len(skin)), 0.5), offset, local=True)
    graph.finish()
    return graph


class _Probe:
    """What the armature says: the markers' offsets on the skull in meters, and the settings."""

    def __init__(self, graph: Graph, head: Object, armature: Any) -> None:
        bones, signals = marker_bones(armature), signal_properties(armature)
        rest = np.array([each.bone.head_local for each in bones])
        count, unit = len(bones), rig_record(armature)["unit"]
        paths = [each.path_from_id() + property_path(PULL) for each in bones]
        settings = [REACH, CORRECTION, *([USE_SIGNALS] if signals else []), *signals]
        paths += map(property_path, settings)
        # Each holds one number, in a coordinate that is 0 at rest.
        first = count + 4
        places = np.vstack([rest, np.zeros(3), np.eye(3) / unit, np.zeros((len(paths), 3))])
        probe = point_object(f"{head.name} Probe", places)
        probe.parent = armature
        for number, posed in enumerate(bones):
            probe.vertex_groups.new(name=posed.name).add([number], 1.0, "REPLACE")
        skull = probe.vertex_groups.new(name=bones_in_role(armature, SKULL)[0].name)
        skull.add(range(count, first), 1.0, "REPLACE")
        probe.modifiers.new("Armature", "ARMATURE").object = armature
        for number, path in enumerate(paths):
            follow(probe, first + number, 0, armature, path)

        points, index = Column(geometry_of(graph, probe), graph.local), row_index(graph)
        origin = points.at(count)
        x, y, z = ((points.at(count + axis) - origin) * unit for axis in (1, 2, 3))
        markers = Table(graph, count)
        arm, volume = points.at(index) - origin, x.dot(y.cross(z))
        parts = (arm.dot(a.cross(b) / volume) for a, b in ((y, z), (z, x), (x, y)))
        on_skull = graph.node("ShaderNodeCombineXYZ", *parts)[0]
        self.offsets = markers.compute((on_skull - markers.field(rest)) * unit)
        self.pull = points.at(index + float(first)).split()[0]
        total = Table(graph, sizes=[count]).mean(graph.math("ABSOLUTE", self.pull))
        self.any_pull = total.at(0).above(0.0)
        first += count
        self.reach, self.strength, self.use_signals = (
            points.at(first + each).split()[0] for each in range(3)
        )
        moved = Table(graph, sizes=[count]).mean(self.offsets.at(index).length())
        self.any_motion = (moved.at(0) + self.use_signals).above(_AT_REST)
        listed = Table(graph, max(len(signals), 1))
        self.signals = listed.compute(points.at(index + float(first + 3)).split()[0])


def _either(condition: Value, chosen: Column, otherwise: Column | None = None) -> Column:
    """Return one of two results, or zeros. Blender does not compute the other."""
    inputs = condition, otherwise.geometry if otherwise else None, chosen.geometry
    switch = condition.graph.node("GeometryNodeSwitch", *inputs, input_type="GEOMETRY")[0]
    return chosen._replace(geometry=switch)


def _weight_triples(
    graph: Graph, deformer: Deformer, weights: Column, strength: Value
) -> list[Column]:
    """Return the regions' weights for three scans at a time, so that a lookup fetches three."""
    regions, poses = deformer.space.offsets.shape
    scans = np.arange(1, poses + (1 - poses) % 3).reshape(-1, 1, 3)
    places = np.where(scans < poses, np.arange(regions)[:, None] * poses + scans, -1)
    packer, by_region = Table(graph, places.size // 3), Table(graph, regions)
    parts = (weights.at(packer.field(each)) for each in places.reshape(-1, 3).T)
    packed = packer.compute(graph.node("ShaderNodeCombineXYZ", *parts)[0] * strength)
    return [
        by_region.view(packed.at(by_region.field(triple * regions + np.arange(regions))))
        for triple in range(len(scans))
    ]


def _base(graph: Graph, vertices: Table, weights: Floats, offsets: Column) -> Value:
    """Return `weights @ offsets`, computed once for vertices that have the same weights."""
    keys = np.ascontiguousarray(weights).view(f"V{weights[0].nbytes}").ravel()
    _, kept, rows = np.unique(keys, return_index=True, return_inverse=True)
    triples = np.pad(weights[kept], ((0, 0), (0, -weights.shape[1] % 3))).reshape(len(kept), -1, 3)
    # Three markers' offsets are the columns of a matrix, which takes their three weights at once.
    packer, entries = Table(graph, triples.shape[1]), []
    for markers in np.arange(triples[0].size).reshape(-1, 3).T:
        entries += [*offsets.at(packer.field(markers)).split(), None]
    matrices = packer.compute(graph.node("FunctionNodeCombineMatrix", *entries)[0])
    table = Table(graph, len(kept))
    total: Any = None
    for number, triple in enumerate(triples.swapaxes(0, 1)):
        inputs = table.field(triple), matrices.at(number)
        term = graph.node("FunctionNodeTransformDirection", *inputs)[0]
        total = term if total is None else total + term
    return table.compute(total).at(vertices.field(rows))


def _corrections(
    graph: Graph, vertices: Table, deformer: Deformer, triples: list[Column]
) -> list[Value]:
    """Return a term for the vertices that have one region, and one for those that blend more."""
    corrections, masks = deformer.corrections, deformer.region_masks
    stands_for = np.arange(len(masks))
    for members in deformer.parts.members:
        alike = np.abs(corrections[:, members] - corrections[:, members[:1]]).max(axis=(0, 2))
        stands_for[members[alike < _ALIKE]] = members[0]
    live = masks.any(axis=1) & corrections.any(axis=(0, 2)) & (stands_for == np.arange(len(masks)))
    single = (masks[:, 0] == 1) & ~masks[:, 1:].any(axis=1)
    terms = []
    for chosen, slots in ((live & single, 1), (live & ~single, masks.shape[1])):
        if len(kept := np.flatnonzero(chosen)):
            table = Table(graph, len(kept))
            regions = [table.field(each) for each in deformer.vertex_regions[kept, :slots].T]
            wide = masks[kept, :slots, None].repeat(3, axis=2)  # spares Blender a conversion
            shares = [table.field(each) for each in wide.swapaxes(0, 1)] if slots > 1 else []
            total = _blend(table, corrections[:, kept], triples, regions, shares)
            rows = np.where(chosen, chosen.cumsum() - 1, -1)[stands_for]
            terms.append(table.compute(total).at(vertices.field(rows)))
    return terms


def _blend(
    table: Table, vectors: Floats, triples: list[Column], regions: list[Value], shares: list[Value]
) -> Any:
    """Return the sum of the scans' vectors (E, N, 3), each by its weight in the row's regions."""
    total = None
    for number, triple in enumerate(triples):
        looked_up = [triple.at(region) for region in regions]
        mixed = sum_of_products(zip(looked_up, shares, strict=True)) if shares else looked_up[0]
        fields = map(table.field, vectors[3 * number : 3 * number + 3])
        total = sum_of_products(zip(fields, mixed.split(), strict=False), total)
    return total


def _turns(
    graph: Graph, vertices: Table, deformer: Deformer, weights: Column, strength: Value
) -> Value:
    parts, scans = deformer.parts, len(deformer.parts.turns)
    table = Table(graph, sizes=[scans] * len(parts.regions))
    places = parts.regions[:, None] * (scans + 1) + np.arange(scans) + 1
    each_turn = table.field(scans * parts.turns.swapaxes(0, 1).reshape(-1, 3))
    turns = table.mean(each_turn * (weights.at(table.field(places.ravel())) * strength))
    solid = parts.of_vertex >= 0
    members = Table(graph, int(solid.sum()))
    turn = turns.at(members.field(parts.of_vertex[solid]))
    arm = members.field((deformer.neutral.positions - parts.pivots[parts.of_vertex])[solid])
    moves = members.compute(arm.turned(turn, turn.length()) - arm)
    return moves.at(vertices.field(np.where(solid, solid.cumsum() - 1, -1)))


def _pull(graph: Graph, deformer: Deformer, skin: Floats, probe: _Probe, offsets: Column) -> Value:
    """Return what takes the surface the rest of the way to each marker that is pulled."""
    markers, index = deformer.markers, row_index(graph)
    table = Table(graph, len(markers))
    corners: Ints = markers.triangles.T
    reached = sum_of_products(
        (
            (offsets.at(table.field(vertex)), table.field(weight))
            for vertex, weight in zip(corners, markers.weights.T.astype(float), strict=True)
        ),
        product(graph, markers.sample(skin), probe.offsets).at(index),
    )
    misses = table.compute((probe.offsets.at(index) - reached) * probe.pull)
    falloffs, solver = pull_weights(deformer)
    return product(graph, falloffs, product(graph, solver, misses)).at(index)
