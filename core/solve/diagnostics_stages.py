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
from .diagnostics_record import blocks, per_frame
from .result import SolveResult

_ALIGNING_FRAMES = 9
_RELABELED = 1.5  # millimeters between a recorded sample and the one kept under its label


class MarkerStages:
    """Positions (F, M, 3) are in the rig's space, without head motion, in the binding's order.

    With no `take`, as for markers placed on tracked meshes, the cleaned ones stand for the raw.
    """

    def __init__(self, rig: FaceRig, take: MarkerTake | None, result: SolveResult) -> None:
        self.rig, self.result, self.count = rig, result, len(result.curves.times)
        binding = result.binding
        self.millimeters = 1 / (MM * binding.scale)  # of the actor, per rig meter
        known = np.isfinite(binding.neutral[:, 0]) & (binding.confidences > 0)
        self.used: Bools = known & (binding.roles != Role.EXCLUDED)
        self.on_face: Bools = known & binding.on_face
        counts = [self.kept(block).sum(axis=0, dtype=np.int32) for block in blocks(self.count)]
        self.kept_share: Floats = np.sum(counts, axis=0) / self.count
        deltas = binding.points.sample(rig.deltas) * binding.on_face[:, None]
        self.deltas = deltas.astype(np.float32)
        rest = shape_weights(rig.rules, np.zeros(len(rig.controls)))
        self._origin = (binding.neutral - np.tensordot(rest, deltas, axes=1)).astype(np.float32)

        take = take or result.markers
        self._columns = marker_columns(take, binding.names)
        first = 0 if take is result.markers else round(float(result.curves.times[0]) * take.rate)
        rows = slice(first, first + self.count)
        self._positions, self._status = take.positions[rows], take.status[rows]
        self._to_resting = None if take is result.markers else self._find_resting_head()

    def recorded(self, frames: slice | Ints) -> Bools:
        """Return which samples (F, M) the cameras saw."""
        status = np.take(self._status[frames], self._columns, axis=1)
        return np.asarray((status == Sample.MEASURED.value) & (self._columns >= 0))

    def kept(self, frames: slice | Ints) -> Bools:
        """Return which of the cleaned samples (F, M) are measurements."""
        return np.asarray(self.result.markers.status[frames] == Sample.MEASURED.value)

    def as_recorded(self, frames: slice | Ints, markers: slice | Ints = slice(None)) -> Floats:
        """Return the samples in the recording's own space; NaN where there are none."""
        columns = self._columns[markers]
        positions: Floats = np.take(self._positions[frames], columns, axis=1)
        positions[:, columns < 0] = np.nan
        return positions

    def raw(self, frames: slice | Ints) -> Floats:
        """Return the recorded samples under their recorded labels, stabilized as the solve was."""
        head, resting = self.result.head, self._to_resting
        if resting is None:
            return self.cleaned(frames)
        back = head.rotations[frames].transpose(0, 2, 1)
        shifts = (back @ (resting.translation - head.translations[frames])[..., None])[..., 0]
        turns = back @ (resting.scale * resting.rotation)
        return move_frames(self.as_recorded(frames), turns, shifts)

    def cleaned(self, frames: slice | Ints) -> Floats:
        return self.result.markers.positions[frames]

    def solved(self, frames: slice | Ints, markers: slice | Ints = slice(None)) -> Floats:
        weights = shape_weights(self.rig.rules, self.result.curves.values[frames])
        return self._origin[markers] + np.tensordot(
            weights.astype(np.float32), self.deltas[:, markers], 1
        )

    def relabeled(self, frames: slice | Ints) -> Bools:
        """Return the samples (F, M) that cleanup took from another label."""
        moved = squared_lengths(self.raw(frames) - self.cleaned(frames))
        return np.asarray(self.kept(frames) & ~(moved < (_RELABELED / self.millimeters) ** 2))

    def _find_resting_head(self) -> Similarity:
        """Return what takes the recording's space to that of the head's motion, units and all."""
        seen = np.flatnonzero(per_frame(self.count, lambda rows: self.kept(rows).any(axis=1)))
        head = self.result.head
        frames = seen[:: 1 + len(seen) // _ALIGNING_FRAMES]
        trusted = self.recorded(frames) & self.kept(frames) & self.used
        moved = move_frames(self.cleaned(frames), head.rotations[frames], head.translations[frames])
        source = self.as_recorded(frames)[trusted].astype(np.float64)
        target = moved[trusted].astype(np.float64)
        fit = fit_similarity(source, target)
        for _ in range(3):  # all but the relabeled samples agree exactly
            errors = squared_lengths(fit.apply(source) - target)
            agreeing = errors <= 4 * np.median(errors)
            fit = fit_similarity(source[agreeing], target[agreeing])
        return fit
