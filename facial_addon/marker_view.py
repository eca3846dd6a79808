"""What the overlay shows at the present frame: world positions, glyphs and colors."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from bpy.types import Context, Object

from ..core.arrays import Floats
from ..core.markers.take import MarkerTake, Sample
from ..core.solve.binding import MarkerBinding, Role
from .properties import current_binding, current_face, current_solve, options_of
from .scene import storage
from .scene.face_parts import face_parts, rig_to_world, scene_in, transformed
from .scene.head_motion import skeleton_motion
from .scene.timing import Timing

Color = tuple[float, float, float]
# Meters of residual. Blue to red, which color-blind eyes also tell apart.
RESIDUAL_COLORS: dict[float, Color] = {
    0.0: (0.15, 0.6, 1.0),
    0.0015: (1.0, 0.9, 0.2),
    0.003: (1.0, 0.15, 0.1),
}
PLAIN: Color = (0.95, 0.95, 0.95)
HEAD: Color = (0.75, 0.55, 1.0)
EXCLUDED: Color = (0.6, 0.6, 0.6)
LANDMARK: Color = (0.3, 1.0, 0.5)


class Glyph(Enum):
    DISC = auto()  # measured
    RING = auto()  # filled
    SQUARE = auto()  # tracks the head only
    CROSS = auto()  # excluded


class Mark(NamedTuple):
    name: str
    position: Floats  # (3,) in the world
    glyph: Glyph
    color: Color
    place: Floats | None = None  # where it is bound on the skin


def residual_color(residual: float) -> Color:
    stops, colors = list(RESIDUAL_COLORS), np.array(list(RESIDUAL_COLORS.values()))
    red, green, blue = (float(np.interp(residual, stops, channel)) for channel in colors.T)
    return red, green, blue


def visible_marks(context: Context) -> list[Mark]:
    """Return the solved markers (before a solve, the bound ones), landmarks and raw markers."""
    face, options = current_face(context), options_of(context)
    if face is None or not face.visible_get():
        return []
    motion = skeleton_motion(face)
    to_world = motion @ np.array(face.matrix_world)
    marks = [
        Mark(each.name, transformed(to_world, np.array(each.position)), Glyph.SQUARE, LANDMARK)
        for each in options.landmarks
    ]
    if binding := current_binding(context):
        marks += _bound_marks(context, face, binding, motion)
    if options.show_raw:
        marks += _raw_marks(context, face)
    return [mark for mark in marks if np.isfinite(mark.position).all()]


def _bound_marks(
    context: Context, face: Object, binding: MarkerBinding, motion: Floats
) -> list[Mark]:
    to_world = motion @ rig_to_world(face)
    places = _places(context, face, binding)
    if places is None:
        places = transformed(to_world, binding.anchors)
    positions, residuals = binding.neutral, np.full(len(binding.names), np.nan)
    status = np.full(len(binding.names), Sample.MEASURED)
    info = current_solve(context)
    solve = storage.load_solve(face) if info else None
    if info and solve and solve.markers.names == binding.names:
        seconds = info.timing.seconds(context.scene.frame_current_final) - solve.times[0]
        row = int(np.clip(round(seconds * solve.markers.rate), 0, len(solve.times) - 1))
        positions, status = solve.markers.positions[row], solve.markers.status[row]
        residuals = solve.residuals[row]
        to_world = motion @ np.array(face.matrix_world) @ solve.rig_to_local

    marks = []
    for index, position in enumerate(transformed(to_world, positions)):
        name, role, residual = binding.names[index], binding.roles[index], residuals[index]
        if role == Role.EXCLUDED:
            marks.append(Mark(name, position, Glyph.CROSS, EXCLUDED))
        elif role == Role.HEAD:
            marks.append(Mark(name, position, Glyph.SQUARE, HEAD))
        else:
            glyph = Glyph.DISC if status[index] == Sample.MEASURED else Glyph.RING
            color = residual_color(residual) if np.isfinite(residual) else PLAIN
            marks.append(Mark(name, position, glyph, color, places[index]))
    return marks


def _places(context: Context, face: Object, binding: MarkerBinding) -> Floats | None:
    """Return the bound points on the evaluated mesh, or None if its vertices are others."""
    corners, first = binding.points.triangles.ravel(), 0
    found = np.empty((len(corners), 3))
    for part in [face] if corners.max() < len(face.data.vertices) else face_parts(face):
        count = len(part.data.vertices)
        vertices = part.evaluated_get(context.evaluated_depsgraph_get()).data.vertices
        if len(vertices) < count:  # more is fine: Subdivision and Mirror put the originals first
            return None
        rows = np.flatnonzero((corners >= first) & (corners < first + count))
        local = np.array([vertices[index].co for index in (corners[rows] - first).tolist()])
        found[rows] = transformed(np.array(part.matrix_world), local.reshape(-1, 3))
        first += count
    if corners.max() >= first:
        return None
    places: Floats = np.einsum("nkd,nk->nd", found.reshape(-1, 3, 3), binding.points.weights)
    return places


def _raw_marks(context: Context, face: Object) -> list[Mark]:
    """Return the recorded markers beside the head, sized to match it and seen from the front."""
    takes = storage.load_takes(scene_in(context))
    if not takes:
        return []
    take, solve = takes[0], current_solve(context)
    timing = solve.timing if solve else Timing.of(scene_in(context))
    row = round(timing.seconds(context.scene.frame_current_final) * take.rate)
    positions = take.positions[np.clip(row, 0, take.frame_count - 1)]
    if np.isnan(positions).all():
        return []
    offsets = (positions - np.nanmedian(positions, axis=0)) @ _front_view(take).T
    radius = max(float(np.nanmedian(np.linalg.norm(offsets, axis=1))), 1e-9)
    bounds = transformed(np.array(face.matrix_world), np.array(face.bound_box))
    size = np.ptp(bounds, axis=0)
    center = bounds.mean(axis=0) - [size[0], 0, 0]
    shown = center + offsets * (0.25 * size[0] / radius)
    return [Mark(name, at, Glyph.DISC, PLAIN) for name, at in zip(take.names, shown, strict=True)]


def _front_view(take: MarkerTake) -> Floats:
    """Return a rotation (3, 3) that turns the take's bulge to -Y and its length to Z."""
    frames = take.positions[:: max(take.frame_count // 20, 1)]
    seen = np.isfinite(frames[..., 0])
    fullest = np.argmax(seen.sum(axis=1))
    if seen[fullest].sum() < 3:
        return np.eye(3)
    points = frames[fullest, seen[fullest]] - np.median(frames[fullest, seen[fullest]], axis=0)
    distances = np.linalg.norm(points, axis=1)
    inner = points[distances <= np.quantile(distances, 0.8)]  # headgear would tilt the axes
    inner -= inner.mean(axis=0)
    back, _, up = np.linalg.eigh(inner.T @ inner)[1].T
    if (inner @ back) @ np.square(inner).sum(axis=1) < 0:
        back = -back
    up = up * np.sign(up[np.argmax(np.abs(up))])  # recordings have +Y or +Z up
    return np.array([np.cross(back, up), back, up])
