"""How much of the face each control disturbs, and how large the face is."""

from weakref import WeakKeyDictionary

import numpy as np

from ...arrays import Floats
from ...rig.face_rig import FaceRig
from ...rig.names import dependent_by_name, is_gaze, opposed_by_name

_PROBES = 1200
# On an adult, in millimeters: a control's longest motion, and the radius of all that moves.
_TYPICAL_STROKE, _TYPICAL_RADIUS = 8.0, 50.0
_GAZE_COST = 3.0  # lids follow the gaze, but nobody pulls a lid to turn the eye
_NEARBY = 30.0  # millimeters; motion farther from the grabbed point counts for more


class Footprints:
    """What every drag needs to know of a rig, measured on a sample of its vertices."""

    def __init__(self, rig: FaceRig) -> None:
        count = len(rig.neutral.positions)
        probes = np.sort(np.random.default_rng(0).permutation(count)[:_PROBES])
        deltas = rig.deltas.take(probes, axis=1)
        squares = np.einsum("svd,svd->sv", deltas, deltas)
        self._positions = rig.neutral.positions[probes]
        self.lower, self.upper = rig.limits
        self.opposed = opposed_by_name(rig.control_names)
        self.dependent = dependent_by_name(rig.control_names)
        self._gaze = np.array([is_gaze(name) for name in rig.control_names])
        self._squares = np.zeros((len(rig.controls), len(probes)), np.float32)
        for rule, square in zip(rig.rules, squares, strict=True):
            if len(rule.ramps) == 1:
                ramp, control = rule.ramps[0], rig.controls[rule.ramps[0].control]
                weight = max(map(abs, ramp.values or (control.minimum, control.maximum)))
                row = self._squares[ramp.control]
                np.maximum(row, weight**2 * square, out=row)
        self.millimeter = self._millimeter()

    def _millimeter(self) -> float:
        """Return what a millimeter of an adult's face is on this one; rather less than more."""
        peaks = self._squares.max(axis=1)
        if not peaks.any():
            return float(np.ptp(self._positions, axis=0).max()) / 2000 or 0.001
        moved = self._positions[(self._squares > 0.02 * peaks[:, None]).any(axis=0)]
        by_stroke = float(np.sqrt(np.median(peaks[peaks > 1e-6 * peaks.max()]))) / _TYPICAL_STROKE
        by_radius = float(np.linalg.norm(moved.std(axis=0))) / _TYPICAL_RADIUS
        return min(by_stroke, by_radius) or by_stroke

    def costs(self, place: Floats, reach: Floats) -> Floats:
        """Return the cost (C,) of each control's stroke in a drag at this place of the neutral.

        `reach` (C,) is how far each stroke moves that place, in the face's millimeters. A typical
        control of the place costs one, and one that disturbs more, or farther away, costs more.
        """
        unit = self.millimeter
        far = np.square((self._positions - place) / (_NEARBY * unit)).sum(axis=1)
        disturbed = self._squares @ (1 + far).astype(np.float32) / unit**2 + reach**2 + 1e-12
        # A control is meant for the place that it moves most.
        peaks = np.maximum(np.sqrt(self._squares.max(axis=1)) / unit, reach) + 1e-9
        sizes = 0.25 * np.log(disturbed) - 0.75 * np.log(np.maximum(reach / peaks, 0.1))
        spread = (self._squares @ far.astype(np.float32)) / (self._squares.sum(axis=1) + 1e-30)
        sizes += 0.5 * np.log1p(spread)
        sizes += np.log(_GAZE_COST) * self._gaze
        typical = np.average(sizes, weights=reach**4 / disturbed + 1e-30)
        costs: Floats = np.clip(np.exp(sizes - typical), 0.7, 5)
        return costs


_known: WeakKeyDictionary[FaceRig, Footprints] = WeakKeyDictionary()


def footprints_of(rig: FaceRig) -> Footprints:
    if rig not in _known:
        _known[rig] = Footprints(rig)
    return _known[rig]
