"""Gaze as angles, and the controls that turn a rig's eyes by them."""

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from .capture import GAZE_SHAPES, gaze_curves
from .curves import ControlCurves
from .eye_controls import find_eye_controls
from .face_rig import FaceRig
from .finishing.eyes import find_eyeballs
from .finishing.survey import Survey
from .name_matching import match_names

# Degrees in the head, to its left and upward, for the left and the right eye.
GAZE_CHANNELS = ("gazeYawLeft", "gazePitchLeft", "gazeYawRight", "gazePitchRight")
_AMOUNTS = np.linspace(0, 1, 5)
_LEAST_REACH = np.radians(3)
_USUAL_EXCESS = 0.05  # of the frames


def gaze_onto_rig(rig: FaceRig, curves: ControlCurves) -> tuple[ControlCurves, tuple[str, ...]]:
    """Return the curves with any gaze angles turned into the rig's look controls, and warnings.

    Each control's reach is measured on the eyeball. One that does not turn an eyeball, because
    that is a separate object or there is none, is taken to reach as far as ARKit's.
    """
    given = [name for name in GAZE_CHANNELS if name in curves.names]
    if not given or set(given) <= set(rig.control_names):
        return curves, ()
    angles = np.radians(curves.resampled(GAZE_CHANNELS, curves.times)).reshape(-1, 2, 2) * [1, -1]
    shapes, amounts = gaze_curves(angles)
    looks = _look_controls(rig, shapes)
    if not looks.any():
        warning = f"No control of '{rig.name}' turns its eyes, so the gaze is not used."
        return _replaced(curves, (), amounts[:, :0]), (warning,)
    wanted = np.maximum(angles[..., None] * [1, -1], 0).reshape(-1, len(shapes))
    beyond = amounts > 1
    for shape, turns in enumerate(_measured_turns(rig, looks)):
        if turns[-1] > _LEAST_REACH and (np.diff(turns) > 0).all():
            amounts[:, shape] = np.interp(wanted[:, shape], turns, _AMOUNTS)
            beyond[:, shape] = wanted[:, shape] > turns[-1] + _LEAST_REACH
    used = looks.any(axis=0)
    values = np.clip(np.minimum(amounts, 1) @ _shared(looks), *rig.limits)[:, used]
    warnings: tuple[str, ...] = ()
    if (share := beyond.any(axis=1).mean()) > _USUAL_EXCESS:
        warnings = (
            f"In {share:.0%} of the frames the actor looks farther aside than the eyes of "
            f"'{rig.name}' can turn. They stop at their limit.",
        )
    return _replaced(curves, tuple(np.array(rig.control_names)[used].tolist()), values), warnings


def with_gaze(
    rig: FaceRig, kept: ControlCurves | None, gaze: ControlCurves | None, locked: tuple[str, ...]
) -> tuple[ControlCurves | None, tuple[str, ...]]:
    """Return what a solve is to follow: the kept curves, and gaze on the controls still free."""
    if gaze is None:
        return kept, ()
    looks, warnings = gaze_onto_rig(rig, gaze)
    free = tuple(name for name in looks.names if name not in locked)
    kept = kept or ControlCurves((), gaze.times, gaze.values[:, :0])
    return _replaced(kept, free, looks.resampled(free, kept.times)), warnings


def _replaced(curves: ControlCurves, names: tuple[str, ...], values: Floats) -> ControlCurves:
    """Return the curves with these in place of the angles. Their own controls come first."""
    others = [name for name in curves.names if name not in GAZE_CHANNELS]
    added = [name not in others for name in names]
    return ControlCurves(
        (*others, *(name for name in names if name not in others)),
        curves.times,
        np.hstack([curves.resampled(others, curves.times), values[:, added]]),
        curves.start_timecode,
    )


def _look_controls(rig: FaceRig, shapes: tuple[str, ...]) -> Floats:
    """Return the control values (8, C) of each full look: by name, or else by what they move."""
    looks = match_names(shapes, rig.control_names).weights.copy()
    if not looks.any(axis=1).all():
        for shape, controls in find_eye_controls(rig).items():
            if shape in shapes and not looks[shapes.index(shape)].any():
                for control, value in controls.items():
                    looks[shapes.index(shape), rig.control_names.index(control)] = value
    lower, upper = rig.limits
    return np.asarray(np.where(looks > 0, upper, np.where(looks < 0, lower, 0.0)))


def _shared(looks: Floats) -> Floats:
    """Return the looks with a control that turns both eyes given the mean of the two."""
    alike = (np.sign(looks)[:, None] == np.sign(looks)).sum(axis=1)
    return np.asarray(looks / alike)


def _measured_turns(rig: FaceRig, looks: Floats) -> Floats:
    """Return how far (8, amounts) each look turns its eye its own way; zero if that is unknown."""
    turns = np.zeros((*np.shape(GAZE_SHAPES), len(_AMOUNTS)))
    try:
        survey = Survey(rig, rig.neutral, rig.pose)
        eyeballs = find_eyeballs(survey)
    except FacewrightError:
        return turns.reshape(len(looks), -1)
    for look, (eye, axis, way) in zip(looks, np.ndindex(turns.shape[:3]), strict=True):
        ball = eyeballs[eye]
        ends = ball.center, ball.center + ball.radius * survey.axes[2]
        for step, amount in enumerate(_AMOUNTS):
            posed = survey.posed(amount * look)
            center, front = (ball.carried(survey.rest, posed, point) for point in ends)
            left, up, ahead = survey.axes @ (front - center)
            turns[eye, axis, way, step] = np.arctan2((left, -up)[axis], ahead) * (1, -1)[way]
    return turns.reshape(len(looks), -1)
