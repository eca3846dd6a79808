"""What a bare mesh lacks before it can show a normal map: UVs and smooth shading."""

import math
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from .bulk import float_array
from .export_sampling import temporary
from .object_mode import editing
from .rig_builder import build_mesh
from .wrinkle_masks import local_mesh

_ISLAND_ANGLE, _MARGIN = math.radians(66), 0.01


def add_uv_map(head: Object) -> str:
    """Unwrap the head at rest with Smart UV Project, and return the new map's name."""
    with ExitStack() as cleanup:  # a copy, since leaving Edit Mode rewrites shape keys
        copy: Any = temporary(cleanup, build_mesh(local_mesh(head), "Facewright unwrapping"))
        with editing(copy):
            bpy.ops.mesh.select_all(action="SELECT")
            bpy.ops.uv.smart_project(angle_limit=_ISLAND_ANGLE, island_margin=_MARGIN)
        uvs = float_array(copy.uv_layers.active.uv, "vector", 2)
    layer: Any = head.data.uv_layers.new(name="UVMap")
    layer.uv.foreach_set("vector", uvs.astype(np.float32).ravel())
    return str(layer.name)


def smooth_if_flat(head: Object) -> bool:
    """Shade the head smooth if no face of it is, and return whether it was changed."""
    smooth = np.empty(len(head.data.polygons), np.bool_)
    head.data.polygons.foreach_get("use_smooth", smooth)
    if not smooth.any():
        head.data.shade_smooth()
    return not smooth.any()
