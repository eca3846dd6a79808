"""A copy of a face in one pose, with no keys or modifiers, to render on its own."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import bpy
import numpy as np
from bpy.types import Material, Object

from ...core.arrays import Floats
from ...core.geometry.mesh import Mesh
from .bulk import read_ints
from .rig_builder import build_mesh


def still_mesh(
    parts: Sequence[Object],
    neutral: Mesh,
    positions: Floats,
    clay: Callable[[], Material] | None = None,
) -> bpy.types.Mesh:
    """Return the parts' joined mesh at these positions, with their materials or else `clay()`."""
    mesh = build_mesh(replace(neutral, positions=positions), "Pose")
    join_materials(mesh, parts, clay)
    return mesh


def join_materials(
    mesh: bpy.types.Mesh, parts: Sequence[Object], clay: Callable[[], Material] | None = None
) -> None:
    """Give the parts' joined mesh their materials."""
    slots = []
    for part in parts:
        materials = [slot.material for slot in part.material_slots] or [None]
        indices = read_ints(part.data.polygons, "material_index")
        slots.append(len(mesh.materials) + indices.clip(max=len(materials) - 1))
        for material in materials:
            mesh.materials.append(material or (clay() if clay else None))
    mesh.polygons.foreach_set("material_index", np.concatenate(slots))
