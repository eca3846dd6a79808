"""Faults of the curves that are delivered: saturation, jitter, pops and lips."""

import numpy as np

from ..arrays import Floats
from ..geometry.rigid import squared_lengths
from ..rig.face_rig import FaceRig
from ..rig.names import is_blink, is_gaze, name_words, named_region
from ..signals import run_edges
from .diagnostics_face import FaceGauge
from .diagnostics_record import Recorder, blocks, longest_run, per_frame, plain, roughness
from .diagnostics_stages import MarkerStages

_AT_LIMIT = 0.95  # of a limit: a compressed range comes close to it without touching
_LISTED_CONTROLS = 8
_ROUGHNESS_OF_POP = 6 / 70**0.5
_LEAST_MOTION = 0.5  # millimeters
# Millimeters of opening, from rest.
_ACTOR_SHUT, _ACTOR_OPEN, _RIG_OPEN = 0.5, 3.0, 2.5
_LIP_MARKER_REACH = 22.0


def measure_saturation(recorder: Recorder, rig: FaceRig, values: Floats) -> None:
    names, (lower, upper) = np.array(rig.control_names), rig.limits
    counted = np.array([not is_blink(name) for name in names])  # a blink is meant to pin
    top = np.where(counted & (upper > 0), _AT_LIMIT * upper, np.inf).astype(np.float32)
    bottom = np.where(counted & (lower < 0), _AT_LIMIT * lower, -np.inf).astype(np.float32)
    by_frame, shares = np.empty(len(values), int), np.zeros(len(names))
    for block in blocks(len(values)):
        pinned = (values[block] >= top) | (values[block] <= bottom)
        by_frame[block] = np.count_nonzero(pinned, axis=1)
        shares += 100 * np.count_nonzero(pinned, axis=0) / len(values)
    order = np.argsort(-shares, kind="stable")[:_LISTED_CONTROLS]
    order, worst = order[shares[order] > 0], shares.argmax()
    recorder.series("saturated_controls", by_frame)
    recorder.record.controls.update(
        names=names[order].tolist(), saturated_percent=plain(shares[order], 1)
    )
    frames = longest_run((values[:, worst] >= top[worst]) | (values[:, worst] <= bottom[worst]))
    culprits = names[order[shares[order] > 0.5 * shares[worst]]]
    recorder.figure("saturated_percent", shares[worst], frames, culprits)


def measure_jitter(recorder: Recorder, rig: FaceRig, gauge: FaceGauge, values: Floats) -> None:
    """Measure each control by how far it moves the skin."""
    names = np.array(rig.control_names)
    motion = (np.ptp(values, axis=0) * gauge.reach).max()
    recorder.figure("motion_mm", motion)
    recorder.figure("stillness", motion < _LEAST_MOTION)
    darting = [_darts(name) for name in rig.control_names]
    reach = np.where(darting, 0, gauge.reach).astype(np.float32)

    def roughest(rows: slice) -> Floats:
        rough = np.abs(roughness(values[rows] * reach))
        return np.column_stack([rough.max(axis=1), rough.argmax(axis=1)])

    sizes, controls = per_frame(len(values), roughest).T
    recorder.series("jitter_mm", sizes)
    jitter, frames = recorder.worst_lasting(sizes)
    during = slice(frames.start, frames.stop)
    culprit = np.bincount(controls[during].astype(int), sizes[during]).argmax()
    recorder.figure("jitter_mm", jitter, frames, names[[culprit]])
    frame = int(sizes.argmax())
    pop = sizes[frame] / _ROUGHNESS_OF_POP
    recorder.figure("pop_mm", pop, range(frame, frame + 1), names[[int(controls[frame])]])


def _darts(control: str) -> bool:
    """Lids, eyes and tongues are meant to get there in a frame or two."""
    words = name_words(control)
    return (
        is_blink(control)
        or is_gaze(control)
        or named_region(control) == "eyes"
        or "tongue" in words
    )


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
        for start, stop in zip(*run_edges(~(actor > _ACTOR_OPEN)), strict=True)
        if (actor[start:stop] < _ACTOR_SHUT).any()
    ]
    while_shut = [
        opening[c.start : c.stop][actor[c.start : c.stop] < _ACTOR_SHUT] for c in closures
    ]
    gaps = np.array([np.sort(each)[len(each) // 4] for each in while_shut])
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
    near = stages.on_face & (stages.kept_share > 0) & (distances < _LIP_MARKER_REACH)
    # The lower lip is the one that goes with the jaw; a marker's height alone can mislead.
    drops = -gauge.to_face.turn(stages.deltas[gauge.parting.argmax()])[:, 1]
    is_lower = drops > 0.4 * gauge.parting.max()
    if not (near & is_lower).any() or not (near & ~is_lower).any():
        return None
    upper, lower = (
        np.where(near & lip, distances, np.inf).argmin() for lip in (~is_lower, is_lower)
    )
    up = gauge.to_face.scale * gauge.to_face.rotation[1]

    def opening(rows: slice) -> Floats:
        heights = (stages.cleaned(rows)[:, [upper, lower]] - binding.neutral[[upper, lower]]) @ up
        measured = stages.kept(rows)[:, [upper, lower]].all(axis=1)
        return np.where(measured, heights[:, 0] - heights[:, 1], np.nan)

    return per_frame(stages.count, opening)
