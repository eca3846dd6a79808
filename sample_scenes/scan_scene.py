"""The sample head with its simulated scans, as a rigger has it after registering them."""

from typing import cast

import bpy

from ..facial_addon.scene.face_parts import meters_per_unit
from ..facial_addon.scene.rig_builder import build_face, build_mesh
from ..facial_addon.scene.scans import add_scan
from .head import sample_rig
from .materials import dress_sample_head
from .scans import sample_scans
from .wrinkled_scans import wrinkled_scans


def build_scanned_head(scene: bpy.types.Scene, levels: int = 3) -> bpy.types.Object:
    """Add the head and return it. Each scan's dense version is in a hidden collection."""
    scans, dense = sample_scans(), dict(wrinkled_scans(levels))
    head = build_face(sample_rig(), "Scanned Head", scene.collection)
    head.scale = (1 / meters_per_unit(head),) * 3
    dress_sample_head(cast(bpy.types.Mesh, head.data))
    collection = bpy.data.collections.new("Simulated Dense Scans")
    collection.hide_viewport = collection.hide_render = True
    scene.collection.children.link(collection)
    for name, positions in zip(scans.names, scans.positions, strict=True):
        source = bpy.data.objects.new(f"{name} dense", build_mesh(dense[name], f"{name} dense"))
        source.scale, source.hide_render = head.scale, True
        collection.objects.link(source)
        add_scan(head, name, positions, source)
    return head
