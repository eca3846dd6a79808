"""Blender's collections as arrays, read in one call."""

from collections.abc import Container
from typing import Any

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats, Ints


def read_ints(items: Any, field: str) -> Ints:
    values = np.empty(len(items), np.int32)
    items.foreach_get(field, values)
    return values


def read_floats(items: Any, field: str, *shape: int) -> Floats:
    """Return one field of every item, as (items, *shape) in Blender's single precision."""
    values = np.empty((len(items), *shape), np.float32)
    items.foreach_get(field, values.ravel())
    return values


def float_array(items: Any, field: str, *shape: int) -> Floats:
    """Do `read_floats`, in double precision."""
    return read_floats(items, field, *shape).astype(np.float64)


def mesh_positions(mesh: Any) -> Floats:
    """Return the vertices (V, 3) in single precision, sooner than `vertices` gives them."""
    return read_floats(mesh.attributes["position"].data, "vector", 3)


def group_weights(part: Object, names: Container[str]) -> dict[str, Floats]:
    """Return the weights (V,) of those of the part's vertex groups that have these names."""
    groups = [group for group in part.vertex_groups if group.name in names]
    weights = {group.index: np.zeros(len(part.data.vertices)) for group in groups}
    for vertex in part.data.vertices if groups else ():  # Blender has no bulk access to these
        for member in vertex.groups:
            if member.group in weights:
                weights[member.group][vertex.index] = member.weight
    return {group.name: weights[group.index] for group in groups}
