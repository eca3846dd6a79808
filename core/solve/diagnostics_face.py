"""What diagnostics need to know about a rig. It is found once for each rig."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..geometry.rigid import Similarity, squared_lengths
from ..rig.face_rig import FaceRig
from ..rig.finishing.lips import find_seam
from ..rig.finishing.survey import Survey
from ..rig.rules import shape_weights
from ..rig.skin import stroke_controls
from .diagnostics_record import per_frame

_FACE_HEIGHT = 250.0  # millimeters, for a rig in which no face is found
_SAMPLED_VERTICES = 4000


@dataclass(frozen=True, eq=False)
class FaceGauge:
    """Lengths are millimeters of a face scaled to human size."""

    to_face: Similarity | None  # X left, Y up, Z forward, from the middle of the lips
    reach: Floats  # (C,): how far a unit of each control moves the vertex that it moves most
    parting: Floats | None  # (S,): how far each shape parts the middle of the lips

    def lip_opening(self, rig: FaceRig, values: Floats) -> Floats | None:
        """Return how much farther apart than at rest control values (F, C) put the lips."""
        if (parting := self.parting) is None:
            return None
        rest = shape_weights(rig.rules, np.zeros(len(rig.controls))) @ parting
        partings = per_frame(
            len(values), lambda rows: shape_weights(rig.rules, values[rows]) @ parting
        )
        return np.asarray(partings - rest)


# Finding the face takes longer than solving a take, and a batch has many takes for each rig.
_GAUGES: WeakKeyDictionary[FaceRig, FaceGauge] = WeakKeyDictionary()


def face_gauge(rig: FaceRig) -> FaceGauge:
    if rig not in _GAUGES:
        _GAUGES[rig] = _measured(rig)
    return _GAUGES[rig]


def _measured(rig: FaceRig) -> FaceGauge:
    try:
        survey = Survey(rig, rig.neutral, rig.pose)
    except FacewrightError:  # curves are solved by name onto anything, even a cube
        size = max(float(np.ptp(rig.neutral.positions, axis=0).max()), 1e-9)
        return FaceGauge(None, _reach(rig) * _FACE_HEIGHT / size, None)
    return FaceGauge(survey.to_face, _reach(rig) * survey.to_face.scale, _parting(survey))


def _reach(rig: FaceRig) -> Floats:
    strokes = stroke_controls(rig)
    weights = shape_weights(rig.rules, strokes) - shape_weights(rig.rules, 0 * strokes[:1])
    deltas = rig.deltas[:, :: 1 + rig.deltas.shape[1] // _SAMPLED_VERTICES]
    travel = np.sqrt(squared_lengths(np.tensordot(weights.astype(np.float32), deltas, 1)))
    per_unit = travel.max(axis=1) / np.abs(strokes).max(axis=1)
    reach: Floats = ((strokes != 0) * per_unit[:, None]).max(axis=0, initial=0)
    return reach


def _parting(survey: Survey) -> Floats | None:
    try:
        seam = find_seam(survey)
    except FacewrightError:  # the mouth does not open
        return None
    middle = seam.across <= max(0.3, seam.across.min())
    ends = survey.rig.deltas[:, seam.edges[middle]]  # (S, cuts, lips, vertices, 3)
    lips = ends[..., 0, :] + seam.shares[middle, :, None] * (ends[..., 1, :] - ends[..., 0, :])
    return np.asarray(survey.to_face.turn((lips[:, :, 1] - lips[:, :, 0]).mean(1)) @ seam.direction)
