"""`core.deform.wrinkles.masks` as Geometry Nodes.

The binding is kept on two meshes that are in no scene, so the head's own mesh is not touched, and
the masks keep working while the cage is being edited.
"""

from dataclasses import asdict
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.deform.wrinkles.cage import Cage
from ...core.deform.wrinkles.masks import strain_rows
from ...core.deform.wrinkles.settings import MaskSettings
from ...core.geometry.sampling import triangle_areas
from ...core.geometry.surface_points import SurfacePoints
from .bulk import float_array
from .node_building import Graph, Value
from .wrinkle_record import ATTRIBUTE

_ROWS = ("mean", "shear_a", "shear_b")


def store_binding(cage: Cage, rest: Floats) -> tuple[Object, Object]:
    """Return the cage as bound, and the head's vertices at rest with their places on it."""
    anchors = _holder(".Wrinkle anchors", cage.rest, cage.triangles.tolist(), cage.anchors)
    areas = triangle_areas(cage.rest, cage.triangles)
    _store(anchors, "corners", cage.triangles, "FACE")
    _store(anchors, "area", np.repeat(areas[:, None] / areas.mean(), 3, axis=1), "FACE")
    for name, rows in zip(_ROWS, strain_rows(cage).swapaxes(0, 1), strict=True):
        _store(anchors, name, rows, "FACE")
    return anchors, _holder(".Wrinkle spread", rest, [], cage.spread)


def load_binding(anchors: Object, spread: Object) -> tuple[Cage, Floats]:
    """Return what `store_binding` was given."""
    on_head, on_cage = (
        SurfacePoints(_load(each, "vertices").astype(int), _load(each, "weights"))
        for each in (anchors, spread)
    )
    triangles = _load(anchors, "corners").astype(int)
    return Cage(on_head, _load(anchors, "position"), triangles, on_cage), _load(spread, "position")


def build_mask_nodes(anchors: Object, spread: Object, settings: MaskSettings) -> Any:
    graph = Graph("Wrinkle Masks")
    gain, threshold, smoothing = (_value(graph, *each) for each in asdict(settings).items())
    cage, points = (_geometry(graph, each) for each in (anchors, spread))
    index = graph.node("GeometryNodeInputIndex")[0]

    def blend(source: Value, field: Value, vertices: Value, weights: Value) -> Value:
        corners = [graph.sample(source, field, each) for each in vertices.split()]
        return graph.mix(corners, weights.split())

    def store(target: Value, name: str, field: Value, domain: str, kind: str) -> Value:
        node = "GeometryNodeStoreNamedAttribute"
        return graph.node(node, target, None, name, field, data_type=kind, domain=domain)[0]

    def vector(*parts: Any) -> Value:
        return graph.node("ShaderNodeCombineXYZ", *parts)[0]

    binding = graph.attribute("vertices"), graph.attribute("weights")
    posed = blend(graph.source, graph.local, *binding)
    cage = graph.node("GeometryNodeSetPosition", cage, None, posed)[0]
    a, b, c = (graph.sample(cage, graph.local, n) for n in graph.attribute("corners").split())
    squares = vector(*(edge.dot(edge) for edge in (b - a, c - b, a - c)))
    mean, *shear = (graph.attribute(name).dot(squares) for name in _ROWS)
    radius = vector(*shear).length()
    least, most = graph.math("SQRT", mean - radius), graph.math("SQRT", mean + radius)
    strains = vector(1.0 - least, most - 1.0, 1.0).at_least(0.0).at_most(1.0)
    cage = store(cage, "weighted", strains * graph.attribute("area"), "FACE", "FLOAT_VECTOR")
    weighted = graph.attribute("weighted")  # read at a vertex, it is the mean of its faces
    inputs = weighted / weighted.split()[2], smoothing
    smooth = graph.node("GeometryNodeBlurAttribute", *inputs, data_type="FLOAT_VECTOR")[0]
    cage = store(cage, "strain", smooth, "POINT", "FLOAT_VECTOR")

    strain = blend(cage, graph.attribute("strain"), *binding)
    masks = ((strain - threshold) * gain).at_least(0.0).at_most(1.0)
    # Once vertices are added or removed, the binding's numbers mean nothing.
    counts = [graph.node("GeometryNodeAttributeDomainSize", g)[0] for g in (graph.source, points)]
    valid = graph.math("COMPARE", *counts, 0.5)
    color = graph.sample(points, masks * vector(valid, valid, 0.0), index)
    graph.geometry = store(graph.source, ATTRIBUTE, color, "POINT", "FLOAT_COLOR")
    graph.finish()
    return graph.tree


def _value(graph: Graph, name: str, number: float) -> Value:
    value = graph.node("ShaderNodeValue", name=name, label=name.title())[0]
    value.socket.default_value = number
    return value


def _geometry(graph: Graph, holder: Object) -> Value:
    outputs = graph.node("GeometryNodeObjectInfo", holder)
    return next(each for each in outputs if each.socket.type == "GEOMETRY")


def _holder(name: str, positions: Floats, faces: Any, points: SurfacePoints) -> Object:
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(positions.tolist(), [], faces)
    holder = bpy.data.objects.new(name, mesh)
    _store(holder, "vertices", points.triangles, "POINT")
    _store(holder, "weights", points.weights, "POINT")
    return holder


def _store(holder: Object, name: str, values: Any, domain: Any) -> None:
    attribute = holder.data.attributes.new(name, "FLOAT_VECTOR", domain)
    attribute.data.foreach_set("vector", np.asarray(values, np.float32).ravel())


def _load(holder: Object, name: str) -> Floats:
    return float_array(holder.data.attributes[name].data, "vector", 3)
