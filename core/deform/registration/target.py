"""A raw scan as something to fit to: cleaned, evenly sampled, and with outward normals."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree
from scipy.spatial import cKDTree

from ...arrays import Bools, Floats, Ints
from ...errors import FacewrightError
from ...geometry.mesh import Mesh
from ...geometry.nearest import NearestSurface
from ...geometry.rigid import Similarity
from ...geometry.sampling import sample_evenly, triangle_areas, welded_vertices
from ...geometry.vectors import dot, length, unit
from .surface import Rim, face_normals, sums, vertex_normals

_SAMPLES = 50_000
_NOISY = 0.12  # scatter, as a share of an edge, past which the triangles are not trusted


@dataclass(frozen=True, eq=False)
class Target:
    positions: Floats
    triangles: Ints  # none for a point cloud
    rim: Rim
    points: Floats  # (N, 3) even samples, in random order
    normals: Floats  # (N, 3)
    at_rim: Bools  # (N,) beside a hole or the scan's end
    noise: float = 0.0
    exact: bool = False  # whether to snap to the triangles, or else to the smoothed samples

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(self.points, balanced_tree=False)

    @cached_property
    def spacing(self) -> float:
        return float(np.median(self.tree.query(self.points[:500], 7)[0][:, -1])) / 1.4

    @cached_property
    def surface(self) -> NearestSurface:
        return NearestSurface(self.positions, self.triangles)

    def closest(self, points: Floats, reach: float) -> tuple[Floats, Floats, Bools]:
        """Return the closest places, their normals, and whether the scan has data there."""
        distances, nearest = self.tree.query(points, 4, distance_upper_bound=reach + self.spacing)
        found = np.isfinite(distances[:, 0])
        nearest = np.where(
            np.isfinite(distances), nearest, np.where(found, nearest.T[0], 0)[:, None]
        )
        shares = 1 / (np.minimum(distances, 1e6) + 0.3 * self.spacing) ** 2
        shares *= dot(self.normals[nearest], self.normals[nearest[:, :1]]) > 0
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-30)
        normals = unit(np.einsum("nk,nkd->nd", shares, self.normals[nearest]))
        offsets = np.einsum("nk,nkd->nd", shares, self.points[nearest]) - points
        places = points + dot(offsets, normals)[:, None] * normals
        slack = np.where(self.at_rim[nearest[:, 0]], 0.7, 2.0) * self.spacing
        if self.exact:
            faces, weights, _ = self.surface.query_triangles(points[found])
            corners = self.triangles[faces]
            places[found] = np.einsum("nk,nkd->nd", weights, self.positions[corners])
            own = unit(face_normals(self.positions, corners))
            normals[found] = own if self.rim.consistent else normals[found]
            offsets, slack = places - points, np.where(self.at_rim[nearest[:, 0]], 0.3, reach)
        aside = length(offsets - dot(offsets, normals)[:, None] * normals)
        return places, normals, found & (aside < slack)


def sample_scan(scan: Mesh) -> Target:
    """Return the scan without stray bits, in its own space. Its normals may point either way."""
    positions = np.asarray(scan.positions, np.float64)
    finite = np.isfinite(positions).all(axis=1)
    if finite.sum() < 100 or not np.ptp(positions[finite], axis=0).any():
        raise FacewrightError("The scan has fewer than 100 points. Give a scan of the whole face.")
    positions = np.where(finite[:, None], positions, positions[finite][0])
    triangles = welded_vertices(replace(scan, positions=positions))[scan.triangles]
    triangles = triangles[finite[scan.triangles].all(axis=1)]
    triangles = triangles[triangle_areas(positions, triangles) > 0]
    random = np.random.default_rng(0)
    if len(triangles) >= 100:
        triangles = _without_strays(positions, triangles)
        probes = random.permutation(sample_evenly(positions, triangles, _SAMPLES).sample(positions))
        triangles = triangles[_not_hair(probes, positions)[triangles].all(axis=1)]
        samples = sample_evenly(positions, triangles, _SAMPLES)[random.permutation(_SAMPLES)]
        points = samples.sample(positions)
        normals = unit(samples.sample(vertex_normals(positions, triangles)))
    else:
        triangles, points = triangles[:0], random.permutation(positions[finite])[:_SAMPLES]
        gaps = cKDTree(points).query(points, 8)[0][:, -1]
        points = points[gaps <= 3 * np.median(gaps)]
        positions = points = points[_not_hair(points, points)]
        normals = _local_frames(points, cKDTree(points).query(points, 12)[1])[1][..., 0]
    return Target(positions, triangles, Rim.of(triangles), points, normals, np.zeros(0, bool))


def place_target(scan: Target, placement: Similarity, points: Floats, normals: Floats) -> Target:
    """Move the scan onto a head, given by points and outward normals, and clean it there."""
    positions, samples = placement.apply(scan.positions), placement.apply(scan.points)
    directions, triangles = scan.normals @ placement.rotation.T, scan.triangles
    used = positions[np.unique(triangles)] if len(triangles) else positions
    noise = _noise(used)
    edge = np.sqrt(2 * triangle_areas(positions, triangles).sum() / max(len(triangles), 1))
    exact = bool(noise < _NOISY * edge)
    wound = bool(len(triangles)) and scan.rim.consistent
    if not (exact and wound):
        # No more neighbors than the noise calls for, since they round off lids and ears.
        neighbors = cKDTree(samples).query(samples, 12 if noise < 0.15 else 20)[1]
        smoothed, fitted, lopsided = _fit_quadrics(samples, neighbors)
        if wound:
            directions = fitted * np.sign(dot(fitted, directions[neighbors].sum(axis=1)))[:, None]
        else:
            directions = _agreeing(fitted, neighbors[:, 1:8], samples)
        samples = samples if exact else smoothed
    distances, nearest = cKDTree(points).query(samples[:3000])
    if (dot(directions[:3000], normals[nearest]) / (1 + distances)).sum() < 0:
        directions, triangles = -directions, triangles[:, ::-1]
    target = Target(positions, triangles, scan.rim, samples, directions, scan.at_rim, noise, exact)
    if not len(triangles):
        return replace(target, at_rim=lopsided)
    ends = positions[scan.rim.corners[:, :2]]
    along = np.concatenate([ends[:, 0] + t * (ends[:, 1] - ends[:, 0]) for t in np.arange(4) / 4])
    gaps = cKDTree(along).query(samples, distance_upper_bound=1.3 * target.spacing)[0]
    return replace(target, at_rim=np.isfinite(gaps))


def _without_strays(positions: Floats, triangles: Ints) -> Ints:
    """Drop spikes and small floating pieces."""
    count, starts, ends = len(positions), triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()
    edges = positions[ends] - positions[starts]
    pull, total = length(sums(starts, edges, count)), np.bincount(starts, length(edges), count)
    spikes = (pull > 0.9 * total) & (np.bincount(starts, minlength=count) > 3)
    graph = csr_matrix((np.ones(len(starts), bool), (starts, ends)), (count, count))
    pieces = connected_components(graph, directed=False)[1][triangles[:, 0]]
    areas = np.bincount(pieces, triangle_areas(positions, triangles))
    kept = (areas > 0.02 * areas.max())[pieces] & ~spikes[triangles].any(axis=1)
    return triangles[kept] if kept.sum() >= 100 else triangles


def _not_hair(samples: Floats, points: Floats) -> Bools:
    """Return which points lie outside wide regions that are rough all over, unlike the rest."""
    probes = samples[:6000]
    around, axes = _local_frames(samples, cKDTree(samples).query(probes, 12)[1])
    extents = np.square(around @ axes).sum(axis=1)
    roughness = np.sqrt(extents[:, 0] / np.maximum(extents.sum(axis=1), 1e-300))
    rough = roughness > max(0.13, 2.5 * np.quantile(roughness, 0.1))
    tree = cKDTree(probes)
    neighbors = tree.query(probes, min(60, len(probes)))[1]
    core = rough[neighbors].mean(axis=1) > 0.8
    # An ear or an eye is rough too, but small.
    if not 0.06 < core.mean() < 0.85 or len(samples) < _SAMPLES / 4:
        return np.ones(len(points), bool)
    hair = core[neighbors].any(axis=1)
    hair |= hair[neighbors].any(axis=1) & (rough[neighbors[:, :8]].mean(axis=1) > 0.3)
    hair = hair[neighbors[:, :12]].any(axis=1)  # and the slope of the hairline
    kept: Bools = ~hair[tree.query(points, eps=1.0)[1]]
    return kept


def _local_frames(points: Floats, neighbors: Ints) -> tuple[Any, Any]:
    """Return each neighborhood about its mean, and its axes as columns, the normal first."""
    around = points[neighbors]
    around -= around.mean(axis=1, keepdims=True)
    return around, np.linalg.eigh(around.transpose(0, 2, 1) @ around)[1]


def _fit_quadrics(points: Floats, neighbors: Ints) -> tuple[Floats, Floats, Bools]:
    """Return each first neighbor moved onto a local fit, its normal, and whether it is at a rim."""
    around, axes = _local_frames(points, neighbors)
    heights, u, v = np.moveaxis(around @ axes, 2, 0)
    radii = np.maximum(np.sqrt((u * u + v * v).mean(axis=1, keepdims=True)), 1e-12)
    u, v = u / radii, v / radii
    terms = np.stack([np.ones_like(u), u, v, u * u, u * v, v * v], axis=1)
    gram = terms @ terms.transpose(0, 2, 1) + 1e-3 * np.eye(6)
    fitted = dot(np.linalg.solve(gram, terms @ heights[..., None])[..., 0], terms[..., 0])
    moved = points[neighbors[:, 0]] + (fitted - heights[:, 0])[:, None] * axes[..., 0]
    return moved, axes[..., 0], np.hypot(u[:, 0], v[:, 0]) > 0.55


def _noise(vertices: Floats) -> float:
    """Estimate the deviation of the vertices from a smooth surface."""
    probes = vertices[:: 1 + len(vertices) // 1500]
    tree = cKDTree(vertices, balanced_tree=False, compact_nodes=False)
    moved = _fit_quadrics(vertices, tree.query(probes, 14)[1])[0]
    return 3.6 * float(np.quantile(length(moved - probes), 0.25))


def _agreeing(normals: Floats, neighbors: Ints, points: Floats) -> Floats:
    """Flip normals to agree with their neighbors, going by the flattest paths (Hoppe's method)."""
    count = len(normals)
    starts, ends = np.repeat(np.arange(count), neighbors.shape[1]), neighbors.ravel()
    across = np.abs(dot(unit(points[ends] - points[starts]), normals[starts]))
    costs = 1.001 - np.abs(dot(normals[starts], normals[ends])) + across
    tree = minimum_spanning_tree(csr_matrix((costs, (starts, ends)), (count, count)))
    pieces = connected_components(tree, directed=False)[1]
    parents = np.arange(count)
    for piece in np.flatnonzero(np.bincount(pieces) > 30):
        order, found = breadth_first_order(tree, int((pieces == piece).argmax()), directed=False)
        parents[order[1:]] = found[order[1:]]
    signs = np.where(dot(normals, normals[parents]) < 0, -1.0, 1.0)
    while (parents != parents[parents]).any():
        signs, parents = signs * signs[parents], parents[parents]
    bulges = np.bincount(pieces, signs * dot(normals, points - points.mean(axis=0)))
    return normals * (signs * np.where(bulges < 0, -1, 1)[pieces])[:, None]
