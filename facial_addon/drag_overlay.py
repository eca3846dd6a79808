"""What the drag tool finds under the mouse, and what it draws: pins, hover ring and drag."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import bpy
import gpu
import numpy as np
from bpy.types import Context, Object
from mathutils import Matrix

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.geometry.surface_points import SurfacePoints
from .canvas import ACTIVE, OUTLINE, Canvas
from .drag_pointer import Pointer, View
from .drag_properties import posed_face, tool_is_active
from .marker_view import Color
from .scene.pins import Pin, place_pins
from .scene.surface_picking import pick_surface
from .scene.surface_tracking import visible_locations

if TYPE_CHECKING:
    from .drag_session import DragSession

_HOLDING: Color = (0.95, 0.2, 0.2)
_HANDLE: Color = (0.25, 0.75, 1.0)
_WHITE: Color = (1.0, 1.0, 1.0)
_BAR: Color = (0.13, 0.13, 0.13)
_BAR_FILL: Color = (0.28, 0.45, 0.7)
_BAR_WIDTH, _LISTED = 190, 8
_RADIUS = 5.5  # pixels at interface scale 1
_GRAB_RADIUS = 11.0
_RING_RADIUS = 13.0
_LIFT = 0.025  # of the face's size: how far below the skin a pin still counts as in sight
_HIDDEN_OPACITY = 0.18


class Target(NamedTuple):
    """What is under the mouse: a pin, or a point of the skin with its normal."""

    face: Object
    point: SurfacePoints
    location: Floats
    normal: Floats | None = None
    pin: Pin | None = None


class Hover(NamedTuple):
    """It holds no Blender data, which an undo would free."""

    scope: tuple[Any, ...]
    location: Floats
    normal: Floats | None
    pin: str


class Grab(NamedTuple):
    target: Target
    session: "DragSession"
    pointer: Pointer


@dataclass
class Feedback:
    hover: Hover | None = None
    grab: Grab | None = None


feedback = Feedback()
_handlers: list[Any] = []


def add() -> None:
    for draw, stage in ((_draw_in_depth, "POST_VIEW"), (_draw_labels, "POST_PIXEL")):
        add_handler: Any = bpy.types.SpaceView3D.draw_handler_add
        _handlers.append(add_handler(draw, (), "WINDOW", stage))
    bpy.app.handlers.depsgraph_update_post.append(_forget_hover)


def remove() -> None:
    bpy.app.handlers.depsgraph_update_post.remove(_forget_hover)
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
    feedback.hover = None
    cancel_grab()  # Blender drops a running operator without telling it


def cancel_grab() -> None:
    grab, feedback.grab = feedback.grab, None
    if grab:
        grab.session.cancel()


def view_of(context: Context) -> View:
    size = (context.region.width, context.region.height)
    return View(np.array(context.region_data.perspective_matrix), size)


def target_at(context: Context, pixel: Floats) -> Target | None:
    """Return the nearest pin in sight within reach of the pixel, or else the skin under it."""
    face = _shown_face(context)
    if face is None:
        return None
    view, graph, placed = view_of(context), context.evaluated_depsgraph_get(), place_pins(face)

    def skin_at(at: Floats) -> Any:
        return pick_surface(face, graph, *(each.tolist() for each in view.ray(at)))

    if placed.pins:
        locations = visible_locations(face, graph, placed.points)
        pixels = view.project(locations)[:, :2]
        away = np.linalg.norm(pixels - pixel, axis=1) / context.preferences.system.ui_scale
        for n in sorted(np.flatnonzero(away < _GRAB_RADIUS), key=lambda n: away[n]):
            cover, sight = skin_at(pixels[n]), view.ray(pixels[n])[1]
            if cover is None or (locations[n] - cover.location) @ sight < _lift(face):
                return Target(face, placed.points[n : n + 1], locations[n], pin=placed.pins[n])
    hit = skin_at(pixel)
    return Target(face, hit.point, np.array(hit.location), np.array(hit.normal)) if hit else None


def show_hover(context: Context, target: Target | None) -> None:
    if target or feedback.hover:
        context.region.tag_redraw()
    feedback.hover = target and Hover(
        _scope(context), target.location, target.normal, target.pin.name if target.pin else ""
    )


@bpy.app.handlers.persistent
def _forget_hover(*_: Any) -> None:
    feedback.hover = None


def _scope(context: Context) -> tuple[Any, ...]:
    """What a hover is true for: it no longer marks the mouse once any of this changes."""
    view = np.array(context.region_data.perspective_matrix).tobytes()
    return context.region.as_pointer(), context.scene.frame_current, view


def _hover(context: Context) -> Hover | None:
    hover = feedback.hover
    return hover if hover and hover.scope == _scope(context) and tool_is_active(context) else None


def _shown_face(context: Context) -> Object | None:
    face, space = posed_face(context), context.space_data
    return face if face and face.visible_get(viewport=space) else None  # type: ignore[arg-type]


def _lift(face: Object) -> float:
    return _LIFT * float(min(face.dimensions[:]))


def _draw_in_depth() -> None:
    context = bpy.context
    if not (tool_is_active(context) and context.space_data.overlay.show_overlays):
        return
    view, scale = view_of(context), context.preferences.system.ui_scale
    handles, cursor, hover = Canvas(scale), Canvas(scale), _hover(context)
    try:
        grab, graph = feedback.grab, context.evaluated_depsgraph_get()
        face = grab.target.face if grab else _shown_face(context)
        if face is None:
            return
        if grab:
            shown = grab.session.locations(graph)
            _paint_pins(handles, view, grab.session.pins.pins, shown[1:], _lift(face))
            _paint_grab(context, cursor, view, grab.pointer, shown[0], max(face.dimensions[:]))
        else:
            placed = place_pins(face)
            shown = visible_locations(face, graph, placed.points)
            _paint_pins(handles, view, placed.pins, shown, _lift(face))
            if hover:
                _paint_hover(cursor, view, hover, scale)
    except (FacewrightError, ReferenceError):  # the panel or the drag says what is wrong
        return
    width, height = context.region.width, context.region.height
    from_pixels = Matrix.Translation((-1, -1, 0)) @ Matrix.Diagonal((2 / width, 2 / height, 1, 1))
    stack: Any = gpu.matrix  # its type stubs have no return values
    with stack.push_pop(), stack.push_pop_projection():
        gpu.matrix.load_identity()
        gpu.matrix.load_projection_matrix(from_pixels)
        gpu.state.blend_set("ALPHA")
        gpu.state.depth_mask_set(False)
        handles.draw(_HIDDEN_OPACITY)
        gpu.state.depth_test_set("LESS_EQUAL")  # what the face hides keeps only its faint coat
        handles.draw()
        gpu.state.depth_test_set("NONE")
        cursor.draw()
        gpu.state.blend_set("NONE")


def _draw_labels() -> None:
    context = bpy.context
    if not context.space_data.overlay.show_overlays:
        return
    scale = context.preferences.system.ui_scale
    canvas = Canvas(scale)
    if feedback.grab:
        toolbar = next(each for each in context.area.regions if each.type == "TOOLS")
        corner = np.array([toolbar.width + 20 * scale, context.region.height / 2])
        _paint_sliders(canvas, corner, feedback.grab.session.most_moved(_LISTED), scale)
    elif (hover := _hover(context)) and hover.pin:
        at = view_of(context).project(hover.location)[:2]
        canvas.ring(at, _RADIUS + 3, _RADIUS + 5, _WHITE)
        canvas.label(at + np.array([4, 10]) * scale, hover.pin, _WHITE)
    canvas.draw()


def _paint_sliders(canvas: Canvas, corner: Floats, values: dict[str, float], scale: float) -> None:
    """List the sliders that are moving, for those who work with the sidebar closed."""
    across = np.array([_BAR_WIDTH * scale, 0])
    for row, (name, value) in enumerate(values.items()):
        left = corner - np.array([0, 22 * row * scale])
        canvas.line(left, left + across, 19, _BAR)
        canvas.line(left, left + across * min(abs(value), 1), 19, _BAR_FILL)
        canvas.label(left - np.array([5 * scale, 0]), f"{value:.2f}  {name}", _WHITE)


def _paint_pins(
    canvas: Canvas, view: View, pins: list[Pin], locations: Floats, lift: float
) -> None:
    for pin, location, at in zip(pins, locations, view.project(locations)[:, :2], strict=True):
        if np.isfinite(at).all():
            canvas.depth = view.project(location - lift * view.ray(at)[1])[2]
            inner = 0.0 if pin.holds else _RADIUS - 2.2
            canvas.ring(at, max(inner - 1, 0), _RADIUS + 1, OUTLINE)
            canvas.ring(at, inner, _RADIUS, _HOLDING if pin.holds else _HANDLE)


def _paint_hover(canvas: Canvas, view: View, hover: Hover, scale: float) -> None:
    """Lay a ring on the skin."""
    if hover.normal is None:
        return
    center = view.project(hover.location)
    rim = view.unproject(center[:2] + np.array([_RING_RADIUS * scale, 0]), center[2])
    tangents = np.linalg.svd(hover.normal[None])[2][1:] * np.linalg.norm(rim - hover.location)
    angles = np.linspace(0, 2 * np.pi, 25)
    ring = view.project(hover.location + np.c_[np.cos(angles), np.sin(angles)] @ tangents)[:, :2]
    for width, color in ((3.6, OUTLINE), (2.0, _WHITE)):
        for start, end in pairwise(ring):
            canvas.line(start, end, width, color)
        canvas.ring(center[:2], 0, 0.8 * width, color)


def _paint_grab(
    context: Context, canvas: Canvas, view: View, pointer: Pointer, location: Floats, size: float
) -> None:
    if constraint := pointer.constraint:
        theme = context.preferences.themes[0].user_interface
        for index in (n for n in range(3) if (n == constraint.axis) != constraint.plane):
            reach = np.outer([-0.5, 0.5], pointer.axis(index)) * size
            start, end = view.project(pointer.origin + reach)[:, :2]
            canvas.line(start, end, 1.5, tuple(getattr(theme, f"axis_{'xyz'[index]}")))
    at, goal = view.project(np.array([location, pointer.origin + pointer.translation()]))[:, :2]
    canvas.line(at, goal, 1.5, ACTIVE)  # shows only when the point falls short
    canvas.ring(goal, 0, 2.5, ACTIVE)
    canvas.ring(at, 0, _RADIUS + 1, OUTLINE)
    canvas.ring(at, 0, _RADIUS, ACTIVE)
