"""Where a head's wrinkle data is: on the node group of its masks modifier."""

from collections.abc import Iterable
from typing import Any

import bpy
from bpy.types import Object

from ...core.deform.wrinkles.settings import MaskSettings
from ...core.errors import FacewrightError
from .editable import check_local
from .record import check_version

VERSION = 1
RECORD = "facewright_wrinkles"
ATTRIBUTE = "wrinkle_masks"
MAPS = ("compression_normal", "stretch_normal", "compression_height", "stretch_height")


def is_wrinkle_masks(modifier: Any) -> bool:
    return bool(modifier.type == "NODES" and modifier.node_group and RECORD in modifier.node_group)


def masks_modifier(head: Object) -> Any:
    return next(filter(is_wrinkle_masks, head.modifiers), None)


def wrinkle_record(head: Object) -> Any:
    """Return the record, which holds "cage", "anchors", "spread" and, once baked, "maps"."""
    modifier = masks_modifier(head)
    if modifier is None:
        raise FacewrightError(f"'{head.name}' has no wrinkle masks. Add them first.")
    check_version(modifier.node_group[RECORD], VERSION, head)
    return modifier.node_group[RECORD]


def cage_of(head: Object) -> Object | None:
    cage: Object | None = wrinkle_record(head).get("cage")
    return cage if cage and cage.users_scene else None


def head_of_cage(cage: Object | None) -> Object | None:
    head = cage.parent if cage else None
    modifier = masks_modifier(head) if head else None
    return head if modifier and modifier.node_group[RECORD].get("cage") == cage else None


def baked_maps(head: Object) -> Any:
    """Return the images named in `MAPS` with their "uv_map" and "height_range", or None."""
    maps = wrinkle_record(head).get("maps")
    return maps if maps and all(maps.get(name) for name in MAPS) else None


def need_maps(head: Object) -> Any:
    maps = baked_maps(head)
    if maps is None:
        raise FacewrightError(f"'{head.name}' has no wrinkle maps. Bake them first.")
    return maps


def setting_socket(head: Object, name: str) -> Any:
    """Return the output of the Value node that holds a field of `MaskSettings`."""
    node = masks_modifier(head).node_group.nodes.get(name)
    if node is None:
        raise FacewrightError(
            f"The wrinkle nodes of '{head.name}' lack '{name}'. Remove the wrinkles and add them."
        )
    return node.outputs[0]


def read_settings(head: Object) -> MaskSettings:
    gain, threshold, smoothing = (
        float(f"{setting_socket(head, name).default_value:.6g}")
        for name in ("gain", "threshold", "smoothing")
    )
    return MaskSettings(gain, threshold, int(smoothing))


def check_editable(head: Object) -> None:
    if head.type != "MESH":
        raise FacewrightError(f"'{head.name}' is not a mesh. Choose the head's mesh object.")
    check_local(head, "Set up wrinkles there, or make it local.")


def remove_unused(blocks: Iterable[Any]) -> None:
    """Delete, in order, the data that nothing uses any more; a copy of the head may."""
    for block in blocks:
        if block and not block.users:
            data = getattr(block, "data", None)
            bpy.data.batch_remove([block])
            remove_unused([data])
