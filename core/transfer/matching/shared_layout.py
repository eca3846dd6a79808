"""Matches between meshes that share their vertex order or their UV layout."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ...arrays import Floats, Ints
from ...geometry.mesh import Mesh, edge_ends, polygon_edges
from ...geometry.nearest import NearestSurface
from ...geometry.rigid import Similarity, fit_similarity
from ...geometry.sampling import sample_evenly
from ...geometry.surface_points import SurfacePoints
from ...geometry.vectors import dot, length, unit
from ..correspondence import Correspondence

_SHARED_EDGES = 0.9
_SHARED_IN_PIECE = 0.6  # two triangulations of the same quads share two thirds
_MOST_TWINS = 64  # more equal pieces than this are hairs, which may be combed past each other
_APART = 0.02  # of the head's radius: twins that are nearer may change places
_UV_TOLERANCE = 0.004  # of the source's layout
_UNLIKE = 0.12  # the mean miss, as a share of the head's radius, past which UVs are a coincidence
_SAMPLES = 3000


def match_by_order(source: Mesh, target: Mesh) -> Correspondence | None:
    """Return the match of each vertex to its namesake, if the same vertices are neighbors."""
    count = len(source.positions)
    if len(target.positions) != count:
        return None
    # Either mesh may have been triangulated, which only adds edges.
    edges = polygon_edges(source), polygon_edges(target)
    shared = np.intersect1d(*edges, assume_unique=True)
    if len(shared) < _SHARED_EDGES * min(map(len, edges)):
        return None
    # Teeth or eyeballs in another order are too few of the edges to show in the total.
    pieces, own_pieces = (_pieces(each, count) for each in edges)
    pairings = len(np.unique(pieces << 32 | own_pieces))
    if pairings > max(pieces.max(), own_pieces.max()) + 1:
        return None
    both, *each_own = (
        np.bincount(pieces[each >> 32], minlength=count) for each in (shared, *edges)
    )
    if (both < _SHARED_IN_PIECE * np.minimum(*each_own)).any():
        return None
    to_target = fit_similarity(source.positions.astype(float), target.positions.astype(float))
    if _has_swapped_twins(pieces, to_target.apply(source.positions), target.positions):
        return None
    points = SurfacePoints.at_vertices(np.arange(count))
    return Correspondence(points, np.ones(count), to_target, "order")


def match_by_uvs(source: Mesh, target: Mesh) -> Correspondence | None:
    """Return the match of equal UVs, if the layouts agree and pair like places of the heads."""
    if source.corner_uvs is None or target.corner_uvs is None:
        return None
    flat, corners = _flattened(source)
    own_flat, own_corners = _flattened(target)
    size = float(np.ptp(flat, axis=0).max())
    if not (size > 0 and np.isfinite(own_flat).all() and np.ptp(own_flat, axis=0)[:2].all()):
        return None
    tolerance = _UV_TOLERANCE * min(size, 1.0)
    layout = NearestSurface(flat, corners)

    def on_source(uvs: Floats) -> tuple[SurfacePoints, Floats]:
        found, misses = layout.query(uvs)
        return SurfacePoints(source.corner_vertices[found.triangles], found.weights), misses

    probes = sample_evenly(target.positions[target.corner_vertices], own_corners, _SAMPLES)
    found, misses = on_source(probes.sample(own_flat))
    inside = misses < tolerance
    if inside.mean() < 0.9:
        return None
    there = found.sample(source.positions)[inside]
    here = probes.sample(target.positions[target.corner_vertices])[inside]
    to_target = _robust_similarity(there, here)
    if not _alike(to_target.apply(there), here):
        return None

    # A vertex on a seam has several UVs, and islands may overlap: the nearest in space wins.
    _, first = np.unique(
        np.column_stack([target.corner_vertices, target.corner_uvs]), axis=0, return_index=True
    )
    vertices = target.corner_vertices[first]
    found, misses = on_source(own_flat[first])
    placed = to_target.apply(source.positions)
    goals = target.positions[vertices]
    radius = float(length(here - here.mean(axis=0)).mean())
    apart = length(found.sample(placed) - goals)
    twins = cKDTree(flat).query(own_flat[first], k=16, distance_upper_bound=1e-5)[1]
    twin_vertices = np.append(source.corner_vertices, -1)[twins]
    gaps = np.where(twin_vertices < 0, np.inf, length(placed[twin_vertices] - goals[:, None]))
    exact = np.isfinite(gaps[:, 0])
    found.triangles[exact] = twin_vertices[exact, gaps[exact].argmin(axis=1)][:, None]
    apart[exact] = gaps[exact].min(axis=1)
    good = (misses < tolerance) & (apart < 3 * _UNLIKE * radius)

    points = SurfacePoints.at_vertices(cKDTree(placed).query(target.positions)[1])
    trust = np.zeros(len(points))
    worst_first = np.flatnonzero(good)[np.argsort(-apart[good])]
    points.triangles[vertices[worst_first]] = found.triangles[worst_first]
    points.weights[vertices[worst_first]] = found.weights[worst_first]
    trust[vertices[worst_first]] = 1
    return Correspondence(points, trust, to_target, "uv") if trust.mean() > 0.8 else None


def _pieces(edges: Ints, count: int) -> Ints:
    graph = coo_matrix((np.ones(len(edges), bool), edge_ends(edges)), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def _has_swapped_twins(pieces: Ints, placed: Floats, positions: Floats) -> bool:
    """Whether pieces of one size, such as eyeballs, lie much nearer each other's places."""
    sizes = np.bincount(pieces)
    ours, theirs = (
        np.column_stack([np.bincount(pieces, axis) / sizes for axis in each.T])
        for each in (placed, positions)
    )
    least = (_APART * length(positions - positions.mean(axis=0)).mean()) ** 2
    for size in np.unique(sizes[sizes > 2]):
        twins = np.flatnonzero(sizes == size)
        if len(twins) <= _MOST_TWINS:
            # With squared distances, no common shift, as of an open jaw, changes the best pairing.
            costs = cdist(ours[twins], theirs[twins], "sqeuclidean")
            if costs.trace() > 2 * costs[linear_sum_assignment(costs)].sum() + 2 * least:
                return True
    return False


def _flattened(mesh: Mesh) -> tuple[Floats, Ints]:
    """Return the corners' UVs as points in space, and the triangles between them."""
    flat = np.pad(np.asarray(mesh.corner_uvs, float), ((0, 0), (0, 1)))
    return flat, Mesh(flat, mesh.polygon_sizes, np.arange(len(flat))).triangles


def _robust_similarity(source: Floats, target: Floats) -> Similarity:
    misses = length(fit_similarity(source, target).apply(source) - target)
    kept = misses <= np.quantile(misses, 0.8)
    return fit_similarity(source[kept], target[kept])


def _alike(there: Floats, here: Floats) -> bool:
    """Whether paired places lie near each other, and the steps between neighbors agree."""
    radius = length(here - here.mean(axis=0)).mean()
    neighbors = cKDTree(here).query(here, k=[4])[1][:, 0] % len(here)
    agreement = dot(unit(here - here[neighbors]), unit(there - there[neighbors]))
    return bool(length(there - here).mean() < _UNLIKE * radius and np.median(agreement) > 0.9)
