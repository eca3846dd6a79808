"""Draws the markers and their legend over the 3D view."""

from collections.abc import Sequence
from typing import Any

import blf
import bpy
import gpu
import numpy as np
from bpy.types import Context
from gpu_extras.batch import batch_for_shader

from ..core.arrays import Floats
from ..core.errors import FacewrightError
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

_RADIUS = 4.0  # pixels at interface scale 1
OUTLINE: Color = (0.02, 0.02, 0.02)
ACTIVE: Color = (1.0, 0.6, 0.15)
_FONT = 0
_FAINT = 0.15  # opacity

_handlers: list[Any] = []


def add() -> None:
    _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))


def remove() -> None:
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")


class Canvas:
    """Collects flat triangles and text. Wide points and lines differ between GPU backends."""

    _ANGLES = np.linspace(0, 2 * np.pi, 17)
    _CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])

    def __init__(self, scale: float) -> None:
        self.depth = 0.0  # of the shapes that are added next
        self._scale = scale
        self._triangles: list[Floats] = []
        self._colors: list[Color] = []
        self._texts: list[tuple[Floats, str, Color]] = []

    def ring(self, at: Floats, inner: float, outer: float, color: Color) -> None:
        near, far = (at + radius * self._scale * self._CIRCLE for radius in (inner, outer))
        self._quads(near[:-1], far[:-1], far[1:], near[1:], color)

    def line(self, start: Floats, end: Floats, width: float, color: Color) -> None:
        along = (end - start) / max(float(np.linalg.norm(end - start)), 1e-9)
        side = np.array([-along[1], along[0]]) * width * self._scale / 2
        self._quads(start - side, start + side, end + side, end - side, color)

    def glyph(self, at: Floats, glyph: Glyph, color: Color) -> None:
        for border, paint in ((1.0, OUTLINE), (0.0, color)):
            radius = _RADIUS + border
            if glyph in (Glyph.DISC, Glyph.RING):
                self.ring(at, 0 if glyph == Glyph.DISC else _RADIUS - 1.5 - border, radius, paint)
            elif glyph == Glyph.SQUARE:
                half = np.array([radius - 0.5, 0]) * self._scale
                self.line(at - half, at + half, 2 * radius - 1, paint)
            else:
                for arm in np.array([[1, 1], [1, -1]]) * radius * self._scale:
                    self.line(at - arm, at + arm, 1.8 + 2 * border, paint)

    def label(self, beside: Floats, text: str, color: Color = PLAIN) -> None:
        self._texts.append((beside + np.array([11, -4]) * self._scale, text, color))

    def draw(self, opacity: float = 1.0) -> None:
        if not self._triangles:
            return
        colors = np.repeat(self._colors, [len(each) for each in self._triangles], axis=0)
        content: Any = {
            "pos": np.concatenate(self._triangles).astype(np.float32),
            "color": np.pad(colors, ((0, 0), (0, 1)), constant_values=opacity).astype(np.float32),
        }
        shader = gpu.shader.from_builtin("SMOOTH_COLOR")
        batch_for_shader(shader, "TRIS", content).draw(shader)
        blf.size(_FONT, 11 * self._scale)
        blf.enable(_FONT, blf.SHADOW)
        blf.shadow(_FONT, 6, 0, 0, 0, 1)
        taken: list[tuple[float, float, float]] = []
        for (x, y), text, color in sorted(self._texts, key=lambda each: each[2] != ACTIVE):
            end, height = x + blf.dimensions(_FONT, text)[0], 12 * self._scale
            if any(x < right and left < end and abs(y - at) < height for left, right, at in taken):
                continue  # zooming in makes room for it
            taken.append((x, end, y))
            blf.position(_FONT, round(x), round(y), 0)
            blf.color(_FONT, *color, 1)
            blf.draw(_FONT, text)
        blf.disable(_FONT, blf.SHADOW)

    def _quads(self, a: Floats, b: Floats, c: Floats, d: Floats, color: Color) -> None:
        flat = np.stack([a, b, c, a, c, d], axis=-2).reshape(-1, 2)
        self._triangles.append(np.column_stack([flat, np.full(len(flat), self.depth)]))
        self._colors.append(color)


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
            canvas.ring(at, _RADIUS + 2.5, _RADIUS + 4.5, ACTIVE)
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
