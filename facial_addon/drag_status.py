"""What the status bar and the view's header say during a drag."""

from typing import Any

from bpy.types import Context

from .drag_pointer import Constraint

_AXES = ("EVENT_X", "EVENT_Y", "EVENT_Z")
_KEYS = (
    (("MOUSE_LMB",), "Release to Confirm"),
    (("MOUSE_RMB", "EVENT_ESC"), "Cancel"),
    (("EVENT_SHIFT",), "Precision"),
    (_AXES, "Axis"),
    (("EVENT_SHIFT", *_AXES), "Plane"),
)


def show_keys(context: Context) -> None:
    context.workspace.status_text_set(_draw_keys)


def show_progress(
    context: Context, distance: float, constraint: Constraint | None, miss: float
) -> None:
    """Both lengths are in meters."""
    text = f"Drag {1000 * distance:.1f} mm {constraint or ''}"
    context.area.header_text_set(f"{text}   ({1000 * miss:.1f} mm short)" if miss > 1e-4 else text)


def clear(context: Context) -> None:
    if context.workspace:
        context.workspace.status_text_set(None)
    if context.area:
        context.area.header_text_set(None)
        context.area.tag_redraw()


def _draw_keys(header: Any, _: Context) -> None:
    for icons, meaning in _KEYS:
        row = header.layout.row(align=True)
        for icon in icons:
            row.label(icon=icon)
            if icon == "EVENT_ESC":  # a wide key overflows its cell
                row.separator(factor=1.5)
        row.label(text=meaning)
