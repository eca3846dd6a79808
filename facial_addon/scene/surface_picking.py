"""Turn a ray at the face as Blender shows it into a point on the rig's cage."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object
from mathutils import Vector
from mathutils.geometry import closest_point_on_tri, tessellate_polygon

from ...core.arrays import Floats, Ints
from ...core.geometry.surface_points import SurfacePoints
from .bulk import mesh_positions
from .surface_charts import Chart, chart_of
from .surface_layout import Layout
from .surface_parts import part_spans, part_vertex, rig_vertex

__all__ = ["Hit", "part_vertex", "pick_surface", "rig_vertex"]

_ON, _NEAR = 1e-5, 0.01  # of a part's size: on its skin, or on a shell that Solidify adds
_NEIGHBORS = 8


class Hit(NamedTuple):
    """A point on the rig's joined cage, and where it is shown in the world."""

    point: SurfacePoints
    location: Floats
    normal: Floats


class _Nearest(NamedTuple):
    distance: float
    vertices: Ints
    weights: Floats


def pick_surface(
    face: Object, depsgraph: Depsgraph, origin: Sequence[float], direction: Sequence[float]
) -> Hit | None:
    """Return the first point of the face's visible parts that a world ray meets.

    Copies that Mirror or Array make have no points of their own, and give None.
    """
    hits = []
    for part, start, _ in part_spans(face):
        evaluated: Any = part.evaluated_get(depsgraph)
        if not (evaluated.is_evaluated and part.visible_get() and len(evaluated.data.polygons)):
            continue
        to_local = evaluated.matrix_world.inverted_safe()
        ray = to_local @ Vector(origin), to_local.to_3x3() @ Vector(direction)
        found, local, normal, polygon = evaluated.ray_cast(*ray, depsgraph=depsgraph)
        if found:
            world = evaluated.matrix_world @ local
            normal = (to_local.to_3x3().transposed() @ normal).normalized()
            hits.append(
                ((world - Vector(origin)).length, part, start, local, polygon, world, normal)
            )
    if not hits:
        return None
    _, part, start, local, polygon, world, normal = min(hits, key=lambda hit: hit[0])
    nearest = _on_cage(Layout(part, depsgraph), local, polygon)
    if nearest is None:
        return None
    point = SurfacePoints(start + nearest.vertices[None], nearest.weights[None])
    return Hit(point, np.array(world), np.array(normal))


def _on_cage(layout: Layout, local: Vector, polygon: int) -> _Nearest | None:
    bounds: Any = layout.evaluated.bound_box
    size = (Vector(bounds[6]) - Vector(bounds[0])).length
    # Depending on the modifiers, Blender names the cage's polygon or the evaluated one.
    firsts = layout.shown_polygons
    likely = [int(np.where(firsts <= polygon, firsts, -1).argmax())] if len(firsts) else []
    found = _nearest(layout, local, [*likely, *([polygon] if 0 <= polygon < len(firsts) else [])])
    if found is None or found.distance > _ON * size:
        found = _nearest(layout, local, _polygons_near(layout, local))
    return found if found and found.distance <= _NEAR * size else None


def _polygons_near(layout: Layout, local: Vector) -> list[int]:
    positions = mesh_positions(layout.mesh)
    shown = layout.shown(np.arange(len(layout.cage.vertices)))
    distances = np.where(shown < 0, np.inf, np.linalg.norm(positions[shown] - local[:], axis=1))
    return layout.polygons_at(np.argsort(distances)[:_NEIGHBORS])


def _nearest(layout: Layout, local: Vector, polygons: Iterable[int]) -> _Nearest | None:
    vertices = layout.mesh.vertices
    best: tuple[float, Chart | None, int, Ints, list[Vector], Vector] | None = None
    for polygon in dict.fromkeys(p for p in polygons if layout.shown_polygons[p] >= 0):
        if chart := chart_of(layout, polygon):
            own = triangles = chart.triangles
        else:
            own = _triangles(layout, polygon)
            triangles = layout.shown(own)
        for number, triangle in enumerate(triangles.tolist()):
            corners = [vertices[each].co for each in triangle]
            closest: Any = closest_point_on_tri(local, *corners)
            distance = (closest - local).length
            if distance < (best[0] if best else np.inf):
                best = distance, chart, number, own[number], corners, closest
    if best is None:
        return None
    distance, chart, number, triangle, corners, closest = best
    a, b, c = np.array(corners)
    along = np.linalg.lstsq(np.column_stack([b - a, c - a]), np.array(closest) - a, rcond=None)[0]
    weights = np.maximum([1 - along.sum(), *along], 0)
    weights /= weights.sum()
    return _Nearest(distance, *(chart.to_cage(number, weights) if chart else (triangle, weights)))


def _triangles(layout: Layout, polygon: int) -> Ints:
    """Return a polygon's triangles (T, 3) of cage vertices, if possible as Blender draws them."""
    cage, number = np.array(layout.polygon(polygon)), int(layout.shown_polygons[polygon])
    mesh, to_cage = layout.mesh, dict(zip(layout.shown(cage).tolist(), cage, strict=True))
    if number < len(mesh.polygons) and {*mesh.polygons[number].vertices} == to_cage.keys():
        first = mesh.polygons[number].loop_start - 2 * number
        drawn = mesh.loop_triangles[first : first + len(cage) - 2]
        return np.array([[to_cage[each] for each in triangle.vertices] for triangle in drawn])
    if len(cage) == 4:  # a modifier has cut it along one diagonal or the other
        return cage[[(0, 1, 2), (0, 2, 3), (0, 1, 3), (1, 2, 3)],]
    corners = [mesh.vertices[each].co for each in to_cage]
    return cage[np.array(tessellate_polygon([corners]), int).reshape(-1, 3)]
