"""The face's sliders by region."""

from typing import Any, NamedTuple

import bpy
from bpy.types import Context, UILayout

from ..facial_addon.drag_properties import locked_controls, moved_controls, posed_face
from ..facial_addon.scene.slider_list import ACTIVE, SliderList
from ..facial_addon.slider_properties import (
    in_hand,
    slider_options,
    sliders_to_draw,
    value_property,
)
from .base import FacePanel

# A long region becomes a list that scrolls, so that the time to draw does not grow with the rig.
_MOST_PLAIN_ROWS, _PLAIN_ROWS_IN_ALL, _LIST_ROWS = 30, 64, 10
_WIDE = 480  # pixels from which a row has room for its whole name and action unit


class _Shown(NamedTuple):
    """What the panel worked out for this redraw, for its lists."""

    sliders: SliderList
    rows: dict[str, list[int]]
    locked: set[str]
    moved: set[str]
    is_wide: bool


_shown: list[_Shown] = []


class FACEWRIGHT_UL_sliders(bpy.types.UIList):
    def filter_items(self, context: Context, data: Any, name: str) -> Any:
        flags, shown = [0] * len(data.rows), self.bitflag_filter_item
        for row in _shown[0].rows.get(self.list_id, ()):
            flags[row] = shown
        return flags, []

    def draw_filter(self, context: Context, layout: Any) -> None:
        layout.prop(slider_options(context), "search", text="", icon="VIEWZOOM")

    def draw_item(  # type: ignore[override]
        self, context: Any, layout: Any, data: Any, item: Any, icon: Any, owner: Any, field: Any
    ) -> None:
        _draw_row(layout, item)


class FACEWRIGHT_PT_sliders(FacePanel):
    bl_label = "Sliders"

    def draw(self, context: Context) -> None:
        if face := posed_face(context):
            sliders = sliders_to_draw(context, face)
            if sliders is None:
                self.layout.operator("facewright.refresh_sliders", icon="FILE_REFRESH")
            else:
                _draw(self.layout, context, sliders, locked_controls(face), moved_controls(face))


def _draw(
    layout: UILayout, context: Context, sliders: SliderList, locked: set[str], moved: set[str]
) -> None:
    options, names = slider_options(context), sliders.names
    top = layout.row(align=True)
    top.prop(options, "search", text="", icon="VIEWZOOM", placeholder="Name or action unit")
    top.operator("facewright.refresh_sliders", text="", icon="FILE_REFRESH")
    line = layout.row(align=True)
    line.prop(options, "active_only")
    _draw_buttons(line, "region", "ALL", bool(locked) and locked.issuperset(names))

    active = {row for row, value in enumerate(sliders.values()) if abs(value) > ACTIVE}
    rows = sliders.groups
    if options.search.strip():
        rows = _among(rows, sliders.search(options.search))
    if options.active_only:
        kept = moved | in_hand
        rows = _among(rows, active.union(n for n, name in enumerate(names) if name in kept))
    is_wide = context.region.width >= _WIDE * context.preferences.system.ui_scale
    _shown[:] = [_Shown(sliders, rows, locked, moved, is_wide)]
    if not rows:
        layout.label(text="No slider matches" if options.search else "All are at rest", icon="INFO")

    # What a filter finds is shown at once, without disturbing which regions the user keeps open.
    filtered, room = rows is not sliders.groups, _PLAIN_ROWS_IN_ALL
    for group, members in rows.items():
        header, body = layout.panel(f"facewright_{group}_{filtered}", default_closed=not filtered)
        whole = [names[row] for row in sliders.groups[group]]
        line = header.row(align=True)
        title = line.row()
        title.alert = not moved.isdisjoint(whole)
        title.label(text=group.title())
        count = line.row()
        count.alignment, count.active = "RIGHT", False
        count.label(text=f"{len(active.intersection(members))} / {len(members)}")
        _draw_buttons(line, "region", group.upper(), locked.issuperset(whole))
        if body and len(members) <= min(room, _MOST_PLAIN_ROWS):
            room -= len(members)
            column = body.column(align=True)
            for row in members:
                _draw_row(column, options.rows[row])
        elif body:
            height = min(len(members), _LIST_ROWS)
            body.template_list(
                "FACEWRIGHT_UL_sliders", group, options, "rows", options, "no_row",
                rows=height, maxrows=height,
            )  # fmt: skip


def _draw_row(layout: UILayout, item: Any) -> None:
    sliders, _, locked, moved, is_wide = _shown[0]
    name, line = item.name, layout.row(align=True)
    line.alert = name in moved
    if sliders.units:
        unit, text = line.row(align=True), sliders.units.get(name, "")
        unit.ui_units_x, unit.active = 7.5 if is_wide else 1.7, line.alert
        unit.label(text=text if is_wide else text.partition(" ")[0], translate=False)
    field, text = value_property(sliders.limits(name)), name if is_wide else sliders.labels[name]
    line.prop(item, field, text=text, slider=field != "free_value", translate=False)
    line.alert = False
    _draw_buttons(line, "control", name, name in locked)


def _among(rows: dict[str, list[int]], kept: set[int]) -> dict[str, list[int]]:
    left = {group: [row for row in members if row in kept] for group, members in rows.items()}
    return {group: members for group, members in left.items() if members}


def _draw_buttons(line: UILayout, field: str, which: str, is_locked: bool) -> None:
    padlock = "LOCKED" if is_locked else "UNLOCKED"
    icons: Any = {"reset": "LOOP_BACK", "key": "KEYFRAME", "lock": padlock}
    buttons = line.row(align=True)
    buttons.scale_x = 0.92
    for verb, icon in icons.items():
        button = buttons.operator(f"facewright.{verb}_sliders", text="", icon=icon, emboss=False)
        setattr(button, field, which)
    button.lock = not is_locked


CLASSES = (FACEWRIGHT_UL_sliders, FACEWRIGHT_PT_sliders)
