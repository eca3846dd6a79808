"""Follow points of the rig's cage to where Blender shows them."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import bpy
import numpy as np
from bpy.types import Depsgraph, Object

from ...core.arrays import Floats, Ints
from ...core.errors import FacewrightError
from ...core.geometry.surface_points import SurfacePoints
from ...core.rig.face_rig import FaceRig
from .face_parts import scene_of
from .surface_carriage import Carriage
from .surface_charts import shown_point
from .surface_layout import Layout
from .surface_parts import part_spans
from .surface_stencils import point_stencil

_MAX_KEPT = 32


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
        _shares.clear()  # they miss an edit that keeps a mesh's counts
        for part, start, rows in _by_part(face, points):
            if part.show_only_shape_key and part.data.shape_keys:
                raise FacewrightError(
                    f"'{part.name}' shows only its active shape key. Unpin it to pose the face."
                )
            layout = Layout(part, depsgraph, fresh=True)
            _share(face, layout, rows, points[rows], start)  # refuses a hidden point
            for row in rows:
                stencil = point_stencil(layout, points.triangles[row] - start, points.weights[row])
                stencils[row] = {start + vertex: share for vertex, share in stencil.items()}
                self.to_world[row] = carriage.to_world(part, stencil)
        self.stencils = _padded(stencils)

    def locations(self) -> Floats:
        """Return where Blender shows the points (N, 3) now, in the world."""
        return visible_locations(self._face, _depsgraph(self._face), self._points)


class _Share(NamedTuple):
    """The points on one part, each as its row and its evaluated vertices with their weights."""

    part: str  # empty for the face
    counts: tuple[int, ...]
    blends: list[tuple[int, list[tuple[int, float]]]]


_shares: dict[tuple[Any, ...], list[_Share]] = {}  # of the points that were drawn lately


def visible_locations(face: Object, depsgraph: Depsgraph, points: SurfacePoints) -> Floats:
    """Return where Blender shows the points (N, 3) in the world. It changes nothing."""
    which = points.triangles.tobytes() + points.weights.tobytes()
    key = (face.session_uid, len(bpy.data.objects), which)
    locations = _located(face, depsgraph, _shares[key], len(points)) if key in _shares else None
    if locations is None:
        if len(_shares) >= _MAX_KEPT:
            _shares.clear()
        _shares[key] = [
            _share(face, Layout(part, depsgraph), rows, points[rows], start)
            for part, start, rows in _by_part(face, points)
        ]
        locations = _located(face, depsgraph, _shares[key], len(points))
    return cast(Floats, locations)


def _located(face: Object, graph: Depsgraph, shares: list[_Share], count: int) -> Floats | None:
    """Return None if a mesh has changed. For so few points, numpy is slower than this."""
    rows: list[Any] = [None] * count
    for name, counts, blends in shares:
        part = scene_of(face).objects.get(name) if name else face
        if part is None or _counts(evaluated := part.evaluated_get(graph)) != counts:
            return None
        every, matrix = evaluated.data.vertices, evaluated.matrix_world
        for row, ((vertex, weight), *others) in blends:
            local = weight * every[vertex].co
            for vertex, weight in others:
                local += weight * every[vertex].co
            rows[row] = (matrix @ local)[:]
    return np.array(rows).reshape(count, 3)


def _counts(evaluated: Object) -> tuple[int, ...]:
    mesh = evaluated.data
    return evaluated.original.mode == "EDIT", len(mesh.vertices), len(mesh.loops)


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


def _share(face: Object, layout: Layout, rows: Ints, points: SurfacePoints, start: int) -> _Share:
    vertices: Ints = points.triangles - start
    weights = points.weights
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
    blends = [
        (row, [pair for pair in zip(*point, strict=True) if pair[1]])
        for row, *point in zip(rows.tolist(), vertices.tolist(), weights.tolist(), strict=True)
    ]
    name = "" if layout.part == face else layout.part.name
    return _Share(name, _counts(layout.evaluated), blends)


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
