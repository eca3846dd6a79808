"""A take's markers as recorded, as cleaned and as solved, in one space so that they compare."""

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..geometry.rigid import Similarity, fit_similarity, move_frames, squared_lengths
from ..markers.prior import MM
from ..markers.take import MarkerTake, Sample
from ..rig.face_rig import FaceRig
from ..rig.rules import shape_weights
from .actor import marker_columns
from .binding import Role
from .result import SolveResult

_ALIGNING_FRAMES = 24


class MarkerStages:
    """Positions (F, M, 3) are in the rig's space, without head motion, in the binding's order."""

    def __init__(self, rig: FaceRig, take: MarkerTake, result: SolveResult) -> None:
        self.rig, self.take, self.result = rig, take, result
        binding = result.binding
        self.millimeters = 1 / (MM * binding.scale)  # of the actor, per rig meter
        known = np.isfinite(binding.neutral[:, 0]) & (binding.confidences > 0)
        self.used: Bools = known & (binding.roles != Role.EXCLUDED)
        self.on_face: Bools = known & binding.on_face
        self.columns = marker_columns(take, binding.names)
        self._first = round(float(result.curves.times[0]) * take.rate)
        self.rows = slice(self._first, self._first + len(result.curves.times))
        self.recorded: Bools = (take.status[self.rows] == Sample.MEASURED)[:, self.columns]
        self.recorded &= self.columns >= 0
        self.kept: Bools = result.markers.status == Sample.MEASURED
        deltas = binding.points.sample(rig.deltas) * binding.on_face[:, None]
        self.deltas = deltas.astype(np.float32)
        rest = shape_weights(rig.rules, np.zeros(len(rig.controls)))
        self._origin = (binding.neutral - np.tensordot(rest, deltas, axes=1)).astype(np.float32)
        self._to_resting = self._find_resting_head()

    def as_recorded(self, frames: slice | Ints) -> Floats:
        """Return the samples in the recording's own space; NaN where there are none."""
        rows = self._first + np.arange(len(self.kept))[frames]
        positions: Floats = np.take(self.take.positions[rows], self.columns, axis=1)
        positions[:, self.columns < 0] = np.nan
        return positions

    def raw(self, frames: slice | Ints) -> Floats:
        """Return the recorded samples under their recorded labels, stabilized as the solve was."""
        head, resting = self.result.head, self._to_resting
        back = head.rotations[frames].transpose(0, 2, 1)
        shifts = (back @ (resting.translation - head.translations[frames])[..., None])[..., 0]
        turns = back @ (resting.scale * resting.rotation)
        return move_frames(self.as_recorded(frames), turns, shifts)

    def cleaned(self, frames: slice | Ints) -> Floats:
        return self.result.markers.positions[frames]

    def solved(self, frames: slice | Ints) -> Floats:
        weights = shape_weights(self.rig.rules, self.result.curves.values[frames])
        return self._origin + np.tensordot(weights.astype(np.float32), self.deltas, axes=1)

    def _find_resting_head(self) -> Similarity:
        """Return what takes the recording's space to that of the head's motion, units and all."""
        trusted = self.recorded & self.kept & self.used
        seen = np.flatnonzero(trusted.any(axis=1))
        if not len(seen):
            return Similarity(np.eye(3), np.zeros(3))
        frames, head = seen[:: 1 + len(seen) // _ALIGNING_FRAMES], self.result.head
        moved = move_frames(self.cleaned(frames), head.rotations[frames], head.translations[frames])
        source = self.as_recorded(frames)[trusted[frames]].astype(np.float64)
        target = moved[trusted[frames]].astype(np.float64)
        fit = fit_similarity(source, target)
        for _ in range(3):  # all but the relabeled samples agree exactly
            errors = squared_lengths(fit.apply(source) - target)
            agreeing = errors <= 4 * np.median(errors)
            fit = fit_similarity(source[agreeing], target[agreeing])
        return fit
