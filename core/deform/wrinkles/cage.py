"""Make a coarse cage for a head, and bind any cage to it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from ...arrays import Bools, Floats, Ints
from ...errors import FacewrightError
from ...geometry.mesh import Mesh, edge_ends, edge_keys
from ...geometry.nearest import NearestSurface
from ...geometry.sampling import connected_pieces, triangle_areas, welded_vertices
from ...geometry.surface_points import SurfacePoints

_STRAINED = 0.03  # skin that changes its length by less gets a coarser cage
_COARSER = 3.0
_LEAST_SHARE = 0.05  # of the cage's vertices; a piece with fewer is a lash or a tooth in the way
_SLIVER = 0.01  # area over the square of the longest edge
_FADE = (0.5, 1.0)  # distances from the cage at which the masks fade out, in its edge lengths


@dataclass(frozen=True, eq=False)
class Cage:
    """A cage whose vertices ride on the head, and from which the head takes its masks."""

    anchors: SurfacePoints  # (C,) on the head
    rest: Floats  # (C, 3)
    triangles: Ints  # (T, 3)
    spread: SurfacePoints  # (V,) on the cage; the weights fall to zero away from it

    @property
    def spacing(self) -> float:
        """The length of a typical edge."""
        return float(np.median(edge_lengths(self.rest, self.triangles)))


def make_cage(head: Mesh, poses: Floats | None = None, count: int = 600) -> Mesh:
    """Return a cage with about `count` vertices on the skin that the poses (S, V, 3) strain.

    Its vertices are spread evenly along the surface, and joined where their cells meet. So it
    goes around the lips and lids, and not across them.
    """
    _check_surface(head, "The head")
    triangles = welded_vertices(head)[head.triangles]
    positions, size = head.positions.astype(np.float64), len(head.positions)
    edges = unique_edges(triangles)
    lengths = np.linalg.norm(np.subtract(*positions[edges.T]), axis=1)
    areas = np.bincount(triangles.ravel(), np.repeat(triangle_areas(positions, triangles), 3), size)
    strained = _strained(edges, lengths, poses, size)
    if not areas[strained].sum():
        strained[:] = True
    pieces = connected_pieces(head)
    skin = (pieces == np.bincount(pieces, areas * strained).argmax()) & (areas > 0)
    radius = 0.78 * np.sqrt(areas[skin & strained].sum() / 3 / count)

    costs = lengths / np.where(strained[edges].any(axis=1), 1, _COARSER) + 1e-9 * radius
    graph = csr_matrix((np.tile(costs, 2), (edges.T.ravel(), edges.T[::-1].ravel())), (size, size))
    distances, cells = np.where(skin, np.inf, 0.0), np.full(size, -1)
    while (farthest := distances.max()) > radius:
        seed = int(distances.argmax())
        from_seed = dijkstra(graph, indices=seed, limit=farthest)
        nearer = from_seed < distances
        distances[nearer], cells[nearer] = from_seed[nearer], seed

    joined = cells[triangles]
    joined = joined[(joined != np.roll(joined, 1, axis=1)).all(axis=1)]
    if not len(joined):
        raise FacewrightError("The head is too small a patch for a cage. Ask for more vertices.")
    joined = joined[np.unique(np.sort(joined, axis=1), axis=0, return_index=True)[1]]
    seeds, corners = np.unique(joined.ravel(), return_inverse=True)
    return Mesh(positions[seeds], np.full(len(joined), 3), corners)


def bind_cage(head: Mesh, cage: Mesh) -> Cage:
    """Tie a cage to the nearest points of the head at rest. Both are in one space."""
    _check_surface(head, "The head")
    _check_surface(cage, "The cage")
    used, corners = np.unique(cage.triangles.ravel(), return_inverse=True)
    points, pieces = cage.positions[used], connected_pieces(head)
    anchors, _ = NearestSurface(head.positions, head.triangles).query(points)
    shares = np.bincount(pieces[anchors.triangles[:, 0]], minlength=pieces.max() + 1)
    skin = (shares >= min(_LEAST_SHARE * len(points), shares.max()))[pieces]
    surface = NearestSurface(head.positions, head.triangles[skin[head.triangles[:, 0]]])
    anchors, _ = surface.query(points)

    rest, triangles = anchors.sample(head.positions.astype(np.float64)), corners.reshape(-1, 3)
    longest = edge_lengths(rest, triangles).max(axis=1)
    triangles = triangles[triangle_areas(rest, triangles) > _SLIVER * longest**2 + 1e-30]
    if not len(triangles):
        raise FacewrightError("No face of the cage lies on the head. Move the cage onto the skin.")
    spread, distances = NearestSurface(rest, triangles).query(head.positions)
    away = distances / edge_lengths(rest, spread.triangles).mean(axis=1)
    fade = np.interp(away, _FADE, (1, 0)) * skin
    weights = spread.weights * fade[:, None]
    return Cage(anchors, rest, triangles, SurfacePoints(spread.triangles, weights))


def edge_lengths(positions: Floats, triangles: Ints) -> Floats:
    """Return the lengths (T, 3) from each corner to the next."""
    corners = positions[triangles]
    lengths: Floats = np.linalg.norm(np.roll(corners, -1, axis=1) - corners, axis=2)
    return lengths


def unique_edges(triangles: Ints) -> Ints:
    """Return each edge (E, 2) once."""
    edges = np.column_stack(edge_ends(np.unique(edge_keys(triangles))))
    return np.asarray(edges[edges[:, 0] != edges[:, 1]])


def _strained(edges: Ints, lengths: Floats, poses: Floats | None, size: int) -> Bools:
    strained = np.zeros(size, bool)
    for pose in () if poses is None else poses:
        change = np.linalg.norm(np.subtract(*pose[edges.T]), axis=1) - lengths
        strained[edges[np.abs(change) > _STRAINED * lengths + 1e-3 * lengths.mean()]] = True
    return strained


def _check_surface(mesh: Mesh, name: str) -> None:
    if not len(mesh.triangles):
        raise FacewrightError(f"{name} has no faces, and strain is measured on faces. Add some.")
    if not np.isfinite(mesh.positions).all():
        raise FacewrightError(f"{name} has vertices that are not numbers. Remove them.")
