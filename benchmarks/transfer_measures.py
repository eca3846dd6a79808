"""Measures of a transferred rig that share no code with the transfer: rays from the front."""

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.geometry.mesh import Mesh
from ..core.geometry.rigid import fit_similarity
from ..core.geometry.surface_points import SurfacePoints
from ..core.rig.face_rig import FaceRig
from ..core.transfer.correspondence import Correspondence
from ..sample_scenes.head import piece_polygons, sample_rig

SAMPLE_AXES = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])  # left, up and ahead, as rows
ICT_AXES = np.eye(3)
_STEP = 5e-5  # meters between rays, from top to bottom


def sample_vertices(*pieces: str) -> Ints:
    return np.unique(sample_rig().neutral.corner_vertices.reshape(-1, 4)[piece_polygons(*pieces)])


def by_order(source: FaceRig, positions: Floats) -> Correspondence:
    """Return the exact match to the source's own mesh with other positions."""
    points = SurfacePoints.at_vertices(np.arange(len(positions)))
    to_target = fit_similarity(source.neutral.positions, positions)
    return Correspondence(points, np.ones(len(positions)), to_target, "order")


def posed(rig: FaceRig, **values: float) -> Floats:
    controls = np.zeros(len(rig.controls))
    for name, value in values.items():
        controls[rig.control_names.index(name)] = value
    return rig.pose(controls)


def swollen(positions: Floats, center: Floats, radius: float, factor: float) -> Floats:
    """Scale everything within a radius of a point, and let the change fade beyond it."""
    spokes = positions - center
    distances = np.linalg.norm(spokes, axis=1, keepdims=True)
    far = radius * max(3, 2.5 * factor)
    moved = np.interp(distances, [0, radius, far, 1e3], [0, factor * radius, far, 1e3])
    return np.asarray(center + spokes * moved / np.maximum(distances, 1e-12))


def triangles_of(mesh: Mesh, vertices: Ints) -> Ints:
    return mesh.triangles[np.isin(mesh.triangles, vertices).all(axis=1)]


def first_hits(positions: Floats, triangles: Ints, x: float, heights: Floats) -> Floats:
    """Return how far ahead a column of rays from the front first hits the triangles, or -inf."""
    corners = positions[triangles]
    low, high = corners.min(axis=1), corners.max(axis=1)
    near = (low[:, 0] <= x) & (high[:, 0] >= x)
    a, b, c = corners[near & (high[:, 1] >= heights[0]) & (low[:, 1] <= heights[-1])].swapaxes(0, 1)
    one, two = b - a, c - a
    area = one[:, 0] * two[:, 1] - one[:, 1] * two[:, 0] + 1e-30
    dx, dy = x - a[:, 0], heights[:, None] - a[:, 1]
    u, v = (dx * two[:, 1] - dy * two[:, 0]) / area, (dy * one[:, 0] - dx * one[:, 1]) / area
    depths = np.where(
        (u >= 0) & (v >= 0) & (u + v <= 1), a[:, 2] + u * one[:, 2] + v * two[:, 2], -np.inf
    )
    return np.asarray(depths.max(axis=1, initial=-np.inf))


def eyeball_showing(mesh: Mesh, positions: Floats, axes: Floats, skin: Ints, ball: Ints) -> float:
    """Return the most eyeball, in millimeters of height, that any column of rays sees.

    That counts both a gap between the lids and an eyeball that comes through them.
    """
    positions = positions @ axes.T
    lids, eye = triangles_of(mesh, skin), triangles_of(mesh, ball)
    low, high = positions[ball].min(axis=0), positions[ball].max(axis=0)
    lids = lids[(np.abs(positions[lids] - (low + high) / 2) < high - low).all(axis=2).any(axis=1)]
    heights = np.arange(low[1], high[1], _STEP)
    seen = [
        np.sum(first_hits(positions, eye, x, heights) > first_hits(positions, lids, x, heights))
        for x in np.linspace(low[0], high[0], 60)
    ]
    return float(max(seen) * _STEP * 1000)


def lips_gap(mesh: Mesh, positions: Floats, axes: Floats, skin: Ints, lips: Floats) -> float:
    """Return the most height, in millimeters, through which rays get 12 mm behind the lips."""
    positions, (middle, level, front) = positions @ axes.T, axes @ lips
    triangles = triangles_of(mesh, skin)
    triangles = triangles[
        (np.linalg.norm(positions[triangles] - axes @ lips, axis=2) < 0.05).any(axis=1)
    ]
    heights = level + np.arange(-0.02, 0.008, _STEP)
    seen = [
        np.sum(first_hits(positions, triangles, x, heights) < front - 0.022)
        for x in middle + np.linspace(-0.015, 0.015, 16)
    ]
    return float(max(seen) * _STEP * 1000)
