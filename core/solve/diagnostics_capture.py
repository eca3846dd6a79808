"""Faults of the recording itself: gaps, swapped labels, stray samples, noise and freezes."""

import numpy as np

from ..arrays import Bools, Floats
from ..geometry.rigid import squared_lengths
from .diagnostics_record import Recorder, longest_run, plain, roughness
from .diagnostics_stages import MarkerStages

_BLOCK_FRAMES = 256
_RELABELED = 1.5  # millimeters between a recorded sample and the one kept under its label
_NOISE_MARKERS = 24
_MEDIAN_LENGTH = 1.538  # of a 3D vector of unit noise


def measure_capture(recorder: Recorder, stages: MarkerStages) -> None:
    names, face = np.array(stages.result.binding.names), stages.on_face
    missing = ~stages.recorded & face
    swapped = _relabeled(stages) & face
    # A frame with too few markers loses them all, through no fault of theirs.
    rejected = stages.recorded & ~stages.kept & face & stages.kept.any(axis=1, keepdims=True)
    table = recorder.record.markers
    for name, flags in (("missing", missing), ("swapped", swapped), ("rejected", rejected)):
        by_marker = np.count_nonzero(flags, axis=0)
        table[f"{name}_percent"] = plain(100 * by_marker[face] / len(flags), 1)
        by_frame = np.count_nonzero(flags, axis=1)
        recorder.series(f"{name}_markers", by_frame)
        worst = np.argsort(-by_marker, kind="stable")[:4]
        worst = worst[by_marker[worst] > 0.3 * by_marker[worst[0]]]
        frames = longest_run(flags[:, worst].any(axis=1))
        if name == "swapped":
            seconds = np.count_nonzero(by_frame) * recorder.period
            recorder.figure("swapped_seconds", seconds, frames, names[worst])
        else:
            share = 100 * by_marker.sum() / (len(flags) * face.sum())
            recorder.figure(f"{name}_percent", share, frames, names[worst])

    seen = stages.recorded.any(axis=0)
    recorder.figure("unseen_markers", (face & ~seen).sum(), names=names[face & ~seen])
    _longest(recorder, "longest_gap_seconds", missing & seen, names)
    _longest(recorder, "longest_rejection_seconds", rejected, names)
    blind = np.count_nonzero(stages.kept & face, axis=1) < 0.5 * (face & seen).sum()
    frames = longest_run(blind)
    recorder.figure("dropout_seconds", len(frames) * recorder.period, frames)
    _measure_noise(recorder, stages)


def _relabeled(stages: MarkerStages) -> Bools:
    """Return the samples (F, M) that cleanup took from another label."""
    swapped = stages.kept.copy()
    limit = (_RELABELED / stages.millimeters) ** 2
    for first in range(0, len(swapped), _BLOCK_FRAMES):
        block = slice(first, first + _BLOCK_FRAMES)
        swapped[block] &= ~(squared_lengths(stages.raw(block) - stages.cleaned(block)) < limit)
    return swapped


def _longest(recorder: Recorder, figure: str, flags: Bools, names: np.ndarray) -> None:
    found = {marker: longest_run(flags[:, marker]) for marker in np.flatnonzero(flags.any(axis=0))}
    frames = max(found.values(), key=len, default=range(0))
    alike = [marker for marker, run in found.items() if run == frames]
    recorder.figure(figure, len(frames) * recorder.period, frames, names[alike])


def _measure_noise(recorder: Recorder, stages: MarkerStages) -> None:
    """Measure the noise that most markers share, which quick lips and lids do not raise."""
    candidates = np.flatnonzero(stages.on_face & (stages.kept.mean(axis=0) > 0.25))
    chosen = candidates[:: 1 + len(candidates) // _NOISE_MARKERS]
    if not len(chosen):
        return
    positions = np.take(stages.result.markers.positions, chosen, axis=1)
    sizes = np.sqrt(squared_lengths(roughness(positions)))
    noise: Floats = _middle(sizes) * stages.millimeters / _MEDIAN_LENGTH
    recorder.series("noise_mm", noise)
    recorder.figure("noise_mm", *recorder.worst_moment(noise, 1.0))

    # No camera gives the same numbers twice.
    raw = np.take(stages.take.positions, stages.columns[chosen], axis=1)[stages.rows]
    steps = squared_lengths(np.diff(raw, axis=0))
    frozen = (steps == 0).any(axis=1) & ~(steps > 0).any(axis=1)
    measure_freeze(recorder, frozen)


def measure_freeze(recorder: Recorder, repeats: Bools) -> None:
    """Record the longest stretch of frames that repeat the one before, (F - 1,)."""
    frames = longest_run(np.concatenate([[False], repeats]))
    recorder.figure("frozen_seconds", len(frames) * recorder.period, frames)


def _middle(values: Floats) -> Floats:
    return np.sort(values, axis=1)[:, values.shape[1] // 2]
