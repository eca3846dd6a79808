"""Follow points of the rig's cage to where Blender shows them."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from bpy.types import Depsgraph, Object

from ...core.arrays import Floats, Ints
from ...core.errors import FacewrightError
from ...core.geometry.surface_points import SurfacePoints
from ...core.rig.face_rig import FaceRig
from .face_parts import scene_of, transformed
from .surface_carriage import Carriage
from .surface_charts import shown_point
from .surface_layout import Layout
from .surface_parts import part_spans
from .surface_stencils import point_stencil


class Tracker:
    """Points on the visible surface, for one drag. Do not keep it across an undo step.

    `stencils` are those points on the rig, subdivided as Blender does it. `to_world` (N, 3, 3)
    takes a displacement of each in rig space to one in the world, as the head now stands.
    """

    def __init__(self, face: Object, rig: FaceRig, points: SurfacePoints) -> None:
        self._face, self._points = face, points
        if part_spans(face)[-1][2] != len(rig.neutral.positions):
            raise FacewrightError(f"'{face.name}' has changed since it was read. Try again.")
        depsgraph, carriage = _depsgraph(face), Carriage(face)
        stencils: list[dict[int, float]] = [{}] * len(points)
        self.to_world: Floats = np.empty((len(points), 3, 3))
        self._shown = []
        for part, start, rows in _by_part(face, points):
            layout = Layout(part, depsgraph, fresh=True)
            self._shown.append((part, rows, *_shown(layout, points[rows], start)))
            for row in rows:
                stencil = point_stencil(layout, points.triangles[row] - start, points.weights[row])
                stencils[row] = {start + vertex: share for vertex, share in stencil.items()}
                self.to_world[row] = carriage.to_world(part, stencil)
        self.stencils = _padded(stencils)

    def locations(self) -> Floats:
        """Return where Blender shows the points (N, 3) now, in the world."""
        depsgraph, locations = _depsgraph(self._face), np.empty((len(self._points), 3))
        for part, rows, vertices, weights in self._shown:
            locations[rows] = _located(part.evaluated_get(depsgraph), vertices, weights)
        return locations


def visible_locations(face: Object, depsgraph: Depsgraph, points: SurfacePoints) -> Floats:
    """Return where Blender shows the points (N, 3) in the world. It changes nothing."""
    locations = np.empty((len(points), 3))
    for part, start, rows in _by_part(face, points):
        layout = Layout(part, depsgraph)
        locations[rows] = _located(layout.evaluated, *_shown(layout, points[rows], start))
    return locations


def _by_part(face: Object, points: SurfacePoints) -> Iterator[tuple[Object, int, Ints]]:
    """Yield each part that has points, its first vertex in the rig, and the points' rows."""
    if not len(points):
        return
    low, high = points.triangles.min(axis=1), points.triangles.max(axis=1)
    left = len(points)
    for part, start, end in part_spans(face):
        if len(rows := np.flatnonzero((low >= start) & (high < end))):
            left -= len(rows)
            yield part, start, rows
    if left:
        raise FacewrightError(
            f"A point is not on '{face.name}', whose mesh may have changed. Pick it again."
        )


def _shown(layout: Layout, points: SurfacePoints, start: int) -> tuple[Ints, Floats]:
    vertices, weights = points.triangles - start, points.weights
    if layout.levels:
        shown = [shown_point(layout, *each) for each in zip(vertices, weights, strict=True)]
        vertices, weights = np.array([s.vertices for s in shown]), np.array([s[1] for s in shown])
    else:
        vertices = layout.shown(vertices)
    if vertices.min() < 0 or vertices.max() >= len(layout.mesh.vertices):
        raise FacewrightError(
            f"A modifier hides a point of '{layout.part.name}'. Remove the pin there, or turn the "
            "modifier off in the viewport."
        )
    return vertices, weights


def _located(evaluated: Object, vertices: Ints, weights: Floats) -> Floats:
    every = evaluated.data.vertices
    corners = np.array([every[each].co[:] for each in vertices.ravel().tolist()])
    local = (weights[:, None] @ corners.reshape(*vertices.shape, 3))[:, 0]
    return transformed(np.array(evaluated.matrix_world), local)


def _depsgraph(face: Object) -> Depsgraph:
    scene = scene_of(face)
    if scene == bpy.context.scene:
        return bpy.context.evaluated_depsgraph_get()
    layer: Any = scene.view_layers[0]
    layer.update()
    depsgraph: Depsgraph = layer.depsgraph
    return depsgraph


def _padded(stencils: list[dict[int, float]]) -> SurfacePoints:
    width = max([3, *map(len, stencils)])
    vertices, weights = np.empty((len(stencils), width), int), np.zeros((len(stencils), width))
    for row, stencil in enumerate(stencils):
        ranked = sorted(stencil, key=lambda vertex: -stencil[vertex])
        vertices[row] = ranked + ranked[:1] * (width - len(ranked))
        weights[row, : len(ranked)] = [stencil[vertex] for vertex in ranked]
    return SurfacePoints(vertices, weights)
