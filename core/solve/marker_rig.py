"""A rig as its markers see it, in the actor's millimeters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.rigid import squared_lengths
from ..markers.prior import MM
from ..rig.face_rig import FaceRig
from ..rig.rules import shape_weights
from .binding import MarkerBinding
from .control_fit import ControlFit
from .head_free import HeadFreeSpace
from .standard_face import flattening

_RIDGE = 0.05  # square millimeters a span: only enough to make the answer unique
_BLOCK_FRAMES = 2048


@dataclass(frozen=True, eq=False)
class Targets:
    """Frames reduced to what the shapes can make (F, R), and the squared size of the rest (F,)."""

    reachable: Floats
    remainder: Floats

    def padded(self, count: int) -> "Targets":
        """Return a copy with a zero target for each of `count` ties."""
        return Targets(np.pad(self.reachable, ((0, 0), (0, count))), self.remainder)


class MarkerRig:
    """The bound markers' motion under the controls, each marker with a weight (M,)."""

    def __init__(self, rig: FaceRig, binding: MarkerBinding, weights: Floats) -> None:
        self.rig, self.weights = rig, weights
        self.millimeters = 1 / (MM * binding.scale)  # per rig meter
        neutral = self.millimeters * resting_places(binding)
        deltas = self.millimeters * binding.points.sample(rig.deltas) * binding.on_face[:, None]
        self.neutral, self.deltas = neutral, deltas.astype(np.float32)
        self.space = HeadFreeSpace(neutral, weights)
        rest = shape_weights(rig.rules, np.zeros(len(rig.controls)))
        self._origin = (neutral - np.tensordot(rest, deltas, axes=1)).astype(np.float32)
        self._flatten = flattening(binding)
        basis = self.space.project(self._counted(deltas))
        _, sizes, axes = np.linalg.svd(basis, full_matrices=False)
        self._axes = axes[: max((sizes > 1e-6 * sizes[0]).sum(), 1)].T
        self._basis = basis @ self._axes
        self.spans: Floats = np.maximum(np.abs(rig.limits).max(axis=0), 1e-6)
        self.freedoms = max(3 * int(np.count_nonzero(weights)) - 6, 1)

    def fit(self, ties: Sequence[tuple[int, int, float]] = ()) -> ControlFit:
        """Return a solver for `targets`. Each tie draws two controls gently together.

        A tie names the two and its stiffness in millimeters a span. It is one more coordinate,
        whose target is zero.
        """
        springs = np.zeros((len(self._basis), len(ties)))
        own_shapes = {
            rule.ramps[0].control: s for s, rule in enumerate(self.rig.rules) if rule.is_plain
        }
        for column, (*pair, stiffness) in enumerate(ties):
            if own_shapes.keys() >= set(pair):
                shapes = [own_shapes[control] for control in pair]
                springs[shapes, column] = stiffness * np.array([1, -1]) / self.spans[pair]
        return ControlFit(np.hstack([self._basis, springs]), self.rig.rules, _RIDGE / self.spans**2)

    def targets(self, positions: Floats) -> Targets:
        """Return the targets of stabilized frames (F, M, 3), given in the actor's meters."""
        axes = self._axes.astype(np.float32)
        reachable = np.empty((len(positions), axes.shape[1]), np.float32)
        remainder = np.empty(len(positions), np.float32)
        for first in range(0, len(positions), _BLOCK_FRAMES):
            block = slice(first, first + _BLOCK_FRAMES)
            motion = positions[block] * np.float32(1 / MM) - self._origin
            rows = self.space.project(self._counted(motion))
            reachable[block] = rows @ axes
            remainder[block] = np.einsum("fd,fd->f", rows, rows)
        remainder -= np.einsum("fd,fd->f", reachable, reachable)
        return Targets(reachable, np.maximum(remainder, 0))

    def pose(self, values: Floats) -> Floats:
        """Return where control values (F, C) put the markers, (F, M, 3)."""
        weights = shape_weights(self.rig.rules, values)
        return self._origin + np.tensordot(weights, self.deltas, axes=1)

    def travel(self, values: Floats) -> Floats:
        """Return how far each pose (F, C) moves each marker from rest, (F, M)."""
        return np.sqrt(squared_lengths(self.pose(values) - self.pose(0 * values[:1])))

    def _counted(self, motion: Floats) -> Floats:
        return motion if self._flatten is None else motion @ self._flatten


def resting_places(binding: MarkerBinding) -> Floats:
    """Return the binding's neutral, with never-seen markers parked inside the head."""
    return np.where(np.isnan(binding.neutral), np.nanmean(binding.neutral, axis=0), binding.neutral)
