"""Faults of the curves that are delivered: saturation, jitter, pops and lips."""

import numpy as np

from ..arrays import Floats
from ..geometry.rigid import squared_lengths
from ..rig.face_rig import FaceRig
from ..rig.names import is_blink, is_gaze, named_region
from .diagnostics_face import FaceGauge
from .diagnostics_record import Recorder, longest_run, plain, roughness, runs
from .diagnostics_stages import MarkerStages

_AT_LIMIT = 0.95  # of a limit: a compressed range comes close to it without touching
_LISTED_CONTROLS = 8
# Millimeters of opening, from rest.
_ACTOR_SHUT, _ACTOR_OPEN, _RIG_OPEN = 0.5, 3.0, 2.5
_LIP_MARKER_REACH = 22.0


def measure_controls(recorder: Recorder, rig: FaceRig, gauge: FaceGauge, values: Floats) -> None:
    names, (lower, upper) = np.array(rig.control_names), rig.limits
    # Lids and eyes are meant to reach their limits, and to get there in a frame or two.
    steady = np.array([not (is_blink(n) or is_gaze(n) or named_region(n) == "eyes") for n in names])
    pinned = values >= np.where(upper > 0, _AT_LIMIT * upper, np.inf).astype(np.float32)
    pinned |= values <= np.where(lower < 0, _AT_LIMIT * lower, -np.inf).astype(np.float32)
    pinned &= np.array([not is_blink(name) for name in names])
    shares = 100 * np.count_nonzero(pinned, axis=0) / len(values)
    order = np.argsort(-shares, kind="stable")[:_LISTED_CONTROLS]
    order = order[shares[order] > 0]
    recorder.series("saturated_controls", np.count_nonzero(pinned, axis=1))
    recorder.record.controls.update(
        names=names[order].tolist(), saturated_percent=plain(shares[order], 1)
    )
    frames = longest_run(pinned[:, shares.argmax()])
    worst = order[shares[order] > 0.5 * shares.max()]
    recorder.figure("saturated_percent", shares.max(), frames, names[worst])

    travel = values.astype(np.float32) * gauge.reach.astype(np.float32)
    recorder.figure("motion_mm", np.ptp(travel, axis=0).max())
    rough = np.abs(roughness(travel * steady))
    by_frame = rough.max(axis=1)
    recorder.series("jitter_mm", by_frame)
    # Jitter lasts, where a consonant is over in a few frames: take each second's median.
    size = recorder.frames_in(1.0)
    whole = len(by_frame) // size * size
    seconds = np.median(by_frame[:whole].reshape(-1, size), axis=1)
    jitter, frames = recorder.worst_moment(np.repeat(seconds, size)[:whole], 1.0)
    culprit = rough[frames.start : frames.stop].sum(axis=0).argmax()
    recorder.figure("jitter_mm", jitter, frames, names[[culprit]])
    frame = int(by_frame.argmax())
    pop = by_frame[frame] / 0.717  # what a one-frame pop leaves in the roughness
    recorder.figure("pop_mm", pop, range(frame, frame + 1), names[[rough[frame].argmax()]])


def measure_lips(recorder: Recorder, opening: Floats | None, actor: Floats | None) -> None:
    """Compare how far the rig's lips and the actor's are open (F,), where either is known."""
    for name in ("lip_crossing_mm", "lip_closures", "missed_closures", "closure_gap_mm"):
        recorder.figure(name, None)
    if opening is None:
        return
    recorder.series("lip_opening_mm", opening, least=True)
    recorder.figure("lip_crossing_mm", *recorder.worst_moment(np.maximum(-opening, 0), 0.2))
    if actor is None:
        return
    recorder.series("actor_lip_opening_mm", actor, least=True)
    # A closure is the lips' meeting at some time between two openings.
    closures = [
        range(start, stop)
        for start, stop in zip(*runs(~(actor > _ACTOR_OPEN)), strict=True)
        if (actor[start:stop] < _ACTOR_SHUT).any()
    ]
    gaps = np.array(
        [
            np.quantile(opening[c.start : c.stop][actor[c.start : c.stop] < _ACTOR_SHUT], 0.25)
            for c in closures
        ]
    )
    worst = closures[gaps.argmax()] if closures else None
    recorder.figure("lip_closures", len(closures))
    recorder.figure("missed_closures", (gaps > _RIG_OPEN).sum(), worst)
    recorder.figure("closure_gap_mm", gaps.max(initial=0), worst)


def actor_lip_opening(stages: MarkerStages, gauge: FaceGauge) -> Floats | None:
    """Return how much farther apart than at rest the actor's lip markers are (F,), or NaN."""
    if gauge.to_face is None or gauge.parting is None:
        return None
    binding = stages.result.binding
    places = gauge.to_face.apply(binding.anchors)
    distances = np.sqrt(squared_lengths(places * [1, 1, 0.3]))
    near = stages.on_face & stages.kept.any(axis=0) & (distances < _LIP_MARKER_REACH)
    # The lower lip is the one that goes with the jaw; a marker's height alone can mislead.
    drops = -gauge.to_face.turn(stages.deltas[gauge.parting.argmax()])[:, 1]
    is_lower = drops > 0.4 * gauge.parting.max()
    if not (near & is_lower).any() or not (near & ~is_lower).any():
        return None
    upper, lower = (
        np.where(near & lip, distances, np.inf).argmin() for lip in (~is_lower, is_lower)
    )
    positions, up = stages.result.markers.positions, gauge.to_face.rotation[1]
    apart = (
        positions[:, upper] - positions[:, lower] - binding.neutral[upper] + binding.neutral[lower]
    )
    measured = stages.kept[:, upper] & stages.kept[:, lower]
    return np.where(measured, apart @ up * gauge.to_face.scale, np.nan)
