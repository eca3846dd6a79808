"""Draws the markers and their legend over the 3D view."""

from collections.abc import Sequence
from typing import Any

import bpy
import gpu
import numpy as np
from bpy.types import Context

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from .canvas import ACTIVE, GLYPH_RADIUS, OUTLINE, Canvas
from .drag_properties import tool_is_active
from .marker_view import (
    EXCLUDED,
    HEAD,
    PLAIN,
    RESIDUAL_COLORS,
    Color,
    Glyph,
    Mark,
    visible_marks,
)
from .properties import active_marker, current_solve, current_take, options_of

_FAINT = 0.15  # opacity

_handlers: list[Any] = []


def add() -> None:
    _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))


def remove() -> None:
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")


def _draw() -> None:
    context = bpy.context
    if not (options_of(context).show_markers and context.space_data.overlay.show_overlays):
        return
    try:
        marks = visible_marks(context)
    except FacewrightError:  # data from a newer version; the panel says so
        return
    if marks:
        canvas = Canvas(context.preferences.system.ui_scale)
        # They would hide the lips that are being dragged, and say nothing outside their take.
        is_faint = tool_is_active(context) or _is_outside_the_take(context)
        _paint_marks(context, canvas, marks, "" if is_faint else active_marker(context))
        if not is_faint:
            _paint_legend(context, canvas, marks)
        gpu.state.blend_set("ALPHA")
        canvas.draw(_FAINT if is_faint else 1.0)
        gpu.state.blend_set("NONE")


def _is_outside_the_take(context: Context) -> bool:
    take, solve = current_take(context), current_solve(context)
    if take is None or solve is None:
        return False
    first, last = solve.timing.frames(np.array([0, take.frame_count / take.rate]))
    return not first - 1 < context.scene.frame_current_final < last + 1


def _paint_marks(
    context: Context, canvas: Canvas, marks: Sequence[Mark], active: str | None
) -> None:
    options = options_of(context)
    view = np.array(context.region_data.perspective_matrix)
    half = np.array([context.region.width, context.region.height]) / 2

    def pixel(position: Floats | None) -> Floats | None:
        if position is None:
            return None
        clip = view[:, :3] @ position + view[:, 3]
        return (clip[:2] / clip[3] + 1) * half if clip[3] > 0 else None

    for mark in marks:
        if (at := pixel(mark.position)) is None:
            continue
        is_active = mark.name == active
        place = pixel(mark.place) if options.show_places or is_active else None
        if place is not None:
            canvas.line(at, place, 1.2, ACTIVE if is_active else OUTLINE)
        canvas.glyph(at, mark.glyph, mark.color)
        if place is not None:
            _paint_place(canvas, place)
        if is_active:
            canvas.ring(at, GLYPH_RADIUS + 2.5, GLYPH_RADIUS + 4.5, ACTIVE)
        if is_active or options.show_names:
            canvas.label(at, mark.name, ACTIVE if is_active else PLAIN)


def _paint_place(canvas: Canvas, at: Floats) -> None:
    canvas.ring(at, 0, 2.2, OUTLINE)
    canvas.ring(at, 0, 1.2, PLAIN)


def _paint_legend(context: Context, canvas: Canvas, marks: Sequence[Mark]) -> None:
    rows: list[tuple[Glyph | None, Color, str]] = []
    if current_solve(context):
        for residual, color in RESIDUAL_COLORS.items():
            beyond = " or more" if residual == max(RESIDUAL_COLORS) else ""
            rows.append((Glyph.DISC, color, f"Residual {1000 * residual:g} mm{beyond}"))
        rows.append((Glyph.RING, PLAIN, "Filled gap"))
    colors = {mark.color for mark in marks}
    rows += [(Glyph.SQUARE, HEAD, "Head marker")] * (HEAD in colors)
    rows += [(Glyph.CROSS, EXCLUDED, "Excluded")] * (EXCLUDED in colors)
    if options_of(context).show_places and any(mark.place is not None for mark in marks):
        rows.append((None, PLAIN, "Place on the skin"))
    scale = context.preferences.system.ui_scale
    for line, (glyph, color, text) in enumerate(reversed(rows)):
        at = np.array([24.0, 22 + 18 * line]) * scale
        if glyph is None:
            _paint_place(canvas, at)
        else:
            canvas.glyph(at, glyph, color)
        canvas.label(at, text)
