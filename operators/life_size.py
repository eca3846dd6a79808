"""Bring a head that was imported in another unit to life size."""

import bpy
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..facial_addon.scan_properties import oddly_sized_head
from ..facial_addon.scene.life_size import across, scale_to_life_size
from .base import FacewrightOperator, select_only


def _need_odd_size(context: Context) -> Object:
    if head := oddly_sized_head(context):
        return head
    raise FacewrightError("No head is far from life size and free to be scaled.")


class FACEWRIGHT_OT_scale_to_life_size(FacewrightOperator):
    """Scale a head that was imported in another unit, so that errors read in true millimeters"""

    bl_idname = "facewright.scale_to_life_size"
    bl_label = "Scale to Life Size"
    needs = (_need_odd_size,)

    def run(self, context: Context) -> str:
        head = _need_odd_size(context)
        factor = scale_to_life_size(head)
        if context.area and context.area.type == "VIEW_3D":  # or it would shrink out of sight
            select_only(context, head)
            region = next(each for each in context.area.regions if each.type == "WINDOW")
            with context.temp_override(region=region):
                bpy.ops.view3d.view_selected()
        return f"Scaled '{head.name}' by {factor:g}, to {100 * across(head):.0f} cm."


CLASSES = (FACEWRIGHT_OT_scale_to_life_size,)
