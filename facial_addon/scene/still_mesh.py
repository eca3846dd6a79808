"""A copy of a face in one pose, with no keys or modifiers, to render on its own."""

from collections.abc import Callable, Sequence
from typing import cast

import bpy
import numpy as np
from bpy.types import Material, Object

from ...core.arrays import Floats
from ...core.geometry.mesh import Mesh
from .bulk import read_ints


def still_mesh(
    parts: Sequence[Object], neutral: Mesh, positions: Floats, clay: Callable[[], Material]
) -> bpy.types.Mesh:
    """Return the parts' joined mesh at these positions, with their materials or else `clay()`."""
    mesh = bpy.data.meshes.new("Pose")
    mesh.vertices.add(len(positions))
    mesh.vertices.foreach_set("co", positions.astype(np.float32).ravel())
    mesh.loops.add(len(neutral.corner_vertices))
    mesh.loops.foreach_set("vertex_index", neutral.corner_vertices.astype(np.int32))
    sizes = neutral.polygon_sizes
    mesh.polygons.add(len(sizes))
    mesh.polygons.foreach_set("loop_start", (np.cumsum(sizes) - sizes).astype(np.int32))
    mesh.update(calc_edges=True)
    if neutral.corner_uvs is not None:
        mesh.uv_layers.new().data.foreach_set("uv", neutral.corner_uvs.astype(np.float32).ravel())

    slots = []
    for part in parts:
        data = cast(bpy.types.Mesh, part.data)
        materials = [slot.material for slot in part.material_slots] or [None]
        indices = read_ints(data.polygons, "material_index")
        slots.append(len(mesh.materials) + indices.clip(max=len(materials) - 1))
        for material in materials:
            mesh.materials.append(material or clay())
    mesh.polygons.foreach_set("material_index", np.concatenate(slots))
    return mesh
