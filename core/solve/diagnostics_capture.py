"""Faults of the recording itself: gaps, swapped labels, stray samples, noise and freezes."""

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..geometry.rigid import squared_lengths
from .diagnostics_record import Recorder, blocks, longest_run, per_frame, plain, roughness
from .diagnostics_stages import MarkerStages

_NOISE_MARKERS = 24
_MEDIAN_LENGTH = 1.538  # of a 3D vector of unit noise


class _Flags:
    """A flag for each sample, added a block of frames at a time and kept as bits."""

    def __init__(self, frames: int, markers: int) -> None:
        self.by_frame, self.by_marker = np.zeros(frames, np.int32), np.zeros(markers, int)
        self._bits = np.zeros((frames, -(-markers // 8)), np.uint8)

    def add(self, block: slice, flags: Bools) -> None:
        if flags.any():
            self.by_frame[block] = flags.sum(axis=1, dtype=np.int32)
            self.by_marker += flags.sum(axis=0, dtype=np.int32)
            self._bits[block] = np.packbits(flags, axis=1)

    def longest(self, markers: Ints) -> range:
        """Return the longest stretch of frames in which any of these markers is flagged."""
        return longest_run((self._bits[:, markers // 8] & (128 >> markers % 8)).any(axis=1))

    def runs(self) -> tuple[Ints, Ints, Ints]:
        """Return the marker, first frame and length of every stretch of flags."""
        padded = np.pad(self._bits, ((1, 1), (0, 0)))
        changes = padded[1:] ^ padded[:-1]
        frames, columns = np.divmod(np.flatnonzero(changes != 0), changes.shape[1])
        found, bits = np.nonzero(np.unpackbits(changes[frames, columns, None], axis=1))
        markers = 8 * columns[found] + bits
        order = np.argsort(markers, kind="stable")
        starts, stops = frames[found][order].reshape(-1, 2).T
        return markers[order][::2], starts, stops - starts


def measure_capture(recorder: Recorder, stages: MarkerStages) -> None:
    names, face = np.array(stages.result.binding.names), stages.on_face
    missing, swapped, rejected = (_Flags(stages.count, len(names)) for _ in range(3))
    in_sight = np.empty(stages.count, int)
    for block in blocks(stages.count):
        recorded, kept = stages.recorded(block), stages.kept(block)
        in_sight[block] = np.count_nonzero(kept & face, axis=1)
        missing.add(block, ~recorded & face)
        swapped.add(block, stages.relabeled(block) & face)
        # A frame with too few markers loses them all, through no fault of theirs.
        rejected.add(block, recorded & ~kept & face & (in_sight[block, None] > 0))

    for name, flags in (("missing", missing), ("swapped", swapped), ("rejected", rejected)):
        shares = 100 * flags.by_marker / stages.count
        recorder.record.markers[f"{name}_percent"] = plain(shares[face], 1)
        recorder.series(f"{name}_markers", flags.by_frame)
        worst = np.argsort(-shares, kind="stable")[:3]
        worst = worst[shares[worst] > 0.3 * shares.max()]
        if flags is swapped:
            seconds = np.count_nonzero(flags.by_frame) * recorder.period
            recorder.figure("swapped_seconds", seconds, flags.longest(worst), names[worst])
        else:
            # Only a fault that is mostly in one place has a time.
            frames = flags.longest(worst)
            is_local = flags.by_frame[frames.start : frames.stop].sum() > flags.by_frame.sum() / 2
            place = frames if is_local else None
            recorder.figure(f"{name}_percent", shares[face].mean(), place, names[worst])

    unseen = missing.by_marker == stages.count
    recorder.figure("unseen_markers", unseen.sum(), names=names[unseen])
    _longest(recorder, "longest_gap_seconds", missing, ~unseen, names)
    _longest(recorder, "longest_rejection_seconds", rejected, face, names)
    frames = longest_run(in_sight < 0.5 * (face & ~unseen).sum())
    recorder.figure("dropout_seconds", len(frames) * recorder.period, frames)
    _measure_noise(recorder, stages)


def _longest(
    recorder: Recorder, figure: str, flags: _Flags, among: Bools, names: np.ndarray
) -> None:
    markers, starts, lengths = (
        flags.runs() if flags.by_marker[among].any() else np.zeros((3, 1), int)
    )
    longest = (lengths * among[markers]).argmax()
    frames = range(starts[longest], starts[longest] + lengths[longest])
    alike = markers[(starts == frames.start) & (lengths == len(frames)) & among[markers]]
    recorder.figure(figure, len(frames) * recorder.period, frames, names[alike])


def _measure_noise(recorder: Recorder, stages: MarkerStages) -> None:
    """Measure the noise that most markers share, which quick lips and lids do not raise."""
    shares = stages.kept_share * stages.on_face
    candidates = np.flatnonzero(shares > 0.5 * shares.max())
    chosen = candidates[:: 1 + len(candidates) // _NOISE_MARKERS]

    def typical(rows: slice) -> Floats:
        squares = squared_lengths(roughness(np.take(stages.cleaned(rows), chosen, axis=1)))
        return np.sqrt(np.sort(squares, axis=1)[:, len(chosen) // 2])

    noise = per_frame(stages.count, typical) * stages.millimeters / _MEDIAN_LENGTH
    recorder.series("noise_mm", noise)
    recorder.figure("noise_mm", *recorder.worst_lasting(noise))

    def repeats(rows: slice) -> Bools:
        """No camera gives the same numbers twice."""
        steps = squared_lengths(np.diff(stages.as_recorded(rows, chosen), axis=0))
        return np.concatenate([[False], (steps == 0).any(axis=1) & ~(steps > 0).any(axis=1)])

    measure_freeze(recorder, per_frame(stages.count, repeats))


def measure_freeze(recorder: Recorder, repeats: Bools) -> None:
    """Record the longest stretch of frames (F,) that repeat the one before."""
    frames = longest_run(repeats)
    recorder.figure("frozen_seconds", len(frames) * recorder.period, frames)
