"""The coarse graph between markers, whose edges' strains describe a pose."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..geometry.mesh import Mesh
from ..geometry.rigid import squared_lengths
from ..geometry.sampling import connected_pieces, open_views, sample_evenly, triangle_areas
from ..geometry.surface_points import SurfacePoints
from .scan_set import ScanSet
from .settings import LEAST_MARKERS

_SHORTEST = 1e-4  # of the marker set's size: markers closer than this are at one place
_ANCHOR_DEPTH = 8  # likewise; so long an edge stretches almost linearly with its marker
_SAMPLES = 40_000
_MOST_DEFAULT_MARKERS = 1000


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

    def outward(self, rest: Floats) -> Floats:
        """Return the way the face looks, given the markers (M, 3) at rest."""
        direction: Floats = rest.mean(axis=0) - self.anchors.mean(axis=0)
        return direction / np.linalg.norm(direction)


def marker_spacing(rest: Floats) -> float:
    """Return the usual distance between neighboring markers (M, 3)."""
    gaps = np.linalg.norm(rest[:, None] - rest, axis=2)
    return 1.3 * float(np.median(np.where(gaps > 1e-3 * gaps.max(), gaps, np.inf).min(axis=1)))


def facing(mesh: Mesh, markers: SurfacePoints) -> Floats:
    """Return the way the marked skin looks, however its polygons are wound."""
    rest, normals = markers.sample(mesh.positions), markers.sample(mesh.vertex_normals)
    arms = rest - rest.mean(axis=0)
    direction: Floats = normals.mean(axis=0) * (1 if (normals * arms).sum() >= 0 else -1)
    if np.linalg.norm(direction) < 0.05:
        direction = np.linalg.eigh(arms.T @ arms)[1][:, 0]
    return direction / np.linalg.norm(direction)


def default_markers(scans: ScanSet, count: int = 150) -> SurfacePoints:
    """Return vertices spread over the visible skin, closer together where the scans move it most.

    Motion counts as distance, so both lips and both lids get markers of their own.
    """
    if not LEAST_MARKERS <= count <= _MOST_DEFAULT_MARKERS:
        raise FacewrightError(
            f"Choose from {LEAST_MARKERS} to {_MOST_DEFAULT_MARKERS} markers, not {count}."
        )
    mesh = scans.neutral
    if not scans.names or not len(mesh.triangles):
        raise FacewrightError("Placing markers needs a neutral with faces and at least one scan.")
    deltas = scans.deltas
    travel = np.sqrt(squared_lengths(deltas).max(axis=0))
    areas = triangle_areas(mesh.positions, mesh.triangles)
    pieces = connected_pieces(mesh)[mesh.triangles[:, 0]]
    activity = areas * travel[mesh.triangles].mean(axis=1)
    if not activity.any():
        raise FacewrightError("The scans do not differ from the neutral. Add an expression.")
    skin = pieces == np.bincount(pieces, activity).argmax()
    points = sample_evenly(mesh.positions, mesh.triangles[skin], _SAMPLES)
    spacing = float(np.sqrt(areas[skin].sum() / _SAMPLES))
    views = open_views(points.sample(mesh.positions), points.sample(mesh.vertex_normals), spacing)
    corners = points.triangles[np.arange(len(points)), points.weights.argmax(axis=1)]
    vertices, which = np.unique(corners, return_inverse=True)
    seen = np.bincount(which, views * (1 if views.mean() >= 0 else -1)) / np.bincount(which)
    # A mask is open on both sides, so that its views cancel.
    visible = seen > (0.2 if abs(views.mean()) > 0.25 else -0.5)
    moving = travel[vertices] > 0.06 * np.quantile(travel[vertices], 0.99)
    pools = vertices[visible & moving], vertices[visible], vertices
    pool = next((pool for pool in pools if len(pool) >= count), vertices)

    motion = deltas[:, pool].transpose(1, 0, 2).reshape(len(pool), -1)
    places = np.hstack([mesh.positions[pool], motion * (3 / np.sqrt(len(deltas)))], dtype="f4")
    urgency = np.minimum(travel[pool] / np.quantile(travel[vertices], 0.99), 0.5) + 0.02
    chosen = [int(travel[pool].argmax())]
    nearest = np.full(len(pool), np.inf)
    for _ in range(min(count, len(pool)) - 1):
        nearest = np.minimum(nearest, np.square(places - places[chosen[-1]]).sum(axis=1))
        chosen.append(int((nearest * urgency).argmax()))
    return SurfacePoints.at_vertices(pool[chosen])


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
    anchors = center + _ANCHOR_DEPTH * size * (2**0.5 * ring - outward)
    ties = np.column_stack([np.repeat(np.arange(count), 3), count + np.tile(np.arange(3), count)])
    edges, points = np.vstack([edges, ties]), np.vstack([rest, anchors])
    lengths = np.sqrt(squared_lengths(points[edges[:, 0]] - points[edges[:, 1]]))
    return MarkerGraph(edges, anchors, lengths)
