"""What the sidebar's panels share."""

import textwrap
from typing import Any

import bpy
from bpy.types import Context, UILayout

from ..core.errors import FacewrightError
from ..facial_addon.properties import current_face, current_take
from ..facial_addon.scene.storage import stored_record

_CHARACTER_WIDTH = 6.0  # pixels at interface scale 1, on average
_MARGINS = 70


class SidebarPanel(bpy.types.Panel):
    layout: UILayout
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Facewright"


class FacePanel(SidebarPanel):
    """A panel that appears once there is a head."""

    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        try:
            return current_face(context) is not None
        except FacewrightError:  # data from a newer version; the first panel says so
            return False

    def form(self) -> Any:
        """Return the layout, set up with labels to the left of their fields."""
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        return self.layout


class StagePanel(FacePanel):
    """A panel that appears once there is a head and a take, if it then applies."""

    @classmethod
    def applies(cls, context: Context) -> bool:
        return True

    @classmethod
    def poll(cls, context: Context) -> bool:
        try:
            face = current_face(context)
            if face is None or current_take(context) is None:
                return False
            stored_record(face, create=False)
            return cls.applies(context)
        except FacewrightError:  # data from a newer version; the first panel says so
            return False


def form_column(layout: UILayout) -> UILayout:
    """Return a new column with labels to the left of their fields."""
    form = layout.column()
    form.use_property_split, form.use_property_decorate = True, False
    return form


def paragraph(layout: UILayout, context: Context, text: str, icon: Any = "NONE") -> None:
    """Draw text over as many lines as the sidebar's width needs."""
    room = context.region.width / context.preferences.system.ui_scale - _MARGINS
    column = layout.column(align=True)
    column.scale_y = 0.8
    indent: Any = "NONE" if icon == "NONE" else "BLANK1"
    for number, line in enumerate(textwrap.wrap(text, max(int(room / _CHARACTER_WIDTH), 12))):
        column.label(text=line, icon=indent if number else icon, translate=False)
