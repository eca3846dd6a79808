"""A trained deformer: from markers to a full mesh that passes through every scan.

    inputs      = graph.strains(marker_positions)       # then the signals, for `signal_space`
    weight      = space.weights(inputs, reach)          # (R, E); the formula is in rbf.py
    position[v] = neutral[v] + base_weights[v] @ (marker_positions - rest_markers)
                  + sum over j of region_masks[v, j]
                      * sum over e of weight[vertex_regions[v, j], e] * corrections[e, v]

A vertex of a rigid part, such as the lower teeth or an eyeball, has `p = parts.of_vertex[v] >= 0`
and one more term, because a blend of turned copies would shrink the part:

    turn         = sum over e of weight[parts.regions[p], e] * parts.turns[e, p]  # axis * angle
    arm          = neutral[v] - parts.pivots[p]
    position[v] += rotate(arm, turn) - arm

The base weights and corrections of such a part are the same at all its vertices, but for what
is not rigid in the scans themselves.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..geometry.mesh import Mesh
from ..geometry.rigid import rotation_matrices
from ..geometry.surface_points import SurfacePoints
from ..solve.binding import MarkerBinding
from .evaluation import Evaluator
from .marker_graph import MarkerGraph
from .rbf import PoseSpace
from .scan_set import ScanSet
from .settings import DeformerSettings

_BLOCK_VALUES = 2_000_000  # frames times vertices worked on at once


@dataclass(frozen=True, eq=False)
class RigidParts:
    """Pieces that move as solids. Each has a region to itself."""

    of_vertex: Ints  # (V,): the part, or -1
    regions: Ints  # (P,)
    pivots: Floats  # (P, 3)
    turns: Floats  # (E, P, 3): rotation vectors at each scan

    @cached_property
    def members(self) -> list[Ints]:
        return [np.flatnonzero(self.of_vertex == part) for part in range(len(self.regions))]

    def inner_regions(self, count: int) -> Ints:
        """Return the last of `count` regions: the parts', then those of tongues and gums."""
        return np.arange(self.regions.min(initial=count), count)

    def turned(self, neutral: Floats, part: int, turns: Floats) -> Floats:
        """Return how the part's vertices move (F, N, 3) under rotation vectors (F, 3)."""
        arms = neutral[self.members[part]] - self.pivots[part]
        turning = (rotation_matrices(turns) - np.eye(3)).transpose(0, 2, 1)
        moves: Floats = arms.astype(np.float32) @ np.ascontiguousarray(turning, np.float32)
        return moves


@dataclass(frozen=True, eq=False)
class Deformer:
    """M markers drive V vertices through E scans. Lengths are meters, in the scans' space."""

    scans: ScanSet
    markers: SurfacePoints
    marker_names: tuple[str, ...]
    settings: DeformerSettings
    base_weights: Floats  # (V, M) float32
    vertex_regions: Ints  # (V, 3), the strongest first
    region_masks: Floats  # (V, 3) float32; a row sums to 1, or is 0 where no scan moves the vertex
    region_centers: Ints  # (R,): a vertex in the middle of each region
    parts: RigidParts
    graph: MarkerGraph
    space: PoseSpace  # from the markers alone
    signal_names: tuple[str, ...] = ()  # such as gaze and blink; all are 0 at the neutral
    signal_space: PoseSpace | None = None  # takes the place of `space` when signals are given
    warnings: tuple[str, ...] = ()
    # (E, M, 3) from each scan's own marker points to its pose: a sculpted fix may move that skin.
    marker_offsets: Floats | None = None

    @property
    def neutral(self) -> Mesh:
        return self.scans.neutral

    @property
    def example_names(self) -> tuple[str, ...]:
        return self.scans.names

    @cached_property
    def rest_markers(self) -> Floats:
        """The markers (M, 3) on the neutral."""
        return self.markers.sample(self.neutral.positions).astype(np.float64)

    @cached_property
    def example_markers(self) -> Floats:
        """The markers (E, M, 3) on each scan."""
        points = self.markers.sample(self.scans.positions).astype(np.float64)
        return points if self.marker_offsets is None else points + self.marker_offsets

    @property
    def example_signals(self) -> Floats:
        """The signals (E, N) of each scan."""
        return (self.signal_space or self.space).poses[1:, len(self.graph.edges) :]

    @cached_property
    def corrections(self) -> Floats:
        """What the base and the parts' turns leave (E, V, 3) of each scan, as float32."""
        moves = self.example_markers - self.rest_markers
        return leftovers(self.scans, moves, self.base_weights, self.parts)

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(
            self.base_weights, self.vertex_regions, self.region_masks, self.corrections
        )

    def weights(
        self, marker_positions: Floats, signals: Floats | None = None, reach: float | Floats = 1.0
    ) -> Floats:
        """Return each region's weight for each scan (F, R, E)."""
        frames = self.checked(marker_positions)
        inputs, reaches = self.graph.strains(frames), _reaches(reach, len(frames))
        if signals is None:
            return self.space.weights(inputs, reaches)
        inputs = np.hstack([inputs, self._checked_signals(signals, len(frames))])
        return (self.signal_space or self.space).weights(inputs, reaches)

    def deform(
        self, marker_positions: Floats, signals: Floats | None = None, reach: float | Floats = 1.0
    ) -> Floats:
        """Return the mesh (F, V, 3), as float32, for stabilized markers (F, M, 3).

        `signals` are (F, N), in the order of `signal_names`. A lower `reach`, one number or
        one for each frame, keeps each scan's correction closer to that scan.
        """
        frames = self.checked(marker_positions)
        reaches = _reaches(reach, len(frames))
        if signals is not None:
            signals = self._checked_signals(signals, len(frames))
        meshes = np.empty((len(frames), len(self.base_weights), 3), np.float32)
        for block in self.blocks(len(frames)):
            given = None if signals is None else signals[block]
            weights = self.weights(frames[block], given, reaches[block])
            self.blend(frames[block], weights, meshes[block])
        return meshes

    def interpolate(self, marker_positions: Floats) -> Floats:
        """Return the mesh (F, V, 3) from the base alone, with no correction."""
        frames = self.checked(marker_positions)
        meshes = np.empty((len(frames), len(self.base_weights), 3), np.float32)
        for block in self.blocks(len(frames)):
            self.blend(frames[block], None, meshes[block])
        return meshes

    def blend(self, frames: Floats, weights: Floats | None, out: Floats) -> None:
        """Write the mesh (F, V, 3) for markers (F, M, 3) and the scans' weights (F, R, E)."""
        neutral = self.neutral.positions
        self._evaluator.evaluate(neutral, frames - self.rest_markers, weights, out)
        if weights is not None:
            for part, region in enumerate(self.parts.regions):
                turns = weights[:, region] @ self.parts.turns[:, part]
                if turns.any():
                    columns = (3 * self.parts.members[part][:, None] + np.arange(3)).ravel()
                    moves = self.parts.turned(neutral, part, turns).reshape(len(out), -1)
                    for mesh, move in zip(out.reshape(len(out), -1), moves, strict=True):
                        mesh[columns] += move  # several times as fast as indexing all frames

    def blocks(self, frames: int) -> list[slice]:
        """Split frames into runs whose working memory is bounded."""
        step = int(np.clip(_BLOCK_VALUES // len(self.base_weights), 8, 128))
        return [slice(start, start + step) for start in range(0, frames, step)]

    def checked(self, marker_positions: Floats) -> Floats:
        """Return the markers as an array (F, M, 3), refusing other sizes and gaps."""
        frames = np.asarray(marker_positions)
        if frames.ndim != 3 or frames.shape[1:] != (len(self.markers), 3):
            raise FacewrightError(
                f"The deformer takes frames of {len(self.markers)} markers, "
                f"not an array of shape {frames.shape}."
            )
        if not np.isfinite(frames).all():
            frame, marker, _ = np.argwhere(~np.isfinite(frames))[0]
            raise FacewrightError(
                f"Marker '{self.marker_names[marker]}' is missing in frame {frame}. "
                "Fill the take's gaps first."
            )
        return frames

    def _checked_signals(self, signals: Floats, frames: int) -> Floats:
        signals = np.asarray(signals, np.float64)
        if signals.shape != (frames, len(self.signal_names)) or not np.isfinite(signals).all():
            raise FacewrightError(
                "Give a number in every frame for each of the deformer's signals "
                f"({', '.join(self.signal_names) or 'it has none'}), or give no signals."
            )
        return signals


@dataclass(frozen=True, eq=False)
class Model:
    """A deformer with what ties it to files and takes: the contents of a model file."""

    deformer: Deformer
    binding: MarkerBinding | None = None  # the take's markers on the neutral, if trained with one
    unit: float = 1.0  # meters per unit of the neutral's file
    up: str = "Y"  # the axis that points up in the deformer's space, which is that file's


def leftovers(scans: ScanSet, moves: Floats, base_weights: Floats, parts: RigidParts) -> Floats:
    """Return the scans' deltas (E, V, 3) less the base under marker moves (E, M, 3), and turns."""
    left = scans.deltas.astype(np.float32, copy=False)
    columns = moves.transpose(1, 0, 2).reshape(moves.shape[1], -1).astype(np.float32)
    left -= (base_weights @ columns).reshape(len(base_weights), -1, 3).transpose(1, 0, 2)
    for part, members in enumerate(parts.members):
        left[:, members] -= parts.turned(scans.neutral.positions, part, parts.turns[:, part])
    return left


def _reaches(reach: float | Floats, frames: int) -> Floats:
    reaches = np.asarray(reach, np.float64)
    if reaches.shape not in ((), (frames,)) or not (reaches >= 0).all():
        raise FacewrightError("The reach must be 0 or more: one number, or one for each frame.")
    return np.broadcast_to(reaches, (frames,))
