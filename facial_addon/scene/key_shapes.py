"""Read and write single shapes on a face's parts."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, ShapeKey

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from .bulk import float_array, group_weights
from .face_parts import key_of
from .key_feed import exists
from .rig_builder import add_key, check_key_name


def positions_of(points: Any) -> Floats:
    """Return the positions (V, 3) of a mesh's vertices or a shape key's points."""
    return float_array(points, "co", 3)


def set_positions(points: Any, positions: Floats) -> None:
    points.foreach_set("co", positions.astype(np.float32).ravel())


def clear_shape_keys(part: Object) -> None:
    """Blender 4.5 leaves a copied mesh's keys behind, and then reports an error on saving."""
    key = part.data.shape_keys
    part.shape_key_clear()
    if key and exists(key):
        bpy.data.batch_remove([key])


def read_delta(part: Object, name: str, masked: bool = True) -> Floats:
    """Return the motion (V, 3) that the key adds at full weight; zero if the part lacks it."""
    block = key_of(part).key_blocks.get(name)
    if block is None:
        return np.zeros((len(part.data.vertices), 3))
    delta = positions_of(block.points) - positions_of(block.relative_key.points)
    if masked and block.vertex_group in part.vertex_groups:
        delta *= group_weights(part, [block.vertex_group])[block.vertex_group][:, None]
    return delta


def check_new_shape(parts: Sequence[Object], name: str, overwrite: bool) -> None:
    """Refuse a name that Blender cannot hold, or that is one of the user's keys."""
    check_key_name(name)
    for part in parts:
        block = key_of(part).key_blocks.get(name)
        if block == key_of(part).reference_key:
            raise FacewrightError(f"'{name}' is the neutral of '{part.name}'. Choose another name.")
        if block and not overwrite:
            raise FacewrightError(
                f"'{part.name}' already has a shape key '{name}'. Choose another name, or turn on "
                "Overwrite."
            )
        if block and block.lock_shape:
            raise FacewrightError(f"Shape key '{name}' of '{part.name}' is locked. Unlock it.")


def write_delta(
    part: Object, name: str, delta: Floats, limits: tuple[float, float] = (0.0, 1.0)
) -> ShapeKey:
    """Make the key add this motion. A new one has these slider limits and starts at 0."""
    key = key_of(part)
    block = key.key_blocks.get(name) or add_key(part, name, *limits)
    positions = positions_of(key.reference_key.points) + delta
    _carry_dependents(block, positions - positions_of(block.points), {block, key.reference_key})
    block.relative_key, block.vertex_group = key.reference_key, ""
    set_positions(block.points, positions)
    part.data.update()
    return block


def _carry_dependents(block: ShapeKey, change: Floats, done: set[ShapeKey]) -> None:
    """Move the keys that are relative to this one with it, so that they do what they did."""
    for other in block.id_data.key_blocks:
        if other.relative_key == block and other not in done:
            done.add(other)
            set_positions(other.points, positions_of(other.points) + change)
            _carry_dependents(other, change, done)
