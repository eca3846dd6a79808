"""Stabilizing and repairing frames one by one, each from its own visible markers."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..geometry.rigid import fit_rigid_frames, move_frames, squared_lengths, undoing
from .prior import MM, Inference, ShapePrior
from .settings import CleanSettings

FEWEST_MARKERS = 4  # with fewer in sight, a frame does not show where the head is
_SURPRISING = 8.0**2  # squared standard deviations
_SMALLEST_SPIKE = 2.5 * MM
# Until a model has seen the actor, skin that moves unlike the rig's must not count as spikes.
UNTRAINED_TOLERANCE = 12 * MM


@dataclass(frozen=True, eq=False)
class RepairedFrames:
    """Raw frame `f` was stabilized by `rotations[f] @ p + translations[f]`."""

    positions: Floats  # (F, M, 3), complete
    rotations: Floats
    translations: Floats
    measured: Bools  # (F, M): the sample is the recording's, under the right label
    swapped: Bools  # (F, M): it was recorded under another label
    spikes: Bools  # (F, M): it was recorded, but rejected


def repair_frames(
    raw: Floats,
    inference: Inference,
    settings: CleanSettings = CleanSettings(),
    tolerance: float = _SMALLEST_SPIKE,
) -> RepairedFrames:
    """Return raw frames (F, M, 3), NaN where missing, stabilized to the prior and made whole.

    A sample within `tolerance` of where it is expected is never called a spike.
    """
    missing = np.isnan(raw[..., 0])
    missing[(~missing).sum(axis=1) < FEWEST_MARKERS] = True
    raw = raw.astype(np.float32)
    raw[missing] = 0
    mean = inference.mean.astype(np.float32)
    rotations, translations, offsets = _align_roughly(raw, missing, mean, inference.variances)

    filled = inference.fill(offsets, missing)
    swapped, spikes = np.zeros_like(missing), np.zeros_like(missing)
    if settings.fix_swaps or settings.fix_spikes:
        suspects = _reject_outliers(filled, missing, inference)
        frames = np.flatnonzero(suspects.any(axis=1))
        sources = _identify(
            offsets[frames] + mean, filled[frames] + mean, suspects[frames], missing[frames]
        )
        own = np.arange(len(mean))
        if not settings.fix_swaps:
            sources = np.where(suspects[frames] & (sources != own), -1, own)
        taken = np.zeros(sources.shape, bool)
        rows, columns = np.nonzero(sources >= 0)
        taken[rows, sources[rows, columns]] = True
        near = squared_lengths(offsets[frames] - filled[frames]) < tolerance**2
        sources = np.where(
            (sources < 0) & ~taken & (near | (not settings.fix_spikes)), own, sources
        )
        relabeled = offsets[frames[:, None], sources] + mean[sources] - mean
        swapped[frames] = (sources >= 0) & (sources != own)
        spikes[frames] = (sources < 0) & ~missing[frames]
        missing[frames] = (sources < 0) | missing[frames[:, None], sources]
        filled[frames] = inference.fill(relabeled, missing[frames])

    undo, shift = undoing(inference.head_motion(filled), inference.center)
    filled += mean
    return RepairedFrames(
        move_frames(filled, undo, shift),
        undo @ rotations,
        (undo @ translations[..., None])[..., 0] + shift,
        ~missing,
        swapped,
        spikes,
    )


def learn_prior(raw: Floats, prior: ShapePrior, confidences: Floats) -> ShapePrior:
    """Return the prior trained on raw frames (F, M, 3), once it has repaired them itself."""
    wary = prior.doubting(confidences)
    repaired = repair_frames(raw, Inference(wary), tolerance=UNTRAINED_TOLERANCE)
    tracked = repaired.positions[repaired.measured.any(axis=1)]
    return prior.trained(tracked).doubting(confidences) if len(tracked) else wary


def _align_roughly(
    raw: Floats, missing: Bools, mean: Floats, variances: Floats
) -> tuple[Floats, Floats, Floats]:
    """Fit the head by the stiller markers, and again wherever some marker is far off."""
    spread = (variances + np.median(variances)).astype(np.float32)
    weights = ~missing / spread
    rotations, translations = fit_rigid_frames(raw, mean, weights)
    offsets = move_frames(raw, rotations, translations) - mean
    frames = np.arange(len(raw))
    errors = squared_lengths(offsets)
    for _ in range(12):
        errors *= ~missing[frames]
        pulling = (errors * weights[frames]).max(axis=1) > 25
        frames, errors = frames[pulling], errors[pulling]
        if not len(frames):
            break
        typical = np.median(errors, axis=1, keepdims=True)
        robust = weights[frames] / np.square(1 + errors / (4 * (spread + typical)))
        turned, translations[frames] = fit_rigid_frames(raw[frames], mean, robust)
        unsettled = np.abs(turned - rotations[frames]).max(axis=(1, 2)) > 0.03
        rotations[frames] = turned
        offsets[frames] = move_frames(raw[frames], turned, translations[frames]) - mean
        frames = frames[unsettled]
        errors = squared_lengths(offsets[frames])
    return rotations, translations, offsets


def _reject_outliers(filled: Floats, missing: Bools, inference: Inference) -> Bools:
    """Return the samples that the others contradict, and refill them in place.

    The worst go first, since one outlier makes its neighbors look wrong too.
    """
    suspects = np.zeros_like(missing)
    frames = np.arange(len(filled))
    for _ in range(6):
        scores, whitened = inference.surprises(filled[frames])
        worst = scores > np.maximum(_SURPRISING, 0.3 * scores.max(axis=1, keepdims=True))
        worst &= ~(missing[frames] | suspects[frames])
        worst[worst] = squared_lengths(inference.differences(whitened, worst)) > _SMALLEST_SPIKE**2
        # When a third of the face is surprising, the model is wrong rather than the markers.
        believable = (worst | suspects[frames]).sum(axis=1) <= (~missing[frames]).sum(axis=1) / 3
        found = worst.any(axis=1) & believable
        frames = frames[found]
        if not len(frames):
            break
        suspects[frames] |= worst[found]
        filled[frames] = inference.fill(filled[frames], missing[frames] | suspects[frames])
    return suspects


def _identify(recorded: Floats, expected: Floats, suspects: Bools, missing: Bools) -> Ints:
    """Return which recorded marker (F, M) holds each marker's true sample, or -1 for none."""
    sources = np.tile(np.arange(suspects.shape[1]), (len(suspects), 1))
    frames, markers = np.nonzero(suspects)
    own_distances = np.sqrt(squared_lengths(recorded[frames, markers] - expected[frames, markers]))
    sources[frames, markers] = np.where(own_distances < _SMALLEST_SPIKE, markers, -1)

    # Pair each suspect with every label that is vacant in its frame, and keep the nearest.
    vacant_frames, vacant_markers = np.nonzero((sources < 0) | missing)
    starts = np.searchsorted(vacant_frames, np.arange(len(suspects) + 1))
    counts = np.diff(starts)[frames]
    suspect = np.repeat(np.arange(len(frames)), counts)
    places = np.arange(len(suspect)) - np.repeat(
        np.cumsum(counts) - counts - starts[frames], counts
    )
    frame, source, label = frames[suspect], markers[suspect], vacant_markers[places]
    distances = np.sqrt(squared_lengths(recorded[frame, source] - expected[frame, label]))
    fits = (distances < np.minimum(0.5 * own_distances[suspect], 12 * MM)) & (
        sources[frame, source] < 0
    )
    order = np.flatnonzero(fits)[np.argsort(distances[fits], kind="stable")]
    for claim in (suspect, frame * suspects.shape[1] + label):
        order = order[np.sort(np.unique(claim[order], return_index=True)[1])]
    sources[frame[order], label[order]] = source[order]
    return sources
