"""The masks' place among a head's modifiers, and their preview in the viewport."""

from typing import Any

import numpy as np
from bpy.types import Object

from ...core.errors import FacewrightError
from .viewports import screen_shadings
from .wrinkle_record import ATTRIBUTE, check_editable, is_wrinkle_masks

_PREVIEW = "facewright_wrinkle_preview"
_RENUMBERING = {
    *("ARRAY", "BEVEL", "BOOLEAN", "DECIMATE", "EDGE_SPLIT", "MASK", "MIRROR", "MULTIRES"),
    *("REMESH", "SOLIDIFY", "SUBSURF", "WELD"),
}


def masks_place(head: Object) -> int:
    """Return the last place in the stack at which the head still has its own vertices."""
    others = [each for each in head.modifiers if not is_wrinkle_masks(each)]
    kinds = [each.type for each in others]
    place = next((n for n, kind in enumerate(kinds) if kind in _RENUMBERING), len(kinds))
    if "ARMATURE" in kinds[place:]:
        raise FacewrightError(
            f"'{head.name}' has '{others[place].name}' before its Armature modifier. Move the "
            "Armature modifier above it, or apply it."
        )
    return place


def masks_shown(head: Any) -> bool:
    return _PREVIEW in head.data


def show_masks(head: Any) -> None:
    """Color the solid viewport by the masks, which takes a color attribute of their name."""
    check_editable(head)
    if masks_shown(head):
        return
    colors = head.data.color_attributes
    before = next((each.color_type for each in screen_shadings()), "MATERIAL")
    head.data[_PREVIEW] = {"active": colors.active_color_name, "color_type": before}
    layer = colors.get(ATTRIBUTE) or colors.new(ATTRIBUTE, "FLOAT_COLOR", "POINT")
    layer.data.foreach_set("color", np.tile(np.array([0, 0, 0, 1], np.float32), len(layer.data)))
    colors.active_color_name = ATTRIBUTE
    for shading in screen_shadings():
        shading.color_type = "VERTEX"
    head.data.update()


def hide_masks(head: Any) -> None:
    if not masks_shown(head):
        return
    check_editable(head)
    colors, before = head.data.color_attributes, head.data[_PREVIEW]
    if ATTRIBUTE in colors:
        colors.remove(colors[ATTRIBUTE])
    if before["active"] in colors:
        colors.active_color_name = before["active"]
    for shading in screen_shadings():
        if shading.color_type == "VERTEX":
            shading.color_type = before["color_type"]
    del head.data[_PREVIEW]
    head.data.update()
