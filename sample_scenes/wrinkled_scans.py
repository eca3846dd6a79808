"""Simulated dense scans of the sample head's face, with creases.

Each crease is a drawn line that deepens as the skin across it shortens, and flattens as it
lengthens. The wrinkle cage plays no part in that.
"""

from collections.abc import Iterator

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.sparse import csr_matrix, diags, identity
from scipy.spatial import cKDTree

from ..core.arrays import Floats, Ints
from ..core.deform.registration.splitting import split_polygons
from ..core.geometry.mesh import Mesh
from .head import piece_polygons
from .scans import sample_scans

_MM = 0.001
_AT_REST = 0.05  # of a crease's depth
_FULL = 0.12  # the shortening at which a crease is deepest
# Depth, half width, and the line as seen from the front (x, z), in millimeters; all are mirrored.
_CREASES: tuple[tuple[float, float, tuple[tuple[float, float], ...]], ...] = (
    (0.9, 1.7, ((-14, 70), (6, 70.5), (24, 73.5), (40, 72), (52, 66))),  # forehead
    (1.2, 1.8, ((-22, 80), (0, 78), (20, 81), (38, 80.5), (54, 74))),
    (1.4, 1.8, ((-18, 87.5), (4, 86.5), (24, 89), (48, 85))),
    (1.2, 1.7, ((-12, 94), (10, 94.5), (36, 95))),
    (1.1, 1.4, ((4, 47), (4.5, 55), (5.5, 63), (8.5, 72))),  # between the brows
    (0.5, 1.2, ((10, 55), (11.5, 62), (15, 70))),
    (0.55, 1.1, ((-7, 39), (0, 40.5), (9, 38.5))),  # the bridge of the nose
    (0.55, 1.1, ((3, 35), (8, 31), (12, 24))),
    (0.5, 1.1, ((3, 28), (8, 23), (12, 16))),
    (0.55, 1.0, ((45, 40), (53, 42.5), (62, 47))),  # crow's feet
    (0.65, 1.0, ((45, 37), (54, 36.5), (64, 36))),
    (0.6, 1.0, ((43, 33.5), (53, 30.5), (62, 25))),
    (0.5, 1.0, ((17, 32), (29, 28), (41, 29), (50, 33))),  # under the eye
    (0.55, 1.2, ((17, 27), (30, 21.5), (44, 22), (55, 25))),
    (1.4, 2.0, ((16, 9), (25, -2), (32, -16), (35, -30), (32, -44))),  # from nose to mouth
    (0.6, 1.7, ((39, -10), (43, -25), (41, -42))),
    (0.35, 0.8, ((6, -22), (6.5, -17), (7.5, -11))),  # around the lips
    (0.35, 0.8, ((12, -24), (13.5, -18), (16, -12))),
    (0.35, 0.8, ((18, -26), (21, -21), (24, -16))),
    (0.3, 0.8, ((9, -38), (10.5, -43), (12, -48))),
    (0.3, 0.8, ((17, -35), (20, -40), (23, -45))),
    (0.8, 1.7, ((-10, -49), (3, -47), (19, -52))),  # chin
)


def wrinkled_scans(levels: int = 3) -> Iterator[tuple[str | None, Mesh]]:
    """Yield the dense neutral, named None, and then each of `sample_scans` with its name.

    Each level of subdivision has four times the vertices; 3 gives about 130,000.
    """
    scans = sample_scans()
    quads = scans.neutral.corner_vertices.reshape(-1, 4)[piece_polygons("head")]
    quads = quads[scans.neutral.positions[quads, 1].min(axis=1) < -0.035]
    refine = identity(len(scans.neutral.positions), format="csr")
    for _ in range(levels):
        step, quads = _subdivided(quads, refine.shape[0])
        refine = step @ refine
    used, corners = np.unique(quads.ravel(), return_inverse=True)
    refine, sizes = refine[used], np.full(len(quads), 4)
    rest = Mesh(refine @ scans.neutral.positions, sizes, corners)
    front = np.flatnonzero((rest.vertex_normals[:, 1] < -0.1) & (rest.positions[:, 1] < -0.045))
    plan = cKDTree(rest.positions[front][:, [0, 2]] / _MM)
    random = np.random.default_rng(3)
    creases = [
        _Crease(rest.positions, front, plan, depth, width, line)
        for depth, width, points in _CREASES
        for side in (1, -1)
        for line in [np.array(points) * (side, 1) + random.normal(0, 0.45, (len(points), 2))]
    ]
    poses = zip(scans.names, scans.positions, strict=True)
    for name, pose in [(None, scans.neutral.positions), *poses]:
        smooth = Mesh(refine @ pose, sizes, corners)
        heights = np.zeros(len(used))
        for crease in creases:
            heights[crease.vertices] += crease.heights(smooth.positions)
        positions = smooth.positions + heights[:, None] * smooth.vertex_normals
        yield name, Mesh(positions, sizes, corners)


class _Crease:
    def __init__(
        self, rest: Floats, front: Ints, plan: cKDTree, depth: float, width: float, line: Floats
    ) -> None:
        steps = np.linspace(0, 1, 300)
        curve = CubicSpline(np.linspace(0, 1, len(line)), line, bc_type="natural")
        distances, nearest = cKDTree(curve(steps)).query(plan.data, distance_upper_bound=5 * width)
        near = np.isfinite(distances)
        self.vertices, self._along = front[near], steps[nearest[near]]
        across = distances[near] / width
        furrow = 0.3 * np.exp(-((across / 2.4) ** 2)) - 1.3 * np.exp(-(across**1.6))
        self._profile = _MM * depth * furrow * np.sin(np.pi * self._along).clip(0) ** 0.8
        self._stations = np.linspace(0.15, 0.85, 4)
        sideways = curve(self._stations, 1)[:, ::-1] * (1, -1)
        sideways *= 5 / np.linalg.norm(sideways, axis=1, keepdims=True)
        self._pairs = front[plan.query(curve(self._stations) + np.array([sideways, -sideways]))[1]]
        self._spans = self._measure(rest)

    def heights(self, positions: Floats) -> Floats:
        shortening = 1 - self._measure(positions) / self._spans
        depths = np.interp(shortening, (-_FULL, 0, _FULL), (0, _AT_REST, 1))
        heights: Floats = self._profile * np.interp(self._along, self._stations, depths)
        return heights

    def _measure(self, positions: Floats) -> Floats:
        spans: Floats = np.linalg.norm(np.subtract(*positions[self._pairs]), axis=1)
        return spans


def _subdivided(quads: Ints, count: int) -> tuple[csr_matrix, Ints]:
    """Split each quad in four and average, which is Catmull-Clark where four quads meet."""
    mesh, split = split_polygons(Mesh(np.zeros((count, 3)), np.full(len(quads), 4), quads.ravel()))
    finer = mesh.corner_vertices.reshape(-1, 4)
    middles = _means(finer, split.shape[0])
    shares = diags(1 / np.maximum(np.bincount(finer.ravel()), 1))
    return csr_matrix(shares @ (4 * middles.T) @ middles @ split), finer


def _means(groups: Ints, count: int) -> csr_matrix:
    starts = np.arange(0, groups.size + 1, groups.shape[1])
    entries = np.full(groups.size, 1 / groups.shape[1]), groups.ravel(), starts
    return csr_matrix(entries, (len(groups), count))
