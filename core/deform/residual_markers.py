"""Spreading what is left at the markers over the skin between them."""

import numpy as np

from ..arrays import Floats
from ..geometry.laplacian import surface_graph
from ..geometry.rigid import squared_lengths
from ..geometry.surface_points import SurfacePoints
from ..rig.face_rig import FaceRig
from ..rig.skin import find_skin
from .interpolation import mark_skin, skin_weights
from .loose_pieces import carriers, find_solids

_REACH = 2.5  # marker spacings: the skin is held beyond this
_SAME_PLACE = 1e-3  # markers that the mesh tells apart less than this share their offset
_NEAR = 0.04  # of the markers' extent: most of a piece that rides is this near the outer skin
_SURVEYED_SHAPES = 100


def marker_spread(rig: FaceRig, markers: SurfacePoints) -> Floats:
    """Return how much each marker's offset moves each vertex (V, M), exactly so at the markers.

    Lashes and brows ride on the skin. Teeth, gums and eyeballs stay.
    """
    mesh = rig.neutral
    neutral = mesh.positions.astype(np.float64)
    surface = surface_graph(mesh)
    skin = mark_skin(surface, markers, markers.sample(neutral))
    free = skin.distances < _REACH * skin.spacing
    free[skin.sampling.indices] = True
    nodes = np.flatnonzero(free & (surface.nodes == np.arange(len(free))))
    weights = skin_weights(skin, nodes, 0).astype(np.float64)
    weights = weights @ np.linalg.pinv(markers.sample(weights), rcond=_SAME_PLACE)

    deltas = rig.deltas[:_SURVEYED_SHAPES]
    riding = ~skin.on_skin & (squared_lengths(deltas).max(axis=0) > 1e-12)
    for solid in find_solids(neutral, deltas, skin, []) if riding.any() else ():
        riding[solid.vertices] = False
    if riding.any():  # gums and a tongue are as supple as lashes, but lie deep
        outer, loose = find_skin(rig).outer(), np.flatnonzero(riding)
        near = _NEAR * np.ptp(markers.sample(neutral), axis=0).max()
        is_near = np.isfinite(outer.tree.query(neutral[loose], distance_upper_bound=near)[0])
        pieces = surface.pieces[loose]
        riding[loose] = (np.bincount(pieces, is_near) > 0.5 * np.bincount(pieces))[pieces]
    if riding.any():
        weights[riding] = carriers(neutral, deltas, skin, np.flatnonzero(riding)) @ weights
    return weights


def bridged(offsets: Floats) -> Floats:
    """Return offsets (F, M, 3) with straight lines over each gap; zero for a marker never seen."""
    frames, filled = np.arange(len(offsets)), offsets.reshape(len(offsets), -1).copy()
    for column in np.flatnonzero(np.isnan(filled).any(axis=0)):
        known = np.isfinite(filled[:, column])
        values = filled[known, column]
        filled[:, column] = np.interp(frames, frames[known], values) if len(values) else 0.0
    return filled.reshape(offsets.shape)
