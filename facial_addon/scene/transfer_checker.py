"""One grid painted on the source and, through the match, on the target.

A modifier swaps in the material and the UVs, so the mesh's own are never touched.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Floats
from .transfer_marks import CHECKER, checker_modifiers

_NAME = "Facewright Checker"
_TILES = 1.5  # pictures from the nose to the back of the head


def checker_uvs(points: Floats, axes: Floats, pivot: Floats) -> Floats:
    """Return UVs (N, 2) by direction from the pivot. The only tear is at the back of the head."""
    left, up, forward = axes @ (points - pivot).T
    aside = np.maximum(np.hypot(left, up), 1e-12)
    reach = _TILES * np.arctan2(aside, forward) / np.pi
    uvs: Floats = 0.5 + np.column_stack([left, up]) * (reach / aside)[:, None]
    return uvs


def show_checker(parts: Sequence[Object], uvs: Floats) -> None:
    """Paint the parts, whose vertices take these UVs in turn. Linked ones are passed over."""
    hide_checker(parts)
    start = 0
    for part in parts:
        own, start = uvs[start : start + len(part.data.vertices)], start + len(part.data.vertices)
        if part.library or part.data.library or part.data.override_library:
            continue
        layer = part.data.attributes.get(CHECKER) or part.data.attributes.new(
            CHECKER, "FLOAT_VECTOR", "POINT"
        )
        layer.data.foreach_set("vector", np.pad(own, ((0, 0), (0, 1))).astype(np.float32).ravel())
        active = part.data.uv_layers.active
        modifier: Any = part.modifiers.new(_NAME, "NODES")
        modifier.node_group = _node_group(active.name if active else "UVMap")
        modifier.show_render = False
        part.data.update()


def hide_checker(objects: Iterable[Object]) -> None:
    for each in objects:
        for modifier in checker_modifiers(each):
            each.modifiers.remove(modifier)
            if (layer := each.data.attributes.get(CHECKER)) is not None:
                each.data.attributes.remove(layer)
    for kind in (bpy.data.node_groups, bpy.data.materials, bpy.data.images):
        bpy.data.batch_remove([block for block in kind if block.get(CHECKER) and not block.users])


def checkered(scene: Scene) -> list[Object]:
    return [each for each in scene.objects if checker_modifiers(each)]


def _node_group(uv_name: str) -> Any:
    for known in bpy.data.node_groups:
        if known.get(CHECKER) == uv_name:
            return known
    group: Any = bpy.data.node_groups.new(_NAME, "GeometryNodeTree")
    group[CHECKER] = uv_name
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = ("NodeGroupInput", "GeometryNodeStoreNamedAttribute", "GeometryNodeSetMaterial")
    chain = [group.nodes.new(kind) for kind in (*kinds, "NodeGroupOutput")]
    for column, node in enumerate(chain):
        node.location = (220 * column, 0)
        if column:
            group.links.new(chain[column - 1].outputs[0], node.inputs[0])
    read, store = group.nodes.new("GeometryNodeInputNamedAttribute"), chain[1]
    read.data_type, read.inputs["Name"].default_value = "FLOAT_VECTOR", CHECKER
    read.location = (0, -120)
    store.data_type, store.domain, store.inputs["Name"].default_value = "FLOAT2", "CORNER", uv_name
    group.links.new(read.outputs["Attribute"], store.inputs["Value"])
    chain[2].inputs["Material"].default_value = _material()
    return group


def _material() -> Any:
    if known := next((each for each in bpy.data.materials if each.get(CHECKER)), None):
        return known
    image: Any = bpy.data.images.new(_NAME, 1024, 1024)
    image.generated_type, image[CHECKER] = "COLOR_GRID", True
    material: Any = bpy.data.materials.new(_NAME)
    material[CHECKER] = True
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    nodes, links = material.node_tree.nodes, material.node_tree.links
    shader = next(node for node in nodes if node.type == "BSDF_PRINCIPLED")
    place, texture = nodes.new("ShaderNodeAttribute"), nodes.new("ShaderNodeTexImage")
    place.attribute_name, texture.image = CHECKER, image
    place.location, texture.location = (-750, 300), (-500, 300)
    links.new(place.outputs["Vector"], texture.inputs["Vector"])
    links.new(texture.outputs["Color"], shader.inputs["Base Color"])
    nodes.active = texture  # the solid viewport shows the active image node
    return material
