"""Measuring a solved take for faults, at a small share of the cost of solving it."""

import numpy as np

from ..markers.take import MarkerTake
from ..rig.curves import ControlCurves
from ..rig.face_rig import FaceRig
from .diagnostics_capture import measure_capture, measure_freeze
from .diagnostics_curves import actor_lip_opening, measure_jitter, measure_lips, measure_saturation
from .diagnostics_face import face_gauge
from .diagnostics_fit import measure_residuals, measure_stabilization
from .diagnostics_record import Diagnostics, Recorder
from .diagnostics_stages import MarkerStages
from .result import SolveResult

__all__ = ["Diagnostics", "diagnose", "diagnose_curves"]


def diagnose(rig: FaceRig, take: MarkerTake, result: SolveResult) -> Diagnostics:
    """Return the figures of a marker solve.

    `take` is the recording, best from before any cleanup that left the head's motion in.
    """
    recorder = Recorder("markers", result.curves.times)
    stages, gauge, values = MarkerStages(rig, take, result), face_gauge(rig), result.curves.values
    measure_residuals(recorder, stages)
    measure_capture(recorder, stages)
    measure_stabilization(recorder, stages)
    measure_saturation(recorder, rig, values)
    measure_jitter(recorder, rig, gauge, values)
    measure_lips(recorder, gauge.lip_opening(rig, values), actor_lip_opening(stages, gauge))
    recorder.figure("binding_doubt", 1 - result.binding.fit_confidence)
    return recorder.record


def diagnose_curves(
    rig: FaceRig, curves: ControlCurves, captured: ControlCurves | None = None
) -> Diagnostics:
    """Return the figures of a rig's curves that came from no markers, as from a face tracker.

    `captured` is what the tracker recorded, if it has the same rows.
    """
    recorder, gauge = Recorder("curves", curves.times), face_gauge(rig)
    values = curves.values
    if curves.names != rig.control_names:
        values = curves.resampled(rig.control_names, curves.times)
    measure_saturation(recorder, rig, values)
    measure_jitter(recorder, rig, gauge, values)
    measure_lips(recorder, gauge.lip_opening(rig, values), None)

    # A tracker that loses the face holds its last values, or writes no rows.
    source = captured.values if captured and len(captured.times) == len(values) else values
    measure_freeze(recorder, np.concatenate([[False], (source[1:] == source[:-1]).all(axis=1)]))
    waits = np.diff(curves.times, append=curves.times[-1]) - recorder.period
    row = int(waits.argmax())
    lost = waits[row] if waits[row] > recorder.period / 2 else 0
    recorder.figure("dropout_seconds", lost, range(row, row + 2) if lost else None)
    return recorder.record
