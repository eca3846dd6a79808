"""The weights on a part's cage vertices that give a point of its subdivided surface."""

from collections import defaultdict
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.geometry.subdivision import INFINITE, GridVertex, Patch, grid_stencil
from .surface_charts import shown_point
from .surface_layout import Layout


def point_stencil(layout: Layout, vertices: Ints, weights: Floats) -> dict[int, float]:
    """Return the weight of each cage vertex in a point that is given on the cage."""
    shown = shown_point(layout, vertices, weights)
    stencil: dict[int, float] = defaultdict(float)
    for vertex, evaluated, weight in zip(vertices.tolist(), *shown[:2], strict=True):
        if weight == 0:
            continue
        if shown.chart:
            shares = _grid_shares(layout, shown.chart.polygon, shown.chart.grid[evaluated])
        elif layout.levels and (polygons := layout.polygons_at(vertex)):
            corner = layout.polygon(polygons[0]).index(vertex)
            shares = _grid_shares(layout, polygons[0], GridVertex(corner, 0, 0))
        else:
            shares = {vertex: 1.0}
        for each, share in shares.items():
            stencil[each] += weight * share
    return stencil


def _grid_shares(layout: Layout, polygon: int, vertex: GridVertex) -> dict[int, float]:
    around = dict.fromkeys([polygon, *layout.polygons_at(layout.polygon(polygon))])
    polygons = [tuple(layout.polygon(each)) for each in around]
    used = sorted({each for polygon in polygons for each in polygon})
    rows = dict(zip(used, np.eye(len(used)), strict=True))
    patch = Patch(polygons, rows, _sharpness(layout, list(around), used))
    for mirror in layout.mirrors:
        for axis in np.flatnonzero(mirror.use_axis) if mirror.use_mirror_merge else ():
            patch = _mirrored(layout, patch, mirror, int(axis))
    row = grid_stencil(patch, vertex, layout.scheme)
    return {each: share for each, share in zip(used, row.tolist(), strict=True) if share}


def _sharpness(layout: Layout, polygons: list[int], vertices: list[int]) -> dict[Any, float]:
    cage = layout.cage
    creases: dict[Any, float] = {}
    if layout.subdivision.use_creases and (values := cage.attributes.get("crease_vert")):
        creases |= {vertex: values.data[vertex].value for vertex in vertices}
    if layout.subdivision.use_creases and (values := cage.attributes.get("crease_edge")):
        edges = {cage.loops[n].edge_index for p in polygons for n in cage.polygons[p].loop_indices}
        creases |= {frozenset(cage.edges[n].vertices): values.data[n].value for n in edges}
    return {each: INFINITE * crease**2 for each, crease in creases.items() if crease > 0}


def _mirrored(layout: Layout, patch: Patch, mirror: Any, axis: int) -> Patch:
    """Add the other half at a seam. Its vertices count as their twins: right along the seam."""
    to_mirror = layout.part.matrix_world
    to_mirror = (mirror.mirror_object or layout.part).matrix_world.inverted_safe() @ to_mirror
    count = len(layout.cage.vertices)
    offset = count * (max(patch.rows) // count + 1)
    twins = {}
    for vertex in patch.rows:
        gap = 2 * abs((to_mirror @ layout.cage.vertices[vertex % count].co)[axis])
        twins[vertex] = vertex if gap < mirror.merge_threshold else vertex + offset
    polygons = [tuple(twins[each] for each in reversed(polygon)) for polygon in patch.polygons]
    sharpness = {
        frozenset(map(twins.get, each)) if isinstance(each, frozenset) else twins[each]: value
        for each, value in patch.sharpness.items()
    }
    return Patch(
        [*patch.polygons, *polygons],
        {**patch.rows, **{twins[each]: row for each, row in patch.rows.items()}},
        {**patch.sharpness, **sharpness},
    )
