"""Footage on the head, as an object of its own. The head and its materials are not touched."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Object, Scene

from .cameras import attach_to_head
from .face_parts import face_parts, meshes_beside, meters_per_unit
from .footage_nodes import View, fill_table, footage_material, skin_nodes
from .footage_record import PREVIEW
from .record import stored_record
from .viewports import solid_shadings

if TYPE_CHECKING:
    from ...core.vision.projection import Pinning


def add_preview(
    scene: Scene, face: Object, views: Sequence[View], pinning: "Pinning | None", first_frame: int
) -> Object:
    """Lay the views over the head. `pinning` has a row for each scene frame from `first_frame`."""
    name, parts = f"{face.name} Footage", face_parts(face)
    parts = [part for part in parts if part == face or not part.hide_render]
    parts += meshes_beside(face, parts)
    preview: Any = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    scene.collection.objects.link(preview)
    attach_to_head(preview, face)
    if pinning:
        fill_table(preview.data, pinning)
    material, size = footage_material(name, views), max(face.dimensions[:]) * meters_per_unit(face)
    tree = skin_nodes(name, parts, views, material, pinning, first_frame, size)
    preview.modifiers.new("Footage", "NODES").node_group = tree
    preview.data.materials.append(material)
    preview.hide_select, preview.visible_shadow = True, False
    stored_record(scene)[PREVIEW] = preview
    return preview


def remove_preview(scene: Scene) -> None:
    """Remove the preview, and whatever was made for it that nothing else uses."""
    record = stored_record(scene, create=False)
    if (preview := record.get(PREVIEW)) is None:
        return
    del record[PREVIEW]
    made = [preview.data, *(getattr(each, "node_group", None) for each in preview.modifiers)]
    for material in filter(None, preview.data.materials):
        tree = material.node_tree
        made += [material, tree.animation_data and tree.animation_data.action]
        made += [getattr(node, "image", None) for node in tree.nodes]
    bpy.data.objects.remove(preview)
    for each in dict.fromkeys(filter(None, made)):
        if not each.users:
            bpy.data.batch_remove([each])


def show_textures() -> None:
    """Let the viewports that are in Solid shading show the footage."""
    for _, shading in solid_shadings():
        shading.color_type = "TEXTURE"
