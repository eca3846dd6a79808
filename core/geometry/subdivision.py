"""Which cage vertices make a vertex of a Catmull-Clark surface, and with what weights.

The rules are OpenSubdiv's, which Blender uses: boundaries are creases, and a sharpness loses one
at each level unless it is infinite.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats

INFINITE = 10.0  # sharpness
Edge = frozenset[Any]


class GridVertex(NamedTuple):
    """A subdivided polygon's vertex, in steps from its nearest corner along the two edges there."""

    corner: int
    forward: int
    backward: int


@dataclass(frozen=True)
class Scheme:
    levels: int
    smooth: bool = True  # or else only split
    limit_depth: int = 3  # how far creases are followed toward the limit; 0 for no limit surface
    keep_corners: bool = False


@dataclass(frozen=True)
class Patch:
    """A polygon, which comes first, and all that touch it. Each vertex is a row (K,) of weights."""

    polygons: Sequence[tuple[Any, ...]]
    rows: Mapping[Any, Floats]
    sharpness: Mapping[Any, float] = field(default_factory=dict)  # of vertices and `Edge`s


def grid_stencil(patch: Patch, vertex: GridVertex, scheme: Scheme) -> Floats:
    """Return the row (K,) of a vertex of the first polygon after one or more levels."""
    patch = _split(patch, vertex.corner, scheme)
    x, y, size = vertex.forward, vertex.backward, 2 ** (scheme.levels - 1)
    for _ in range(scheme.levels - 1):
        corner, x, y = _nearest_corner(x, y, size)
        patch, size = _split(patch, corner, scheme), size // 2
    corner = _nearest_corner(x, y, 1)[0]
    if not (scheme.smooth and scheme.limit_depth):
        return patch.rows[patch.polygons[0][corner]]
    for _ in range(scheme.limit_depth - scheme.levels):
        if patch.sharpness:
            patch, corner = _split(patch, corner, scheme), 0
    return _Rules(patch, scheme).limit(patch.polygons[0][corner])


def _nearest_corner(x: int, y: int, size: int) -> tuple[int, int, int]:
    """Return the quad's corner that is nearest to a place in it, and the place as seen from it."""
    views = [(x, y), (y, size - x), (size - x, size - y), (size - y, x)]
    corner = min(range(4), key=lambda each: max(views[each]))
    return corner, *views[corner]


def _split(patch: Patch, corner: int, scheme: Scheme) -> Patch:
    """Subdivide once, and return the patch of the first polygon's quad at this corner."""
    rules = _Rules(patch, scheme)
    quads = [
        (vertex, _edge(polygon, place), ("center", number), _edge(polygon, place - 1))
        for number, polygon in enumerate(patch.polygons)
        for place, vertex in enumerate(polygon)
    ]
    target = quads.pop(corner)
    quads = [target, *(quad for quad in quads if not set(quad).isdisjoint(target))]
    numbers = {old: n for n, old in enumerate(dict.fromkeys(v for quad in quads for v in quad))}
    sharpness: dict[Any, float] = {}
    for old, value in patch.sharpness.items():
        if old in numbers and _softer(value):
            if isinstance(old, frozenset):
                halves = (frozenset((numbers[old], numbers[v])) for v in old if v in numbers)
                sharpness |= dict.fromkeys(halves, _softer(value))
            else:
                sharpness[numbers[old]] = _softer(value)
    polygons = [tuple(numbers[old] for old in quad) for quad in quads]
    return Patch(polygons, {new: rules.child(old) for old, new in numbers.items()}, sharpness)


def _edge(polygon: tuple[Any, ...], place: int) -> Edge:
    return frozenset((polygon[place], polygon[(place + 1) % len(polygon)]))


def _softer(sharpness: float) -> float:
    return sharpness if sharpness >= INFINITE else max(sharpness - 1, 0.0)


class _Rules:
    def __init__(self, patch: Patch, scheme: Scheme) -> None:
        self._patch, self._scheme, self._rows = patch, scheme, patch.rows
        self._centers = [self._mean(polygon) for polygon in patch.polygons]
        self._polygons: dict[Any, list[int]] = defaultdict(list)  # at each vertex and edge
        self._neighbors: dict[Any, set[Any]] = defaultdict(set)
        for number, polygon in enumerate(patch.polygons):
            for place, vertex in enumerate(polygon):
                self._polygons[vertex].append(number)
                self._polygons[_edge(polygon, place)].append(number)
                self._neighbors[vertex] |= {polygon[place - 1], polygon[(place + 1) % len(polygon)]}

    def child(self, old: Any) -> Floats:
        """Return the row of the new vertex that stands for a polygon, an edge or a vertex."""
        if isinstance(old, tuple):
            return self._centers[old[1]]
        if isinstance(old, frozenset):
            sharp = min(self._sharpness(old), 1.0) if self._scheme.smooth else 1.0
            return (1 + sharp) / 2 * self._mean(old) + (1 - sharp) / 2 * self._around(old)
        if not self._scheme.smooth:
            return self._rows[old]
        own, edges = self._sharp_at(old)
        now = self._moved(old, own, list(edges))
        fading = [each for each in (own, *edges.values()) if 0 < each < 1]
        if not fading:
            return now
        fading += [each for each in (own, *edges.values()) if each == 1]
        later = self._moved(old, _softer(own), [v for v in edges if _softer(edges[v])])
        return later + float(np.mean(fading)) * (now - later)

    def limit(self, vertex: Any) -> Floats:
        """Return the row of the limit of a vertex among quads."""
        (own, edges), row = self._sharp_at(vertex), self._rows[vertex]
        if own or len(edges) > 2:
            return row
        if len(edges) == 2:
            return (2 * row + self._mean(edges)) / 3
        count = len(self._neighbors[vertex])
        ring = 2 * self._mean(self._neighbors[vertex]) + 4 * self._around(vertex)
        return ((count - 1) * row + ring) / (count + 5)

    def _moved(self, vertex: Any, own: float, creases: list[Any]) -> Floats:
        row, count = self._rows[vertex], len(self._neighbors[vertex])
        if own or len(creases) > 2:
            return row
        if len(creases) == 2:
            return (3 * row + self._mean(creases)) / 4
        ring = self._mean(self._neighbors[vertex]) + self._around(vertex)
        return ((count - 2) * row + ring) / count

    def _sharp_at(self, vertex: Any) -> tuple[float, dict[Any, float]]:
        """Return a vertex's sharpness, and that of its sharp edges by their other ends."""
        is_corner = self._scheme.keep_corners and len(self._polygons[vertex]) == 1
        edges = {v: self._sharpness(frozenset((vertex, v))) for v in self._neighbors[vertex]}
        own = INFINITE if is_corner else self._patch.sharpness.get(vertex, 0.0)
        return own, {other: value for other, value in edges.items() if value}

    def _sharpness(self, edge: Edge) -> float:
        return self._patch.sharpness.get(edge, 0.0) if len(self._polygons[edge]) == 2 else INFINITE

    def _mean(self, vertices: Any) -> Any:
        return sum(self._rows[vertex] for vertex in vertices) / len(vertices)

    def _around(self, element: Any) -> Any:
        numbers = self._polygons[element]
        return sum(self._centers[number] for number in numbers) / len(numbers)
