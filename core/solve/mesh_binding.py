"""Binding a mesh sequence that has the rig's own vertices, so that no place is guessed."""

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..geometry.mesh import Mesh, edge_ends, polygon_edges
from ..geometry.rigid import (
    Similarity,
    fit_similarity,
    move_frames,
    rigid_modes,
    rotation_matrices,
    squared_lengths,
)
from ..geometry.sampling import connected_pieces
from ..geometry.surface_points import SurfacePoints
from ..markers.prior import MM
from ..markers.survey import surveyed_frames
from ..markers.take import MarkerTake
from ..rig.anatomy import find_anatomy
from ..rig.face_rig import FaceRig
from ..rig.rules import shape_weights
from ..rig.skin import find_skin, stroke_controls
from .bind.motion import StrokeFit
from .bind.neutral import choose_neutral
from .binding import MarkerBinding, Role
from .mesh_points import life_size_unit, on_the_face, skull_motion, spread

_VERTICES = 300
_SHARED_EDGES = 0.6  # quads and their triangles share two edges in three, however they are split
_SAME_FACE = 0.4 * MM  # what the rig's shapes may leave unexplained in the best frame
_UNLIKE = 0.3  # of the face's size: the vertices cannot be the same ones
_NOT_ANIMATED = 0.3 * MM


def shared_vertices(rig: Mesh, other: Mesh) -> Bools:
    """Return which of the rig's vertices (V,) the other mesh has under the same numbers.

    Each connected piece is judged by its edges, so the other may lack teeth or be triangulated.
    """
    count = min(len(rig.positions), len(other.positions))
    own, pieces = polygon_edges(rig), connected_pieces(rig)
    own = own[edge_ends(own)[1] < count]
    piece_of_edge, piece_count = pieces[edge_ends(own)[0]], int(pieces.max()) + 1
    found = np.bincount(piece_of_edge, np.isin(own, polygon_edges(other)), piece_count)
    alike = found > _SHARED_EDGES * np.bincount(piece_of_edge, minlength=piece_count)
    return np.asarray(alike[pieces] & (np.arange(len(pieces)) < count))


class SharedTopology:
    """The vertices to follow in a sequence of the rig's topology, and then their binding."""

    @classmethod
    def find(cls, rig: FaceRig, first: Mesh) -> "SharedTopology | None":
        """Return it if the mesh has the rig's face, vertex for vertex."""
        shared = shared_vertices(rig.neutral, first)
        if not shared.any():
            return None
        skin = find_skin(rig)
        if shared[skin.points.triangles[skin.moving, 0]].mean() < 0.8:
            return None
        to_face = find_anatomy(skin).to_face
        candidates = np.flatnonzero(shared & on_the_face(to_face.apply(rig.neutral.positions)))
        found = cls(
            rig, candidates, life_size_unit(MM * to_face.scale), skin.points.triangles[0, 0]
        )
        straight, mirrored = (
            found._misfit(first.positions[found.vertices] * [side, 1, 1]) for side in (1, -1)
        )
        found.flip[0] = 1 if straight <= mirrored else -1
        return found if min(straight, mirrored) < _UNLIKE else None

    def __init__(self, rig: FaceRig, candidates: Ints, unit: float, skin_vertex: int) -> None:
        """`unit` is the meters of a life-size face in one of the rig's."""
        self._rig, self._unit = rig, unit
        self.flip = np.ones(3)  # makes left-handed axes right-handed
        weights = shape_weights(rig.rules, stroke_controls(rig))
        weights = weights - shape_weights(rig.rules, np.zeros(len(rig.controls)))
        strokes = np.tensordot(weights.astype(np.float32), rig.deltas[:, candidates], axes=1)
        travel = np.sqrt(squared_lengths(strokes))
        # Every control gets the vertex that it moves most, be that on an eyeball or the tongue.
        peaks = np.unique(travel.argmax(axis=1))[: _VERTICES // 2]
        shares = travel / np.maximum(travel.max(axis=1, keepdims=True), 1e-30)
        chosen = spread(rig.neutral.positions[candidates], shares.max(axis=0), _VERTICES, peaks)
        self.vertices = candidates[chosen]
        self._strokes = unit * strokes[:, chosen].astype(np.float64)
        self._rest = unit * rig.pose(np.zeros(len(rig.controls)))[self.vertices].astype(np.float64)
        self._deltas = unit * rig.deltas[:, self.vertices].astype(np.float64)
        pieces = connected_pieces(rig.neutral)
        self._pieces, self._skin_piece = pieces[self.vertices], pieces[skin_vertex]

    def bind(self, take: MarkerTake, neutral_frame: int | None) -> tuple[MarkerBinding, float]:
        """Return the binding of a take of `vertices` in any unit, and the meters in that unit."""
        frames = surveyed_frames(take)
        frames = frames[:: len(frames) // 300 + 1]
        raw = take.positions[frames].astype(np.float64)
        on_skin = self._pieces == self._skin_piece
        rows = range(0, len(raw), len(raw) // 16 + 1)
        misfit, to_rig, row = min(
            ((*self._fit(raw[row], on_skin), row) for row in rows), key=lambda fit: fit[0]
        )
        same_face = misfit < _SAME_FACE and neutral_frame is None
        if misfit >= _SAME_FACE:  # the shapes have bent the fit toward another face
            to_rig = fit_similarity(raw[row, on_skin], self._rest[on_skin])
        reference, posed = to_rig.apply(raw[row]), to_rig.apply(raw)
        posed = move_frames(posed, *skull_motion(posed[:, on_skin], reference[on_skin]))
        used = on_skin | self._animated(posed, on_skin)

        if neutral_frame is None:
            neutral_frame = int(frames[self._resting_row(posed, used, same_face)])
        neutral = self._rest
        if not same_face:
            neutral = to_rig.scale * take.positions[neutral_frame].astype(np.float64)
            placed = fit_similarity(neutral[on_skin], self._rest[on_skin])
            neutral = neutral @ placed.rotation.T
            neutral += (self._rest - neutral)[on_skin].mean(axis=0)
        count = len(self.vertices)
        binding = MarkerBinding(
            names=take.names,
            roles=np.where(used, Role.FACE, Role.EXCLUDED).astype(np.uint8),
            points=SurfacePoints.at_vertices(self.vertices),
            anchors=self._rig.neutral.positions[self.vertices].astype(np.float64),
            neutral=neutral / self._unit,
            scale=1 / self._unit,
            confidences=np.ones(count),
            placed=np.ones(count, bool),
            fit_confidence=1.0,
            neutral_frame=neutral_frame,
            neutral_take=take.name,
            vertex_count=len(self._rig.neutral.positions),
        )
        return binding, to_rig.scale

    def _misfit(self, frame: Floats) -> float:
        """Return how far a frame is from the rig's shape, as a share of the face's size."""
        if not np.ptp(frame, axis=0).any():
            return np.inf
        misses = fit_similarity(frame, self._rest).apply(frame) - self._rest
        return float(np.linalg.norm(misses) / np.linalg.norm(self._rest - self._rest.mean(axis=0)))

    def _fit(self, frame: Floats, on_skin: Bools) -> tuple[float, Similarity]:
        """Fit a similarity and all the shapes at once; return the distance left, and the former."""
        frame, rest = frame[on_skin], self._rest[on_skin]
        shapes = self._deltas[:, on_skin].reshape(len(self._deltas), -1)
        ridge = np.diag(np.append(np.zeros(7), np.full(len(shapes), (0.1 * MM) ** 2)))
        to_rig, center = fit_similarity(frame, rest), rest.mean(axis=0)
        for _ in range(4):
            arms = to_rig.apply(frame) - center
            design = np.vstack([rigid_modes(arms).reshape(6, -1), arms.reshape(1, -1), shapes])
            wanted = (rest - center - arms).ravel()
            step = np.linalg.solve(design @ design.T + ridge, design @ wanted)
            turn, growth = rotation_matrices(step[:3]), float(np.exp(step[6]))
            to_rig = Similarity(turn, center + step[3:6] - growth * turn @ center, growth).after(
                to_rig
            )
        return float(np.linalg.norm(wanted - step @ design) / np.sqrt(len(rest))), to_rig

    def _animated(self, posed: Floats, on_skin: Bools) -> Bools:
        """Which vertices are on a piece that moves, since a scan seldom tracks teeth or eyes."""
        travel = np.linalg.norm(np.ptp(posed, axis=0), axis=1)
        if travel[on_skin].max() < _NOT_ANIMATED:
            return np.ones(len(travel), bool)
        least = max(_NOT_ANIMATED, 2 * float(np.quantile(travel[on_skin], 0.05)))
        return np.isin(self._pieces, self._pieces[travel > least])

    def _resting_row(self, posed: Floats, used: Bools, same_face: bool) -> int:
        """Return the stabilized frame in which the actor is most nearly at rest."""
        posed = posed[:, used] / MM
        if same_face or len(posed) < 2:
            return int(squared_lengths(posed - self._rest[used] / MM).sum(axis=1).argmin())
        guess = np.median(posed, axis=0)
        fit = StrokeFit(self._strokes[:, used].transpose(1, 2, 0) / MM, guess)
        speeds = squared_lengths(np.gradient(posed, axis=0)).max(axis=1)
        speeds *= len(posed) > 30  # any of a few poses may be the neutral
        shares = choose_neutral(posed, np.ones(posed.shape[:2], bool), speeds, fit, guess)
        return max(shares, key=shares.__getitem__)
