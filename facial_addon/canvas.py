"""Flat shapes and text over the 3D view."""

from typing import Any

import blf
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..core.arrays import Floats
from .marker_view import (
    PLAIN,
    Color,
    Glyph,
)

GLYPH_RADIUS = 4.0  # pixels at interface scale 1
OUTLINE: Color = (0.02, 0.02, 0.02)
ACTIVE: Color = (1.0, 0.6, 0.15)
_FONT = 0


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
            radius = GLYPH_RADIUS + border
            if glyph in (Glyph.DISC, Glyph.RING):
                self.ring(
                    at, 0 if glyph == Glyph.DISC else GLYPH_RADIUS - 1.5 - border, radius, paint
                )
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
