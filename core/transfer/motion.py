"""Marker motion on the new head."""

import numpy as np

from ..arrays import Floats
from ..geometry.nearest import NearestSurface
from ..geometry.surface_points import SurfacePoints
from .heads import Heads

_TYPICAL_MOTION = 1.0  # millimeters; along directions that the rig moves less, motion is kept as is


def marker_places(heads: Heads, points: SurfacePoints) -> SurfacePoints:
    """Return the places on the target, by its own vertex numbers, of points on the source."""
    triangles = heads.target.mesh.triangles
    usable = (heads.trusted & (heads.target.on_skin | heads.exact))[triangles].sum(axis=1)
    triangles = triangles[usable == usable.max()]
    places = points.sample(heads.source.mesh.positions)
    found = NearestSurface(heads.on_source, triangles).query(places)[0]
    first_copy = np.unique(heads.copies, return_index=True)[1]
    return SurfacePoints(first_copy[found.triangles], found.weights)


def marker_maps(heads: Heads, before: Floats, after: Floats) -> Floats:
    """Return, for each marker, the matrix (M, 3, 3) that carries its motion to the target.

    It is the one that best carries the marker's motion in the rig's poses (S, M, 3), so a marker
    on a lid travels as far as the new lid does. Markers stay independent: a gap spoils no other.
    """
    plain = heads.from_target.inverse().after(heads.from_source).turn(np.eye(3))
    prior = (_TYPICAL_MOTION / heads.from_source.scale) ** 2
    moments = np.einsum("smi,smj->mij", before, before) + prior * np.eye(3)
    return np.asarray(
        np.linalg.solve(moments, np.einsum("smi,smj->mij", before, after) + prior * plain)
    )
