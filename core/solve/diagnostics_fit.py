"""How well the solve follows the markers, and how still it holds the head."""

from functools import partial

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.rigid import squared_lengths
from ..markers.prior import MM
from .diagnostics_record import MOMENT, Recorder, blocks, per_frame, plain, roughness, run_around
from .diagnostics_stages import MarkerStages

_WORST_MARKERS = 8
_NEIGHBORS = 4
_LASTING = 8  # moments for which a marker must be off, so that no grimace counts
_STEADY_SHARE, _FEWEST_STEADY = 0.15, 4
_ROUGHNESS_OF_STEP = 3 / 70**0.5


def measure_residuals(recorder: Recorder, stages: MarkerStages) -> None:
    face = np.flatnonzero(stages.on_face)
    names = np.array(stages.result.binding.names)[face]
    size, by_frame = recorder.frames_in(MOMENT), np.empty(stages.count)
    parts = []
    for block in blocks(stages.count, size):
        residuals = np.take(stages.result.residuals[block], face, axis=1) * np.float32(1 / MM)
        measured = np.isfinite(residuals)
        residuals[~measured] = 0
        by_frame[block] = _mean(residuals.sum(axis=1), np.count_nonzero(measured, axis=1))
        starts = np.arange(0, len(residuals), size)
        parts.append([np.add.reduceat(each, starts, dtype="f4") for each in (residuals, measured)])
    sums, counts = np.concatenate(parts, axis=1)  # for each moment and marker
    recorder.series("residual_mm", by_frame)
    recorder.figure("residual_mm", sums.sum(dtype=float) / max(counts.sum(dtype=float), 1))
    recorder.figure("worst_residual_mm", *recorder.worst_moment(by_frame))
    means = _mean(sums.sum(axis=0), counts.sum(axis=0))
    recorder.record.markers.update(names=names.tolist(), residual_mm=plain(means))

    # A rig that lacks a shape misses a patch of markers; a loose marker is missed alone.
    moments = np.nan_to_num(_mean(sums, counts))
    places = stages.result.binding.neutral[face]
    near = np.argsort(squared_lengths(places[:, None] - places), axis=1)[:, 1 : _NEIGHBORS + 1]
    alone = per_frame(
        len(moments), lambda rows: moments[rows] - np.median(moments[rows][:, near], 2)
    )
    span = min(_LASTING, len(alone))
    lasting = np.lib.stride_tricks.sliding_window_view(alone, span, axis=0).min(axis=2)
    moment, marker = map(int, np.unravel_index(lasting.argmax(), lasting.shape))
    excess = max(float(lasting[moment, marker]), 0.0)
    run = run_around(alone[:, marker] >= 0.6 * excess, moment)
    frames = range(size * run.start, min(size * run.stop, stages.count))
    partner = _label_mistaken_for(stages, face, marker, frames)
    culprits = names[[marker] if partner is None else [marker, partner]]
    recorder.figure("stray_marker_mm", excess, frames, culprits)

    worst = np.argsort(-moments.max(axis=0), kind="stable")[:_WORST_MARKERS]
    misses = per_frame(stages.count, lambda rows: stages.result.residuals[rows, face[worst]] / MM)
    peaks = plain(np.fmax.reduceat(misses, recorder.bins).T, 1)
    recorder.record.worst_markers.update(names=names[worst].tolist(), residual_mm=peaks)


def _label_mistaken_for(stages: MarkerStages, face: Ints, marker: int, frames: range) -> int | None:
    """Return the marker with which this one has changed places, if there is one."""
    rows = np.array(frames[:: 1 + len(frames) // 16])
    cleaned = np.median(stages.cleaned(rows)[:, face], axis=0)
    solved = np.median(stages.solved(rows)[:, face], axis=0)
    other = int(squared_lengths(solved - cleaned[marker]).argmin())
    back = int(squared_lengths(solved - cleaned[other]).argmin())
    return other if other != marker and back == marker else None


def measure_stabilization(recorder: Recorder, stages: MarkerStages) -> None:
    """Markers on the skull should stand still once the head's motion is taken out."""
    binding, head = stages.result.binding, stages.result.head
    names, seen = np.array(binding.names), stages.kept_share > 0.5
    face = np.flatnonzero(stages.on_face & seen)
    mobility = squared_lengths(stages.deltas[:, face]).sum(axis=0)
    steady = face[np.argsort(mobility)[: max(round(_STEADY_SHARE * len(face)), _FEWEST_STEADY)]]
    headgear = np.flatnonzero(stages.used & ~stages.on_face & seen)
    for figure, chosen in (("stabilization_mm", steady), ("headgear_slip_mm", headgear)):
        if not len(chosen):
            recorder.figure(figure, None)
            continue
        drift = per_frame(stages.count, partial(_drift, stages, chosen))
        recorder.series(figure, drift)
        recorder.figure(figure, *recorder.worst_moment(drift), names[chosen])

    corners = binding.neutral[stages.on_face]
    corners = corners[[*corners.argmin(axis=0), *corners.argmax(axis=0)]]

    def unevenness(rows: slice) -> Floats:
        path = corners @ head.rotations[rows].transpose(0, 2, 1) + head.translations[rows, None]
        return np.asarray(np.sqrt(squared_lengths(roughness(path))).mean(axis=1))

    jumps = per_frame(stages.count, unevenness) * stages.millimeters / _ROUGHNESS_OF_STEP
    frame = int(jumps.argmax())
    recorder.figure("head_jump_mm", jumps[frame], range(frame, frame + 1))


def _drift(stages: MarkerStages, markers: Ints, rows: slice) -> Floats:
    misses = np.take(stages.cleaned(rows), markers, axis=1) - stages.solved(rows, markers)
    middles = np.sort(squared_lengths(misses), axis=1)[:, (len(markers) - 1) // 2]
    return np.asarray(np.sqrt(middles) * stages.millimeters)


def _mean(sums: Floats, counts: Floats | Ints) -> Floats:
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
