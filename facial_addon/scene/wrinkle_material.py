"""Put the wrinkle maps into a head's materials, as one node group that passes the rest through."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core.errors import FacewrightError
from .bulk import float_array, read_ints
from .node_building import Graph, Value
from .wrinkle_record import (
    ATTRIBUTE,
    VERSION,
    check_editable,
    need_maps,
    remove_unused,
    wrinkle_record,
)

STRENGTHS = ("Compression", "Stretch")
_MARK = "facewright_wrinkle_shading"
_PASSED = ("Normal", "Displacement")
_UP = (0.0, 0.0, 1.0)


def wire_materials(head: Object, displace: bool = False) -> list[str]:
    """Wire the maps into every material under the cage, and return warnings.

    They go into each shader's normal, or with `displace` into the material's displacement.
    """
    check_editable(head)
    maps, slots = need_maps(head), _skin_slots(head)
    found = [
        head.material_slots[n].material if n < len(head.material_slots) else None for n in slots
    ]
    usable = [each for each in found if each is None or _can_wire(each, displace)]
    advice = "Make it local, and give it a shader with a Normal input; or use displacement."
    warnings = [f"'{m.name}' cannot take wrinkles. {advice}" for m in found if m not in usable]
    if not usable:
        raise FacewrightError(warnings[0])
    strengths = next(([n.inputs[s].default_value for s in STRENGTHS] for n in wired(head)), [1, 1])
    unwire_materials(head)
    if None in usable:
        plain = bpy.data.materials.new(f"{head.name} Skin")
        if not len(head.material_slots):
            head.data.materials.append(None)
        for number, material in zip(slots, found, strict=True):
            if material is None:
                head.material_slots[number].material = plain
        usable = [each or plain for each in usable]
    group = _build_group(maps)
    for material in dict.fromkeys(usable):
        _use_nodes(material)
        _insert(material.node_tree, group, displace, strengths)
    return warnings


def unwire_materials(head: Object) -> None:
    """Take the wrinkle nodes out, and join what they stood between."""
    for node in wired(head):
        group = node.node_tree
        for tree, source, _, target in _bypasses(node):
            if source:
                tree.links.new(source, target)
        node.id_data.nodes.remove(node)
        remove_unused([group])


def refresh_materials(head: Object) -> None:
    """Have wired materials show the present maps."""
    if nodes := wired(head):
        old, group = {node.node_tree for node in nodes}, _build_group(need_maps(head))
        for node in nodes:
            node.node_tree = group
        remove_unused(old)
        group.name = "Wrinkle Maps"


def wired(head: Object) -> list[Any]:
    """Return the wrinkle nodes in the head's materials."""
    materials = dict.fromkeys(slot.material for slot in head.material_slots)
    trees: list[Any] = [m.node_tree for m in materials if m and m.node_tree and not m.library]
    groups = (node for tree in trees for node in tree.nodes if node.type == "GROUP")
    return [node for node in groups if node.node_tree and _MARK in node.node_tree]


@contextmanager
def wrinkles_bypassed(meshes: Iterable[Object]) -> Iterator[None]:
    """Show exporters the materials' own normal maps, which they cannot find behind a group."""
    with ExitStack() as undo:
        for node in dict.fromkeys(node for mesh in meshes for node in wired(mesh)):
            for tree, source, output, target in _bypasses(node):
                undo.callback(tree.links.new, output, target)
                tree.links.remove(target.links[0])
                if source:
                    tree.links.new(source, target)
        yield


def _bypasses(node: Any) -> list[tuple[Any, Any, Any, Any]]:
    return [
        (node.id_data, _source(node.inputs[name]), node.outputs[name], link.to_socket)
        for name in _PASSED
        for link in node.outputs[name].links
    ]


def _source(socket: Any) -> Any:
    return socket.links[0].from_socket if socket.links else None


def _skin_slots(head: Object) -> list[int]:
    mesh, spread = head.data, wrinkle_record(head).get("spread")
    if not spread or len(spread.data.vertices) != len(mesh.vertices):
        raise FacewrightError(f"'{head.name}' has changed since its cage was bound. Press Rebind.")
    reached = float_array(spread.data.attributes["weights"].data, "vector", 3).any(axis=1)
    slots, starts = (read_ints(mesh.polygons, field) for field in ("material_index", "loop_start"))
    corners = read_ints(mesh.loops, "vertex_index")
    last = max(len(head.material_slots) - 1, 0)
    return list(np.unique(slots[reached[corners[starts]]].clip(0, last)).tolist())


def _has_nodes(material: Any) -> bool:
    return bool(material.node_tree and (bpy.app.version >= (5, 0) or material.use_nodes))


def _can_wire(material: Any, displace: bool) -> bool:
    if material.library or material.override_library:
        return False
    return not material.node_tree or bool(_targets(material.node_tree, displace))


def _use_nodes(material: Any) -> None:
    if not _has_nodes(material):
        fresh = material.node_tree is None
        material.use_nodes = True
        for node in material.node_tree.nodes:
            if fresh and node.type == "BSDF_PRINCIPLED":
                node.inputs["Base Color"].default_value = material.diffuse_color
                node.inputs["Roughness"].default_value = material.roughness
                node.inputs["Metallic"].default_value = material.metallic


def _targets(tree: Any, displace: bool) -> list[Any]:
    if displace:
        return [n.inputs["Displacement"] for n in tree.nodes if n.type == "OUTPUT_MATERIAL"]
    shaders = [node for node in tree.nodes if any(out.type == "SHADER" for out in node.outputs)]
    sockets = (node.inputs.get("Normal") for node in shaders)
    return [socket for socket in sockets if socket and socket.type == "VECTOR"]


def _insert(tree: Any, group: Any, displace: bool, strengths: Iterable[float]) -> None:
    name, nodes = _PASSED[displace], {}
    for target in _targets(tree, displace):
        source = _source(target)
        if source not in nodes:
            node = nodes[source] = tree.nodes.new("ShaderNodeGroup")
            node.node_tree, node.select = group, False
            node.location = target.node.location.x - 220, target.node.location.y - 420
            for socket, strength in zip(STRENGTHS, strengths, strict=True):
                node.inputs[socket].default_value = strength
            if source:
                tree.links.new(source, node.inputs[name])
        tree.links.new(nodes[source].outputs[name], target)


class _ShaderGraph(Graph):
    def __init__(self, name: str) -> None:
        self.tree, self._depths = bpy.data.node_groups.new(name, "ShaderNodeTree"), {}


def _build_group(maps: Any) -> Any:
    graph = _ShaderGraph("Wrinkle Maps")
    graph.tree[_MARK], new_socket = VERSION, graph.tree.interface.new_socket
    for name in _PASSED:
        new_socket(name, in_out="OUTPUT", socket_type="NodeSocketVector")
        new_socket(name, socket_type="NodeSocketVector").hide_value = True
    for name in STRENGTHS:
        socket = new_socket(name, socket_type="NodeSocketFloat")
        socket.default_value, socket.min_value, socket.max_value = 1.0, 0.0, 10.0
        socket.description = f"Strength of the {name.lower()} map"
    normal, displacement, *strengths = graph.node("NodeGroupInput")[:4]
    masks = graph.node("ShaderNodeAttribute", attribute_name=ATTRIBUTE)[1].split()
    amounts = [mask * strength for mask, strength in zip(masks, strengths, strict=False)]
    uv = graph.node("ShaderNodeUVMap", uv_map=maps["uv_map"])[0]

    def texture(name: str, interpolation: str) -> Value:
        settings = {"image": maps[name], "interpolation": interpolation}
        return graph.node("ShaderNodeTexImage", uv, **settings)[0]

    slopes, heights = [], []
    for kind in STRENGTHS:
        half = texture(f"{kind.lower()}_normal", "Linear") - (0.5, 0.5, 0.5)
        slopes.append(half / half.split()[2] * (1.0, 1.0, 0.0))
        heights.append(texture(f"{kind.lower()}_height", "Cubic") - 0.5)
    color = (graph.mix(slopes, amounts) + _UP).unit() * 0.5 + 0.5
    wrinkled = graph.node("ShaderNodeNormalMap", 1.0, color, uv_map=maps["uv_map"])[0]
    smooth = graph.node("ShaderNodeNewGeometry")[1]
    own = (normal.unit() - smooth) * normal.length().above(0.0)  # nothing, if it has no link
    height = graph.mix(heights, amounts)
    offset = graph.node("ShaderNodeDisplacement", height, 0.0, maps["height_range"])[0]
    graph.node("NodeGroupOutput", (wrinkled + own).unit(), displacement + offset)
    return graph.tree
