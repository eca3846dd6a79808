"""The slider panel's filter and rows, in `scene.facewright_sliders`.

A row holds only a name. Its value is read from the rig and written to all of the face's parts.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Object, PropertyGroup

from ..core.errors import FacewrightError
from .drag_properties import posed_face
from .scene.slider_edits import move_sliders
from .scene.slider_list import SliderList, peek_sliders

# A property's ends are fixed, so a row has one for each usual range, and one with no bar.
_RANGES = {"value": (0.0, 1.0), "signed_value": (-1.0, 1.0)}
_RETRY = 0.5  # seconds

in_hand: set[str] = set()  # the last slider set, which Active Only keeps as it passes through zero
_last_drawn: list[SliderList] = []  # spares each row the search for the face
_asked: set[int] = set()  # the faces whose list was asked for, and has not come


def slider_options(context: Context) -> Any:
    return context.scene.facewright_sliders


def value_property(limits: tuple[float, float]) -> str:
    """Return the name of the row's property whose bar has these ends."""
    return next((name for name, ends in _RANGES.items() if ends == limits), "free_value")


def sliders_to_draw(context: Context, face: Object) -> SliderList | None:
    """Return the face's list. If it is out of date, have it made once drawing is over."""
    sliders = peek_sliders(face)
    if sliders and tuple(slider_options(context).rows.keys()) == sliders.names:
        _last_drawn[:] = [sliders]
        _asked.discard(face.session_uid)
        return sliders
    if face.session_uid not in _asked and not bpy.app.timers.is_registered(_refresh):
        _asked.add(face.session_uid)
        bpy.app.timers.register(_refresh)
    return None


def show_sliders(context: Context, sliders: SliderList) -> None:
    """Give the panel a row for each slider."""
    rows = slider_options(context).rows
    if tuple(rows.keys()) != sliders.names:
        rows.clear()
        for name in sliders.names:
            rows.add().name = name
    _last_drawn[:] = [sliders]
    _asked.clear()


def _refresh() -> float | None:
    windows = bpy.context.window_manager.windows
    if any(each.bl_idname.startswith("FACEWRIGHT") for w in windows for each in w.modal_operators):
        return _RETRY  # a drag drives the keys for a while, and a solve must not be disturbed
    refresh: Any = bpy.ops.facewright.refresh_sliders  # type: ignore[attr-defined]
    for window in windows:
        # After a failure the panel offers the operator's button, which gives the reason.
        with bpy.context.temp_override(window=window), suppress(RuntimeError):
            refresh(quietly=True)
    return None


def _get_value(row: Any) -> float:
    with suppress(KeyError, IndexError, AttributeError):  # the rig changed since it was listed
        return _last_drawn[0].value(row.name)
    return 0.0


def _set_value(row: Any, value: float) -> None:
    face = posed_face(bpy.context)
    if face is None:
        return
    if (sliders := peek_sliders(face)) and row.name in sliders.places:
        low, high = sliders.limits(row.name)
        value = min(max(value, low), high)
    in_hand.clear()
    in_hand.add(row.name)
    with reported():
        move_sliders(face, {row.name: value})


def _value(**ends: Any) -> Any:
    return FloatProperty(
        name="Value",
        description="The slider, on all parts of the face",
        precision=2,
        step=1,
        get=_get_value,
        set=_set_value,
        options=set(),
        **ends,
    )


@contextmanager
def reported() -> Iterator[None]:
    """Show an error from a property's setter, which has no operator to report it."""
    try:
        yield
    except FacewrightError as error:
        if bpy.app.background:
            raise
        text = str(error)
        bpy.context.window_manager.popup_menu(
            lambda menu, _: menu.layout.label(text=text), title="Facewright", icon="ERROR"
        )


class FACEWRIGHT_PG_slider(PropertyGroup):
    value: _value(soft_min=0, soft_max=1)
    signed_value: _value(soft_min=-1, soft_max=1)
    free_value: _value()


class FACEWRIGHT_PG_sliders(PropertyGroup):
    rows: CollectionProperty(type=FACEWRIGHT_PG_slider)
    no_row: IntProperty(
        name="Slider",
        description="The sliders of this region",
        get=lambda _: -1,
        set=lambda _, row: None,
        options=set(),
    )
    search: StringProperty(
        name="Search",
        description="Show the sliders with these words in their name, region or action unit, "
        "such as smile left, AU12 or raiser",
        options={"TEXTEDIT_UPDATE"},
    )
    active_only: BoolProperty(
        name="Active Only",
        description="Show only the sliders that are not at rest, or that were just moved",
        options=set(),
    )

    @classmethod
    def unregister(cls) -> None:
        if bpy.app.timers.is_registered(_refresh):
            bpy.app.timers.unregister(_refresh)
        _asked.clear()
