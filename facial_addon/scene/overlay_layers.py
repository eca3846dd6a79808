"""A baked layer: shape keys whose weights are curves on a hub, times the face's strength."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.deform.residual import OffsetLayer
from ...core.errors import FacewrightError
from ...core.settings import did_you_mean
from .face_parts import key_of, scene_of, value_path
from .fcurves import ensure_curve, set_keys
from .key_shapes import positions_of, set_positions
from .overlay_hubs import (
    changeable_parts,
    delete_key,
    drive_path,
    ensure_basis,
    parts_with,
    remove_hub,
    replace_hub,
    tidy,
    whole_pose_kept,
)
from .overlay_keys import overlay_keys, overlay_record
from .placement import placements
from .rig_builder import add_key

_NOTHING = 1e-8  # meters


def check_mask(parts: Sequence[Object], mask: str) -> None:
    groups = [group.name for part in parts for group in part.vertex_groups]
    if mask and mask not in groups:
        raise FacewrightError(
            f"'{parts[0].name}' has no vertex group '{mask}'.{did_you_mean(mask, groups)}"
        )


def install_layer(
    parts: Sequence[Object], kind: str, layer: OffsetLayer, frames: Floats, mask: str = ""
) -> Any:
    """Play offsets of all the parts' vertices, in rig space, in place of the last such layer.

    With a `mask`, only the parts that have that vertex group move. Return the face's record.
    """
    face, layer = parts[0], layer.within_unit_range()
    with whole_pose_kept(parts):
        _strip(face, kind)
        hub = replace_hub(face, kind)
        hub.animation_data.action = bpy.data.actions.new(f"{face.name} {kind}")
        for number, weights in enumerate(layer.weights.T):
            hub[f"weight{number}"] = 0.0
            kept = slice(None) if np.ptp(weights) else slice(1)
            set_keys(ensure_curve(hub, f'["weight{number}"]'), frames[kept], weights[kept])
        every: Any = layer.shapes
        start = 0
        for part, to_rig in zip(parts, placements(face, parts), strict=True):
            shapes = every[:, start : start + len(part.data.vertices)]
            start += len(part.data.vertices)
            if not mask or mask in part.vertex_groups:
                _add_shapes(part, hub, kind, shapes, np.linalg.inv(to_rig[:3, :3]), mask)
            tidy(part)
        hub.update_tag(refresh={"TIME"})
    record = overlay_record(face, kind)
    record["shapes"], record["error"] = len(layer.shapes), layer.error
    return record


def remove_layer(face: Object, kind: str) -> None:
    """Take out the layer with its strength and that one's keys."""
    parts = changeable_parts(face)
    with whole_pose_kept(parts):
        _strip(face, kind)
        remove_hub(face, kind)
    scene_of(face).view_layers[0].update()


def _add_shapes(
    part: Object, hub: Object, kind: str, shapes: Floats, to_local: Floats, mask: str
) -> None:
    ensure_basis(part)
    basis = positions_of(key_of(part).reference_key.points)
    for number, shape in enumerate(shapes):
        if np.abs(shape).max(initial=0.0) > _NOTHING:
            block = add_key(part, f"{kind}_{number + 1}", 0.0, 10.0)
            block.vertex_group = mask
            set_positions(block.points, basis + shape @ to_local.T)
            sources: Any = {"a": (hub, f'["weight{number}"]'), "b": (hub, '["setting"]')}
            drive_path(key_of(part), value_path(block.name), "a*b", sources)


def _strip(face: Object, kind: str) -> None:
    for part in parts_with(face, kind):
        for block in reversed(overlay_keys([part], kind)):
            delete_key(part, block)
        tidy(part)
