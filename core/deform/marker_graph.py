"""The coarse graph between markers, whose edges' strains describe a pose."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.rigid import squared_lengths

_SHORTEST = 1e-4  # of the marker set's size: markers closer than this are at one place


@dataclass(frozen=True, eq=False)
class MarkerGraph:
    """Its points are the M markers followed by the anchors, which are fixed to the skull.

    Edges along the skin barely change when it bulges, so each marker is also tied to the anchors.
    """

    edges: Ints  # (G, 2) into the points; the first end is always a marker
    anchors: Floats  # (A, 3)
    rest_lengths: Floats  # (G,), positive

    def strains(self, marker_positions: Floats) -> Floats:
        """Return length / rest length - 1 of each edge (F, G), for markers (F, M, 3)."""
        anchors = np.broadcast_to(self.anchors, (len(marker_positions), *self.anchors.shape))
        points = np.concatenate([marker_positions, anchors], axis=1, dtype=np.float64)
        spans = points[:, self.edges[:, 0]] - points[:, self.edges[:, 1]]
        strains: Floats = np.sqrt(squared_lengths(spans)) / self.rest_lengths - 1
        return strains


def build_marker_graph(rest: Floats, neighbors: Ints, outward: Floats) -> MarkerGraph:
    """Join markers (M, 3) that are `neighbors` (N, 2) on the skin, or face each other over a gap.

    `outward` is the way the face looks.
    """
    count, center = len(rest), rest.mean(axis=0)
    size = float(np.sqrt(squared_lengths(rest - center).mean()))
    gaps = np.linalg.norm(rest[:, None] - rest, axis=2)
    closest = np.argsort(gaps, axis=1, kind="stable")[:, 1:4]
    across = np.column_stack([np.repeat(np.arange(count), closest.shape[1]), closest.ravel()])
    edges = np.unique(np.sort(np.vstack([neighbors, across]), axis=1), axis=0)
    edges = edges[gaps[edges[:, 0], edges[:, 1]] > _SHORTEST * size]

    # A tripod behind the face, whose legs meet at about right angles on the skin.
    flat = rest - center - np.outer((rest - center) @ outward, outward)
    side = flat[squared_lengths(flat).argmax()]
    side = side / max(float(np.linalg.norm(side)), 1e-30)
    angles = 2 * np.pi / 3 * np.arange(3)[:, None]
    ring = np.cos(angles) * side + np.sin(angles) * np.cross(outward, side)
    anchors = center + 3 * size * (2**0.5 * ring - outward)
    ties = np.column_stack([np.repeat(np.arange(count), 3), count + np.tile(np.arange(3), count)])
    edges, points = np.vstack([edges, ties]), np.vstack([rest, anchors])
    lengths = np.sqrt(squared_lengths(points[edges[:, 0]] - points[edges[:, 1]]))
    return MarkerGraph(edges, anchors, lengths)
