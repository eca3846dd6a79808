"""What a solve does besides for a take on the standard face: blinks, gaze, and lips that meet.

A lid must shut and lips must touch however far they have to travel, and no skin shows the gaze.
So these are carried over as what they mean, not as millimeters.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Bools, Floats
from ..geometry.rigid import fit_similarity
from ..markers.settings import CleanSettings
from ..markers.take import MarkerTake
from ..rig.capture import gaze_curves
from ..rig.curves import ControlCurves
from ..rig.eye_controls import find_eye_controls
from ..rig.face_rig import FaceRig
from ..rig.name_matching import match_names
from ..rig.names import is_gaze
from ..rig.skin import stroke_controls
from .binding import MarkerBinding, Role
from .exclusions import Exclusions
from .marker_rig import MarkerRig
from .settings import SolveSettings
from .standard_face import (
    LOWER_LIDS,
    REST,
    SKULL,
    UPPER_LIDS,
    bound_axes,
    bound_columns,
    in_face_frame,
    lip_gaps,
    read_eyes,
)
from .study import Study

_BLINKS, _WIDES = ("eyeBlinkLeft", "eyeBlinkRight"), ("eyeWideLeft", "eyeWideRight")
_UNSEEN = ("jawForward", "cheekPuff", "tongueOut", "noseSneerLeft", "noseSneerRight")
_WIDEST = 0.3  # of the way that a blink goes
_REST_AFTER = 0.15  # seconds into a gap, the eyes are at rest
_NEAR = (2.0, 6.0)  # millimeters between the lips, over which their gap ceases to be exact
_SEAL_ROUNDS = 4


def standard_settings(settings: SolveSettings) -> SolveSettings:
    """The tracker has left no swaps or spikes, and a blink would pass for one."""
    return replace(settings, clean=CleanSettings(fix_swaps=False, fix_spikes=False, model_trust=0))


def with_eyes(
    rig: FaceRig,
    take: MarkerTake,
    binding: MarkerBinding,
    supplied: ControlCurves | None,
    locked: tuple[str, ...],
) -> tuple[MarkerBinding, ControlCurves]:
    """Return the supplied curves with the eyes' added, and the binding to solve the rest with."""
    closures, gaze = (_bridged(each, take.times) for each in read_eyes(in_face_frame(take)))
    looks, weights = gaze_curves(gaze)
    channels = (*_BLINKS, *_WIDES, *looks)
    signals = np.hstack([closures.clip(0), (-closures / _WIDEST).clip(0), weights])
    mapping = _eye_mapping(rig, channels)
    held = mapping.any(axis=0) | [is_gaze(name) for name in rig.control_names]
    held |= match_names(_UNSEEN, rig.control_names).weights.any(axis=0)
    if mapping[:2].any() and (columns := bound_columns(binding)) is not None:
        lids = columns[np.concatenate([UPPER_LIDS, LOWER_LIDS])]
        held |= _moves_only(rig, binding, lids)
        confidences = binding.confidences.copy()
        confidences[lids] = 0
        binding = replace(binding, confidences=confidences)
    values = np.clip(signals @ mapping, *rig.limits) * ~np.isin(rig.control_names, locked)
    if supplied:
        given = np.isin(rig.control_names, supplied.names)
        values[:, given] = supplied.resampled(rig.control_names, take.times)[:, given]
        held |= given
    names = tuple(name for name, is_held in zip(rig.control_names, held, strict=True) if is_held)
    return binding, ControlCurves(names, take.times, values[:, held])


def at_usual_pose(study: Study) -> Study:
    """Count the head's motion from its most usual pose, unless the user chose a neutral frame."""
    take, binding = study.take, study.binding
    columns = bound_columns(binding)
    if columns is None or binding.neutral_take == take.name:
        return study
    skulls = take.positions[np.rint(study.sample_times * take.rate).astype(int)][:, columns[SKULL]]
    skulls = skulls[np.isfinite(skulls).all(axis=(1, 2))]
    resting = binding.neutral[columns[SKULL]] / binding.scale
    if not len(skulls) or np.isnan(resting).any():
        return study
    oddness = np.linalg.norm(skulls - np.median(skulls, axis=0), axis=(1, 2))
    usual = skulls[oddness.argmin()].astype(float)
    return replace(study, resting_head=fit_similarity(usual, resting))


def sealed(
    markers: MarkerRig,
    binding: MarkerBinding,
    take: MarkerTake,
    frames: slice,
    values: Floats,
    free: Bools,
) -> Floats:
    """Return the frames' values (F, C), changed least so that lips which are near are exact.

    Only free controls that are on already change, each in proportion to its value.
    """
    columns, axes = bound_columns(binding), bound_axes(binding)
    if columns is None or axes is None:
        return values
    actor = in_face_frame(take, frames)
    wanted = lip_gaps(actor - REST)
    shares = np.nan_to_num(np.interp(wanted, _NEAR, [1, 0]))
    near = np.flatnonzero(shares)
    at_rest = markers.pose(0 * values[:1])

    def gaps(poses: Floats) -> Floats:
        return lip_gaps((markers.pose(poses) - at_rest)[:, columns] @ axes.T)

    values, (lower, upper) = values.copy(), markers.rig.limits
    steps = 0.25 * np.where(upper > 0, upper, lower)
    slopes = np.divide(gaps(np.diag(steps)), steps, np.zeros(len(steps)), where=steps != 0)
    exclusions = Exclusions(markers.rig)
    for block in np.array_split(near, len(near) // 1024 + 1):
        poses = values[block]
        now = gaps(poses)
        goals = now + shares[block] * (wanted[block] - now)
        for _ in range(_SEAL_ROUNDS):
            ways = np.abs(poses) * markers.spans * free * slopes
            # The 1 keeps controls that hardly part the lips from being driven far to do it.
            moved = poses + ways * ((goals - gaps(poses)) / (ways @ slopes + 1))[:, None]
            moved = np.clip(np.where(moved * poses > 0, moved, 0), lower, upper)
            exclusions.enforce(moved)
            poses = np.where(free, moved, poses)
        values[block] = poses
    return values


def _eye_mapping(rig: FaceRig, channels: tuple[str, ...]) -> Floats:
    """Return weights (channels, controls): by name, and for the rest by what the controls do."""
    mapping = match_names(channels, rig.control_names).weights
    named_channels, named_controls = mapping.any(axis=1), mapping.any(axis=0)
    if named_channels[:2].all() and named_channels[4:].all():
        return mapping
    for shape, controls in find_eye_controls(rig).items():
        for control, value in controls.items():
            row, column = channels.index(shape), rig.control_names.index(control)
            if not (named_channels[row] or named_controls[column]):
                mapping[row, column] += value
    return mapping


def _moves_only(rig: FaceRig, binding: MarkerBinding, lids: np.ndarray) -> Bools:
    """Return which controls (C,) move the lids far more than the other markers."""
    strokes = stroke_controls(rig)
    rest = rig.pose_points(binding.points, 0 * strokes[0])
    travel = np.linalg.norm(rig.pose_points(binding.points, strokes) - rest, axis=2)
    others = binding.roles == Role.FACE
    others[lids] = False
    mostly = travel[:, lids].max(axis=1) > 1.5 * travel[:, others].max(axis=1, initial=0)
    return np.asarray(strokes[mostly].any(axis=0) & ~strokes[~mostly].any(axis=0))


def _bridged(signals: Floats, times: Floats) -> Floats:
    """Return signals (F, ...) that come to rest in their gaps, lest half a blink be held."""
    flat = signals.reshape(len(times), -1).copy()
    for column in flat.T:
        seen = np.isfinite(column)
        if not seen.any():
            column[:] = 0
            continue
        known = times[seen]
        after = np.searchsorted(known, times).clip(max=len(known) - 1)
        away = np.minimum(np.abs(known[after] - times), np.abs(times - known[(after - 1).clip(0)]))
        column[:] = np.interp(times, known, column[seen]) * (1 - away / _REST_AFTER).clip(0)
    return np.where(np.abs(flat) < 1e-4, 0, flat).reshape(signals.shape)
