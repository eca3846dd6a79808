"""What is believed about an actor's shapes before any example is seen.

Each is its transferred shape times a gain, plus a local change. The change is likely in
proportion to how much the shape moves there, and partly shared by shapes that move the same skin
the same way. This is what keeps a slider's meaning when it shares an example with others.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix, diags
from scipy.spatial import KDTree

from ..arrays import Floats, Ints
from ..geometry.laplacian import surface_graph
from ..rig.face_rig import FaceRig
from ..rig.names import dependent_by_name, is_blink, is_gaze, mirrored_by_name
from .gradients import Factored, gradient_operator

# Lengths are shares of the moving skin's radius, which is about 6 cm on a human head.
_BLUR, _SCREEN, _SLOPE_RUN, _SEAM = 0.08, 0.25, 0.4, 0.06
_NOISE = 0.001
_RAISED, _KNEE = 0.3, 0.08
_FRINGE = 0.008  # skin that moves less than this share of a shape's most is not part of it
_OWN, _SHARED, _GAIN = 0.3, 0.2, 0.25  # standard deviations, as shares of the motion
_BLOCK = 2_000_000  # numbers in a block of elements; bounds the memory


@dataclass(frozen=True, eq=False)
class Field:
    """The S shapes at N vertices or triangles, with K numbers at each."""

    shapes: Floats  # (N, S, K)
    spread: Floats  # (N, S): the standard deviation of each number's own change
    noise: float

    def at(self, rows: Ints | slice) -> "Field":
        return Field(self.shapes[rows], self.spread[rows], self.noise)

    def covariances(self, weights: Floats) -> Floats:
        """Return how (N, E, E) examples with these weights (E, S) vary together."""
        pairs = (weights[:, None] * weights).reshape(-1, weights.shape[1])
        own = (np.square(self.spread, dtype=float) @ pairs.T).reshape(-1, *(len(weights),) * 2)
        posed = weights @ self.shapes
        shared = _SHARED**2 / self.shapes.shape[2] * posed @ posed.transpose(0, 2, 1)
        covariances: Floats = own + shared + self.noise**2 * np.eye(len(weights))
        return covariances

    def likeliest_change(self, weights: Floats, misses: Floats) -> Floats:
        """Return the change (N, S, K) of the shapes that best explains misses (N, E, K)."""
        change = np.zeros_like(self.shapes)
        live = np.flatnonzero(self.spread.any(axis=1))
        step = max(_BLOCK // (sum(weights.shape) * max(len(weights), 9)), 1)
        for start in range(0, len(live), step):
            rows = live[start : start + step]
            part = self.at(rows)
            pull = weights.T @ np.linalg.solve(part.covariances(weights), misses[rows])
            shared = part.shapes @ (part.shapes.transpose(0, 2, 1) @ pull)
            change[rows] = np.square(part.spread)[..., None] * pull
            change[rows] += _SHARED**2 / self.shapes.shape[2] * shared
        return change


class ShapePrior:
    """A rig's surface, factored for integrating gradients, and where each shape may change."""

    def __init__(self, rig: FaceRig) -> None:
        self.rig, graph = rig, surface_graph(rig.neutral)
        self.areas, self._nodes = graph.areas, graph.nodes
        positions, self.triangles = rig.neutral.positions, graph.nodes[rig.neutral.triangles]
        sizes = np.linalg.norm(rig.deltas, axis=2).T
        self._sizes, self._peaks = sizes, np.maximum(sizes.max(axis=0), 1e-12)
        self.busy = self.areas * np.sqrt((sizes / self._peaks).sum(axis=1)) + 1e-30
        offsets = positions - np.average(positions, axis=0, weights=self.busy)
        self.radius = float(np.sqrt(np.average(np.square(offsets).sum(axis=1), weights=self.busy)))

        self._gradient, self.triangle_areas = gradient_operator(positions, self.triangles)
        self._gather = (self._gradient.T @ diags(np.repeat(self.triangle_areas, 3))).tocsr()
        self._hold = self.areas / (_SCREEN * self.radius) ** 2
        self._system = Factored(self._gather @ self._gradient + diags(self._hold))
        self._smoothing = Factored(diags(self.areas) + (_BLUR * self.radius) ** 2 * graph.laplacian)
        reach = np.maximum(self._blurred(sizes), 0.7 * sizes) - _FRINGE * self._peaks
        # Another face may move a good deal where this one moves little, so the fringe is raised.
        share = np.maximum(reach, 0) / self._peaks
        reach = self._peaks * ((1 - _RAISED) * share + _RAISED * share / (share + _KNEE))
        self.reach = reach.astype(np.float32)  # (V, S), in meters
        self.noise = _NOISE  # what no shape should explain, as a share of the radius
        self.blinks = [index for index, name in enumerate(rig.shape_names) if is_blink(name)]

    def gradients(self, deltas: Floats, triangles: Ints | None = None) -> Floats:
        """Return the gradients (T, N, 9) of deltas (V, N, 3)."""
        matrix = self._gradient
        if triangles is not None:
            matrix = matrix[(3 * triangles[:, None] + np.arange(3)).ravel()]
        slopes = matrix.astype(np.float32) @ deltas.reshape(len(deltas), -1)
        count = deltas.shape[1]
        rows: Floats = slopes.reshape(-1, 3, count, 3).transpose(0, 2, 1, 3).reshape(-1, count, 9)
        return rows

    def integrate(self, gradients: Floats, deltas: Floats) -> Floats:
        """Return the deltas (V, N, 3) with these gradients, which stay near `deltas` broadly."""
        count = deltas.shape[1]
        slopes = gradients.reshape(-1, count, 3, 3).transpose(0, 2, 1, 3).reshape(-1, 3 * count)
        sides = (self._gather.astype(np.float32) @ slopes).reshape(deltas.shape)
        solved = self._system.solve(sides + self._hold[:, None, None] * deltas)
        return solved[self._nodes].astype(np.float32)

    def vertex_field(self, deltas: Floats, reach: Floats) -> Field:
        return Field(deltas, _OWN / np.sqrt(3) * reach, self.noise * self.radius)

    def triangle_field(self, deltas: Floats, reach: Floats, rows: Ints | None = None) -> Field:
        shapes = self.gradients(deltas, rows)
        corners = self.triangles if rows is None else self.triangles[rows]
        entries = np.full(corners.size, 1 / 3, np.float32), corners.ravel()
        mean = csr_matrix((*entries, 3 * np.arange(len(corners) + 1)), (len(corners), len(reach)))
        near = mean @ reach / np.float32(_SLOPE_RUN * self.radius)
        strain = np.sqrt(np.einsum("tsk,tsk->ts", shapes, shapes)) * (near > 0)
        return Field(shapes, _OWN / 2 * np.hypot(near, strain), 10 * self.noise)

    def gain_covariance(self) -> Floats:
        """Return how (S, S) gains vary: alike for mirrored shapes, and a little for neighbors."""
        names = self.rig.shape_names
        places = self.reach * np.sqrt(self.areas, dtype=np.float32)[:, None]
        places /= np.maximum(np.linalg.norm(places, axis=0), 1e-20)
        kin = np.eye(len(names))
        for first, second in [*mirrored_by_name(names), *dependent_by_name(names)]:
            both = np.maximum(kin[first], kin[second]) > 0
            kin[np.ix_(both, both)] = 1
        likeness = 0.1 + 0.2 * (places.T @ places) + 0.5 * kin + 0.2 * np.eye(len(names))
        # A lid must meet the other, and an eye must turn as far as it is told to.
        free = np.array([not (is_blink(name) or is_gaze(name)) for name in names])
        covariance: Floats = _GAIN**2 * likeness * np.outer(free, free)
        return covariance

    def seam(self, blink: int) -> Floats:
        """Return a mask (V,) of the skin that meets when this shape closes an eye."""
        sizes = self._sizes[:, blink]
        closed = self.rig.neutral.positions + self.rig.deltas[blink]
        width = _SEAM * self.radius
        edge = KDTree(closed[sizes >= 0.5 * sizes.max()])
        distances = edge.query(closed, distance_upper_bound=2 * width)[0]
        mask: Floats = np.clip(2 - distances / width, 0, 1)
        return mask

    def _blurred(self, values: Floats) -> Floats:
        return self._smoothing.solve(self.areas[:, None] * values)[self._nodes]
