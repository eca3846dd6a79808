"""What the sidebar's panels share."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import bpy
from bpy.types import Context, UILayout

from ..core.errors import FacewrightError
from ..facial_addon.properties import current_face, current_take, session_of
from ..facial_addon.scene.storage import stored_record
from .outline import PLACES

_CHARACTER_WIDTH = 6.0  # pixels at interface scale 1, on average
_MARGINS = 70
_SHOWN_WARNINGS = 3


class SidebarPanel(bpy.types.Panel):
    """Starts closed, in the place that the outline gives its class's name.

    A `FacewrightError`, such as for data from a newer version, is shown in the panel when `draw`
    raises it, and hides the panel when `applies` does.
    """

    layout: UILayout
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Facewright"
    bl_options = {"DEFAULT_CLOSED"}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__name__ in PLACES:
            parent, cls.bl_order = PLACES[cls.__name__]
            if parent:
                cls.bl_parent_id = parent
        if draw := vars(cls).get("draw"):
            cls.draw = _showing_errors(draw)  # type: ignore[method-assign]

    @classmethod
    def applies(cls, context: Context) -> bool:
        return True

    @classmethod
    def poll(cls, context: Context) -> bool:
        try:
            return cls.applies(context)
        except FacewrightError:
            return False

    def form(self) -> Any:
        """Return the layout, set up with labels to the left of their fields."""
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        return self.layout


def _showing_errors(draw: Callable[[Any, Context], None]) -> Any:
    def guarded(panel: SidebarPanel, context: Context) -> None:
        try:
            draw(panel, context)
        except FacewrightError as error:
            paragraph(panel.layout, context, str(error), "ERROR")

    return guarded


class FacePanel(SidebarPanel):
    """A panel that appears once there is a head."""

    @classmethod
    def applies(cls, context: Context) -> bool:
        return current_face(context) is not None


class TakePanel(SidebarPanel):
    """A panel that appears once there is a head and a take."""

    @classmethod
    def applies(cls, context: Context) -> bool:
        face = current_face(context)
        if face is None or current_take(context) is None:
            return False
        stored_record(face, create=False)  # raises if it is from a newer version
        return True


def form_column(layout: UILayout) -> UILayout:
    """Return a new column with labels to the left of their fields."""
    form = layout.column()
    form.use_property_split, form.use_property_decorate = True, False
    return form


def fields(layout: UILayout, owner: Any, names: Iterable[str] = ()) -> UILayout:
    """Draw these properties of a group, or else all of them, in a new form, and return that."""
    form = form_column(layout)
    for name in names or type(owner).__annotations__:
        form.prop(owner, name)
    return form


def footage_fields(layout: UILayout, options: Any) -> None:
    """Draw a tracker's two clips and their cameras."""
    form = form_column(layout)
    form.prop(options, "left", placeholder="Footage")
    form.prop(options, "right", placeholder="Footage")
    form.prop(options, "cameras", placeholder="Calibration")


def mirror_names(rows: Any, names: Sequence[str]) -> None:
    """Fill a list widget's rows. They must be the window manager's: drawing cannot edit a scene."""
    if rows.keys() != list(names):
        rows.clear()
        for name in names:
            rows.add().name = name


def progress_bar(layout: UILayout, context: Context) -> bool:
    """Draw how far the running work has come, if there is any, and return whether there is."""
    session = session_of(context)
    if session.progress_label:
        layout.progress(factor=session.progress, text=session.progress_label)
    return bool(session.progress_label)


def main_button(layout: UILayout, context: Context, operator: str, **look: Any) -> None:
    """Draw a panel's main action large, or in its place the progress of running work."""
    row = layout.row()
    row.scale_y = 1.5
    if not progress_bar(row, context):
        row.operator(operator, **look)


def paragraph(layout: UILayout, context: Context, text: str, icon: Any = "NONE") -> None:
    """Draw text over as many lines as the sidebar's width needs."""
    room = context.region.width / context.preferences.system.ui_scale - _MARGINS
    column = layout.column(align=True)
    column.scale_y = 0.8
    indent: Any = "NONE" if icon == "NONE" else "BLANK1"
    for number, line in enumerate(textwrap.wrap(text, max(int(room / _CHARACTER_WIDTH), 12))):
        column.label(text=line, icon=indent if number else icon, translate=False)


def result_box(
    layout: UILayout, context: Context, summary: str, warnings: Sequence[str]
) -> UILayout:
    """Draw how some work went, with its first few warnings, and return the box."""
    box = layout.box()
    for number, line in enumerate(summary.splitlines()):
        paragraph(box, context, line, "BLANK1" if number else "CHECKMARK")
    for warning in warnings[:_SHOWN_WARNINGS]:
        paragraph(box, context, warning, "ERROR")
    if hidden := len(warnings[_SHOWN_WARNINGS:]):
        box.label(text=f"{hidden} more in the Info editor", icon="BLANK1")
    return box
