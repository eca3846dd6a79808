"""A face's mirror plane, and each vertex's counterpart across it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ..arrays import Bools, Floats, Ints
from ..errors import FacewrightError
from ..geometry.mesh import Mesh
from ..geometry.surface_points import SurfacePoints

_PROBES = 1500
_MOST_ASYMMETRY = 0.05  # mean miss of the mirrored mesh, as a share of its radius
_REACH = 0.2  # how far a counterpart may be from the mirrored place, as a share of the radius
_RINGS = (3, 12, 48)  # depths at which the edges around two vertices are compared
_SMOOTHING_ROUNDS = 12
_BEND_CENTERS, _BEND_ROUNDS = 120, 20


@dataclass(frozen=True, eq=False)
class Symmetry:
    normal: Floats  # (3,), unit; toward either side
    across: Floats  # (V,): distance from the center line along the normal
    counterparts: SurfacePoints  # (V,)

    def mirrored(self, delta: Floats) -> Floats:
        """Return the delta (V, 3) as it would be on the other side."""
        return _reflected(self.counterparts.sample(delta), self.normal, 0.0)


def find_symmetry(mesh: Mesh, name: str = "the mesh") -> Symmetry:
    """Return the mesh's symmetry, exact wherever its topology is symmetric, whatever its form.

    Elsewhere a counterpart is the nearest point on a surface that faces and leads the same way,
    which keeps an upper lip from being taken for the lower one that it touches.
    """
    positions = mesh.positions.astype(np.float64)
    radius = float(np.linalg.norm(positions.std(axis=0))) if len(mesh.triangles) else 0.0
    if not radius > 0:
        raise FacewrightError(f"'{name}' has no surface to find a mirror plane on.")
    miss, normal, offset = _mirror_plane(positions, radius)
    if miss > _MOST_ASYMMETRY * radius:
        raise FacewrightError(
            f"'{name}' has no mirror plane: its sides are too different. If it is half a face "
            "with a Mirror modifier, apply the modifier first."
        )
    corners = _corners(mesh)
    edges = csr_matrix((np.ones(len(corners), bool), corners.T[:2]), (len(positions),) * 2)
    edges = (edges + edges.T).astype(np.uint64)
    images = _bent_to_fit(mesh, _reflected(positions, normal, offset), normal, radius)
    partners, sure = _match_by_topology(positions, images, edges, corners, _REACH * radius)
    points = SurfacePoints.at_vertices(partners)
    if not sure.all():
        near = _match_by_surface(mesh, images, normal, edges, partners, sure)
        points.triangles[~sure], points.weights[~sure] = near.triangles, near.weights
    across = (positions - points.sample(positions)) @ normal / 2
    return Symmetry(normal, across, points)


def _reflected(points: Floats, normal: Floats, offset: float) -> Floats:
    images: Floats = points - 2 * (points @ normal - offset)[:, None] * normal
    return images


def _mirror_plane(positions: Floats, radius: float) -> tuple[float, Floats, float]:
    """Return the mean miss, normal and offset of the best plane, by iterated closest points."""
    tree = cKDTree(positions, balanced_tree=False)
    probes = np.random.default_rng(0).permutation(positions)[:_PROBES]
    center = positions.mean(axis=0)

    def refine(points: Floats, normal: Floats, offset: float) -> tuple[float, Floats, float]:
        for _ in range(20):
            misses, nearest = tree.query(_reflected(points, normal, offset))
            kept = misses <= np.quantile(misses, 0.85)  # a parting or an earring has no image
            first, second = points[kept], positions[nearest[kept]]
            middle = (first + second).mean(axis=0) / 2
            spread = (first - middle).T @ (second - middle)
            normal = np.linalg.eigh(spread + spread.T)[1][:, 0]
            offset = float(middle @ normal)
        return float(misses[kept].mean()), normal, offset

    # A symmetric mesh's normal is a principal axis; the diagonals cover axes of equal spread.
    axes = np.linalg.eigh(np.cov(positions.T))[1].T
    diagonals = [
        (a + s * b) / 2**0.5 for a, b in zip(axes, axes[[1, 2, 0]], strict=True) for s in (1, -1)
    ]
    fits = [refine(probes[:300], n, float(center @ n)) for n in (*np.eye(3), *axes, *diagonals)]
    least = min(fit[0] for fit in fits)
    # Of several equally good planes, as a ball has, the first is the object's X.
    return refine(probes, *next(fit for fit in fits if fit[0] <= least + 1e-5 * radius)[1:])


def _bent_to_fit(mesh: Mesh, images: Floats, normal: Floats, radius: float) -> Floats:
    """Bend the mirrored vertices smoothly onto the mesh, so that a crooked face still matches."""
    positions, normals = mesh.positions.astype(np.float64), mesh.vertex_normals
    chosen = np.random.default_rng(0).permutation(len(images))[: 4 * _PROBES]
    centers = [images[chosen[0]]]
    distances = np.full(len(chosen), np.inf)
    for _ in range(_BEND_CENTERS):  # each as far as can be from those before it
        distances = np.minimum(distances, np.linalg.norm(images[chosen] - centers[-1], axis=1))
        centers.append(images[chosen[np.argmax(distances)]])
    width = max(1.5 * distances.max(), 0.1 * radius)
    bumps = np.exp(-cdist(images, centers, "sqeuclidean") / (2 * width**2))
    basis, facing = bumps[chosen], 0.03 * radius * _reflected(normals[chosen], normal, 0.0)
    tree = cKDTree(np.hstack([positions, 0.03 * radius * normals]), balanced_tree=False)
    bend = np.zeros((len(centers), 3))
    for _ in range(_BEND_ROUNDS):
        misses, nearest = tree.query(np.hstack([images[chosen] + basis @ bend, facing]))
        trusted = basis / (1 + (misses / (3 * np.median(misses) + 1e-9 * radius)) ** 2)[:, None]
        gram = trusted.T @ basis + 1e-3 * np.eye(len(centers))
        before = bend
        bend = np.linalg.solve(gram, trusted.T @ (positions[nearest] - images[chosen]))
        if np.linalg.norm(basis @ (bend - before), axis=1).mean() < 5e-5 * radius:
            break
    bent: Floats = images + bumps @ bend
    return bent


def _corners(mesh: Mesh) -> Ints:
    """Return each polygon corner's previous, own and next vertex (K, 3)."""
    sizes = np.repeat(mesh.polygon_sizes, mesh.polygon_sizes)
    starts = np.repeat(np.cumsum(mesh.polygon_sizes) - mesh.polygon_sizes, mesh.polygon_sizes)
    places = (np.arange(len(starts)) - starts)[:, None] + [-1, 0, 1]
    corners: Ints = mesh.corner_vertices[starts[:, None] + places % sizes[:, None]]
    return corners.astype(np.int64)


def _match_by_topology(
    positions: Floats, images: Floats, edges: csr_matrix, corners: Ints, reach: float
) -> tuple[Ints, Bools]:
    """Pair each vertex with the nearest one whose edges branch the same way, ring after ring.

    A pair is sure if it takes every polygon corner at the vertex to a mirrored corner.
    """
    count = len(positions)

    def coded(triples: Ints) -> Ints:
        codes: Ints = (triples[:, 0] * count + triples[:, 1]) * count + triples[:, 2]
        return codes

    known = coded(corners)
    partners, sure = np.arange(count), np.zeros(count, bool)
    colors = np.ones(count, np.uint64)
    for ring in range(1, max(_RINGS) + 1):
        colors = (3 * colors + edges @ colors) * np.uint64(0x9E3779B97F4A7C15)  # a hash: it wraps
        colors ^= colors >> np.uint64(29)
        if ring not in _RINGS:
            continue
        apart = 2 * reach * np.unique(colors, return_inverse=True)[1][:, None]
        misses, found = cKDTree(np.hstack([positions, apart]), balanced_tree=False).query(
            np.hstack([images, apart]), distance_upper_bound=reach
        )
        fits = np.isfinite(misses)
        found = np.where(fits, found, 0)
        fits &= (found[found] == np.arange(count)) & (np.diff(edges.indptr) > 0)
        fits[corners[~np.isin(coded(found[corners[:, ::-1]]), known), 1]] = False
        partners[fits], sure[fits] = found[fits], True
    return partners, sure


def _match_by_surface(
    mesh: Mesh, images: Floats, normal: Floats, edges: csr_matrix, partners: Ints, sure: Bools
) -> SurfacePoints:
    """Return the counterparts of the vertices that are not sure."""
    positions, normals = mesh.positions.astype(np.float64), mesh.vertex_normals
    links = edges.astype(np.float64)
    degrees = np.asarray(links.sum(axis=1))

    def smoothed(values: Floats) -> Floats:
        for _ in range(_SMOOTHING_ROUNDS):
            values = (values + links @ values) / (degrees + 1)
        return values

    starts, ends = edges.nonzero()
    edge = float(np.median(np.linalg.norm(positions[starts] - positions[ends], axis=1)))
    # Smoothing draws each lip back toward its own side of the mouth.
    traits = [edge * normals, (smoothed(positions) - positions) / 2]
    tree = cKDTree(np.hstack([positions, *traits]), balanced_tree=False)
    mirrored = np.hstack([_reflected(trait[~sure], normal, 0.0) for trait in traits])
    nearest, targets = partners.copy(), images
    for _ in range(4):  # bend the mirrored mesh toward the real one
        nearest[~sure] = tree.query(np.hstack([targets[~sure], mirrored]))[1]
        targets = images + smoothed(positions[nearest] - images)
    return _nearest_around(mesh, nearest[~sure], targets[~sure])


def _nearest_around(mesh: Mesh, vertices: Ints, targets: Floats) -> SurfacePoints:
    """Return the point near each target on the triangles that meet at its vertex."""
    slots = mesh.triangles.ravel()
    entries = np.ones(len(slots), bool), (slots, np.arange(len(slots)) // 3)
    around = csr_matrix(entries, (len(mesh.positions), len(mesh.triangles)))[vertices].tocoo()
    triangles = mesh.triangles[around.col]
    spokes = mesh.positions[triangles] - targets[around.row, None]
    facing = np.cross(spokes[:, 1] - spokes[:, 0], spokes[:, 2] - spokes[:, 0])
    areas = np.einsum("nkd,nd->nk", np.cross(spokes[:, [1, 2, 0]], spokes[:, [2, 0, 1]]), facing)
    weights = np.maximum(areas, 1e-300)
    weights /= weights.sum(axis=1, keepdims=True)
    misses = np.linalg.norm(np.einsum("nk,nkd->nd", weights, spokes), axis=1)
    order = np.lexsort((misses, around.row))
    rows, first = np.unique(around.row[order], return_index=True)
    points = SurfacePoints.at_vertices(vertices)
    points.triangles[rows], points.weights[rows] = triangles[order[first]], weights[order[first]]
    return points
