"""The nodes that lay footage over a head: a skin just above its own, and that skin's material.

The skin's object is in the rig's space. Its own mesh is only a table: first a vertex for each
corner of the markers' triangles, with the marker's number as X, and then every frame's places.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Material, Object

from ...core.vision.camera import Camera
from .footage_playback import Player
from .node_building import Graph, Value

if TYPE_CHECKING:
    from ...core.vision.projection import Pinning

_OFFSET, _OPACITY = "footage_offset", "footage_opacity"
_LIFT = 0.001  # of the head's size
_NEAR, _FAR = 0.25, 0.5  # of the markers' spread: the footage fades out this far from them
_EDGE = 0.02  # of the picture, over which it fades in
_GRAZING = 0.35  # cosine of the angle to the camera below which it fades
_FAINTEST = 0.1  # a face that is clearer is left out, since Solid shading would show it whole
_SHARPNESS = 6  # how much the camera that faces the skin best is preferred


class View(NamedTuple):
    """A camera's object, its calibration and its footage."""

    holder: Object
    lens: Camera
    player: Player


def fill_table(mesh: Any, pinning: "Pinning") -> None:
    corners = np.repeat(pinning.triangles.reshape(-1, 1), 3, axis=1)
    places, offsets = (
        np.concatenate([corners, each.reshape(-1, 3)], dtype=np.float32).ravel()
        for each in (pinning.places, pinning.offsets)
    )
    mesh.vertices.add(len(places) // 3)
    mesh.vertices.foreach_set("co", places)
    mesh.attributes.new(_OFFSET, "FLOAT_VECTOR", "POINT").data.foreach_set("vector", offsets)


def skin_nodes(
    name: str,
    parts: Sequence[Any],
    views: Sequence[View],
    material: Material,
    pinning: "Pinning | None",
    first_frame: int,
    size: float,
) -> Any:
    """Return the node group that copies the parts and gives each vertex its pixel in each view."""
    graph = Graph(name)
    graph.geometry = _joined(graph, parts)
    point, near = graph.local, None
    if pinning:
        offset, near = _pinned(graph, pinning, first_frame)
        graph.publish(_OFFSET, offset)
        point = point + graph.attribute(_OFFSET)
    normal = graph.node("GeometryNodeInputNormal")[0]
    sights = [_sight(graph, view, point, normal) for view in views]
    total = graph.mix([weight for _, _, weight in sights], np.ones(len(views)))
    opacity = sights[0][1]
    for number, (place, clear, weight) in enumerate(sights):
        graph.publish(_view_attribute(number), place + (weight / total) * (0, 0, 1))
        opacity = opacity.at_least(clear) if number else opacity
    graph.publish(_OPACITY, (opacity * near if near else opacity) * (1, 1, 1))
    graph.move(None, normal * (_LIFT * size), local=True)
    hidden = 1 - graph.attribute(_OPACITY).split()[0].above(_FAINTEST)
    kind = "GeometryNodeDeleteGeometry"
    graph.geometry = graph.node(kind, graph.geometry, hidden, domain="FACE")[0]
    # Solid shading knows only the active UV map, and shows the first camera through it.
    layers = parts[0].data.uv_layers
    inputs = (
        None,
        layers.active.name if layers.active else "UVMap",
        graph.attribute(_view_attribute(0)),
    )
    store = {"data_type": "FLOAT2", "domain": "CORNER"}
    mapped = graph.node("GeometryNodeStoreNamedAttribute", graph.geometry, *inputs, **store)[0]
    graph.geometry = graph.node("GeometryNodeSetMaterial", mapped, None, material)[0]
    graph.finish()
    return graph.tree


def footage_material(name: str, views: Sequence[View]) -> Material:
    """Return a material that shows the views unlit, each by its share, and is clear elsewhere."""
    material: Any = bpy.data.materials.new(name)
    material.roughness, material.specular_intensity = 1.0, 0.0  # in Solid shading
    if material.node_tree is None:
        material.use_nodes = True
    nodes, links = material.node_tree.nodes, material.node_tree.links
    nodes.clear()

    def node(kind: str, column: int, row: int, *inputs: Any, **settings: Any) -> Any:
        added = nodes.new(f"ShaderNode{kind}")
        added.location = (280 * column, -320 * row)
        for key, value in settings.items():
            setattr(added, key, value)
        for source, socket in zip(inputs, added.inputs, strict=False):
            links.new(source, socket)
        return added

    color: list[Any] = []
    for row, view in reversed(list(enumerate(views))):
        place = node("Attribute", 0, row, attribute_name=_view_attribute(row)).outputs["Vector"]
        nodes.active = texture = node("TexImage", 1, row, place, extension="EXTEND")
        view.player.key_image(texture)
        share = node("SeparateXYZ", 2, row, place).outputs["Z"]
        inputs = texture.outputs["Color"], share, *color
        color = [node("VectorMath", 3, row, *inputs, operation="MULTIPLY_ADD").outputs[0]]
    opacity = node("Attribute", 4, -1, attribute_name=_OPACITY).outputs["Fac"]
    clear, lit = node("BsdfTransparent", 4, 0), node("Emission", 4, 1, *color)
    mixed = node("MixShader", 5, 0, opacity, clear.outputs[0], lit.outputs[0])
    node("OutputMaterial", 6, 0, mixed.outputs[0])
    return material


def _view_attribute(number: int) -> str:
    """Name the attribute with a view's texture coordinates in X and Y, and its share in Z."""
    return f"footage_{number}"


def _joined(graph: Graph, parts: Sequence[Object]) -> Value:
    joined = graph.node("GeometryNodeJoinGeometry")[0]
    for part in reversed(parts):  # the last to be linked comes first
        mesh = graph.other(part, "Geometry")
        if part.matrix_world.is_negative:
            mesh = graph.node("GeometryNodeFlipFaces", mesh)[0]
        graph.tree.links.new(mesh.socket, joined.socket.node.inputs[0])
    return joined


def _pinned(graph: Graph, pinning: "Pinning", first_frame: int) -> tuple[Value, Value]:
    """Return the way from a vertex to the actor's skin, and how near (0 to 1) the markers are."""
    from ...core.vision.projection import spreads

    (frames, markers, _), count = pinning.places.shape, len(pinning.triangles)
    now = graph.math("ROUND", graph.node("GeometryNodeInputSceneTime")[1] - first_frame)
    marker = graph.sample(graph.source, graph.local, graph.node("GeometryNodeInputIndex")[0])
    row = marker.split()[0] + now.at_least(0).at_most(frames - 1) * markers + 3 * count
    triangle = graph.node("GeometryNodeMeshCircle", 3, fill_type="NGON")[0]
    sheet = graph.node("GeometryNodeDuplicateElements", triangle, None, count, domain="FACE")[0]
    places = graph.sample(graph.source, graph.local, row)
    sheet = graph.node("GeometryNodeSetPosition", sheet, None, places)[0]
    offsets = graph.sample(graph.source, graph.attribute(_OFFSET), row)
    kind = "GeometryNodeSampleNearestSurface"
    offset = graph.node(kind, sheet, offsets, data_type="FLOAT_VECTOR")[0]
    spread = float(spreads(pinning.places[0]))
    distance = graph.node("GeometryNodeProximity", sheet)[1]
    return offset, 1 - distance.ramp(_NEAR * spread, _FAR * spread, smooth=True)


def _sight(graph: Graph, view: View, point: Value, normal: Value) -> tuple[Value, Value, Value]:
    """Return a point's texture coordinates, how clearly (0 to 1) it is seen, and its weight."""
    lens = view.lens
    to_camera = graph.node("FunctionNodeInvertMatrix", graph.other(view.holder, "Transform"))[0]
    seen = graph.node("FunctionNodeTransformPoint", point, to_camera)[0] * (1, -1, -1)
    depth = seen.split()[2]
    plane = seen * (1, 1, 0) / depth
    square = plane.dot(plane)
    k1, k2, p1, p2, k3, k4, k5, k6 = lens.coefficients.tolist()
    gain = ((square * k3 + k2) * square + k1) * square + 1
    if k4 or k5 or k6:
        gain = gain / (((square * k6 + k5) * square + k4) * square + 1)
    bent = plane * (gain + plane.dot((2 * p2, 2 * p1, 0))) + square * (p2, p1, 0)
    # From the picture's middle, with Y up and its edges at a half.
    scale, shift = lens.focal / lens.size, (lens.principal + 0.5) / lens.size - 0.5
    middle = bent * (scale[0], -scale[1], 0) + (shift[0], -shift[1], 0)
    across, up, _ = graph.math("ABSOLUTE", middle).split()
    inside = (0.5 - across.at_least(up)).ramp(0.0, _EDGE) * depth.above(0.0)
    inside = inside * (lens.reach**2 - square).above(0.0)
    facing = normal.dot((graph.other(view.holder, "Location") - point).unit()).at_least(0.0)
    if view.player.turns:
        middle = middle.turned((0, 0, 1), view.player.turns * np.pi / 2)
    weight = inside * graph.math("POWER", facing, _SHARPNESS)
    return middle + (0.5, 0.5, 0), inside * facing.ramp(0.0, _GRAZING), weight  # noqa: RUF005
