"""A deformer's gaze and blink from captured curves."""

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..markers.prior import MM
from ..rig.curves import ControlCurves
from ..rig.name_matching import recognize
from .model import Deformer

_FULL_LOOK = np.radians(30)


def signals_from_curves(
    deformer: Deformer, curves: ControlCurves, times: Floats, markers: Floats
) -> Floats:
    """Return the deformer's signals (F, N) at the times of stabilized markers (F, M, 3).

    A curve with a signal's own name is used as it is; otherwise ARKit's look and blink shapes
    are, under any known naming. What the curves lack is estimated from the markers.
    """
    if not deformer.signal_names:
        raise FacewrightError(
            "The model has no gaze or blink to drive: its scans have no eyeballs, or the eyes "
            "never move in them. Leave out the eye curves."
        )
    shapes = recognize(curves.names).shapes
    signals, given = _from_markers(deformer, markers), False
    for column, signal in enumerate(deformer.signal_names):
        parts = {curves.names[shapes[s][0]]: k for s, k in _shapes(signal).items() if s in shapes}
        if parts := {signal: 1.0} if signal in curves.names else parts:
            signals[:, column] = curves.resampled(list(parts), times) @ list(parts.values())
            given = True
    if not given:
        raise FacewrightError(
            "The curves have no gaze or blink. Give ARKit's eyeLook and eyeBlink shapes, or "
            f"columns named {', '.join(deformer.signal_names)}."
        )
    return signals


def _shapes(signal: str) -> dict[str, float]:
    kind, _, letter = signal.rpartition("_")
    side = {"L": "Left", "R": "Right"}.get(letter, "")
    outward = _FULL_LOOK if letter == "L" else -_FULL_LOOK  # yaw is to the actor's left
    return {
        "blink": {f"eyeBlink{side}": 1.0},
        "gaze_yaw": {f"eyeLookOut{side}": outward, f"eyeLookIn{side}": -outward},
        "gaze_pitch": {f"eyeLookUp{side}": _FULL_LOOK, f"eyeLookDown{side}": -_FULL_LOOK},
    }.get(kind, {})


def _from_markers(deformer: Deformer, markers: Floats) -> Floats:
    """Ridge regression on the scans."""
    rest = deformer.rest_markers
    moves = (deformer.example_markers - rest).reshape(-1, rest.size)
    gram = moves @ moves.T + MM**2 * np.eye(len(moves))
    slopes = moves.T @ np.linalg.solve(gram, deformer.example_signals)
    signals: Floats = (markers - rest).reshape(len(markers), -1) @ slopes
    return signals
