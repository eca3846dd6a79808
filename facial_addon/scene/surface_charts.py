"""Go between a point on a part's cage and the same point on the mesh that Blender shows.

A polygon is laid flat as a regular one, on which the cage's triangles and the subdivided ones
both have their places.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.geometry.subdivision import GridVertex
from .surface_layout import Layout


class Chart(NamedTuple):
    """A subdivided polygon."""

    polygon: int
    cage: list[int]  # its vertices
    triangles: Ints  # (T, 3) of evaluated vertices
    flat: Floats  # (T, 3, 2)
    grid: dict[int, GridVertex]  # by evaluated vertex

    def to_cage(self, triangle: int, weights: Floats) -> tuple[Ints, Floats]:
        """Return the cage vertices (3,) and weights of a point in one of the triangles."""
        fan = np.array([(0, n, n + 1) for n in range(1, len(self.cage) - 1)])
        found, shares = _containing(_outline(len(self.cage))[fan], weights @ self.flat[triangle])
        return np.array(self.cage)[fan[found]], shares


class ShownPoint(NamedTuple):
    """A point as a blend of evaluated vertices. With no chart they stand for cage vertices."""

    vertices: Ints  # (3,); -1 where masked
    weights: Floats
    chart: Chart | None = None


def shown_point(layout: Layout, vertices: Ints, weights: Floats) -> ShownPoint:
    """Return where a point, given by three vertices of the cage and their weights, is shown."""
    if layout.levels and len(used := set(vertices[weights != 0].tolist())) > 1:
        for polygon in layout.polygons_at(min(used)):
            if used <= set(cage := layout.polygon(polygon)) and (
                chart := chart_of(layout, polygon)
            ):
                places = [cage.index(each) if each in used else 0 for each in vertices]
                found, shares = _containing(chart.flat, weights @ _outline(len(cage))[places])
                return ShownPoint(chart.triangles[found], shares, chart)
    return ShownPoint(layout.shown(vertices), weights)


def chart_of(layout: Layout, polygon: int) -> Chart | None:
    """Return None if the polygon is not subdivided, or a later modifier has cut it up."""
    cage, first = layout.polygon(polygon), int(layout.shown_polygons[polygon])
    if not layout.levels or first < 0:
        return None
    steps, count = 2 ** (layout.levels - 1), len(cage)  # from a corner to the middle of an edge
    polygons = layout.mesh.polygons
    last = min(first + count * steps**2, len(polygons))
    quads = [polygons[number].vertices[:] for number in range(first, last)]
    neighbors = defaultdict(set)
    for quad in quads:
        for one, other in zip(quad, (*quad[1:], quad[0]), strict=True):
            neighbors[one].add(other)
            neighbors[other].add(one)
    corners = layout.shown(np.array(cage)).tolist()
    is_grid = len(neighbors) == count * steps * (steps + 1) + 1 and {*map(len, quads)} == {4}
    if not is_grid or not neighbors.keys() >= set(corners):
        return None

    # A vertex is known by its distances from the corners, whatever order Blender made them in.
    distances = [_distances(neighbors, corner) for corner in corners]
    if len(distances[0]) < len(neighbors):
        return None
    outline, grid, flat = _outline(count), {}, {}
    for vertex in neighbors:
        away = [each[vertex] for each in distances]
        near = away.index(min(away))
        forward = (away[near] - away[(near + 1) % count]) // 2 + steps
        grid[vertex] = GridVertex(near, forward, away[near] - forward)
        s, t = forward / steps, grid[vertex].backward / steps
        here, ahead, behind = outline[near], outline[(near + 1) % count], outline[near - 1]
        flat[vertex] = (1 - t) * ((1 - s / 2) * here + s / 2 * ahead)
        flat[vertex] += t * (1 - s) * (here + behind) / 2
    triangles = np.array(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    places = np.array([[flat[vertex] for vertex in row] for row in triangles.tolist()])
    return Chart(polygon, cage, triangles, places, grid)


def _distances(neighbors: dict[int, set[int]], start: int) -> dict[int, int]:
    distances, waiting = {start: 0}, [start]
    for vertex in waiting:
        for other in neighbors[vertex] - distances.keys():
            distances[other] = distances[vertex] + 1
            waiting.append(other)
    return distances


def _outline(count: int) -> Floats:
    angles = 2 * np.pi * np.arange(count) / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _containing(triangles: Floats, point: Floats) -> tuple[int, Floats]:
    """Return which of the flat triangles (T, 3, 2) holds the point, and its weights there."""
    spokes = triangles - point
    one, other = spokes[:, [1, 2, 0]], spokes[:, [2, 0, 1]]
    areas = one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0]
    weights = areas / areas.sum(axis=1, keepdims=True)
    best = int(weights.min(axis=1).argmax())
    inside = np.maximum(weights[best], 0)
    return best, inside / inside.sum()
