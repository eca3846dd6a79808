"""A first look at a take, before any rig: which markers are a face, and how it rests."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..errors import FacewrightError
from ..geometry.rigid import fit_rigid_frames, move_frames, squared_lengths
from ..spill import rows_of
from .frame_repair import UNTRAINED_TOLERANCE, repair_frames
from .prior import MM, Inference, ShapePrior
from .take import MarkerTake, Sample

FEWEST_FACE_MARKERS = 8
MOST_FACE_MARKERS = 600
_SURVEYED_FRAMES = 1200
_RARELY_SEEN = 0.1  # of the frames, against the best-seen marker
_FACE_RADIUS = 60 * MM  # a marker's typical distance from the middle of a face's set
UNIT_MISTAKES = (1.0, 1e-3, 1e-2, 0.1, 10.0, 25.4, 100.0, 1000.0)


@dataclass(frozen=True, eq=False)
class Survey:
    """Frames from all over a take, roughly stabilized, in true meters."""

    frames: Ints  # (F,) into the take
    markers: Ints  # (M,) into the take
    raw: Floats  # (F, M, 3) as recorded, NaN where missing
    positions: Floats  # (F, M, 3), complete
    measured: Bools  # (F, M)
    speeds: Floats  # (F,): how fast the liveliest markers move on the face
    unit_factor: float  # what the take's positions were multiplied by to be the size of a face
    span: float  # of all the markers, in the take's stated unit


def surveyed_frames(take: MarkerTake) -> Ints:
    """Return evenly spread frames, and the opening ones, where an actor is often at rest."""
    spread = np.linspace(0, take.frame_count - 1, min(take.frame_count, _SURVEYED_FRAMES))
    opening = np.arange(min(take.frame_count, round(0.5 * take.rate), 60))
    return np.union1d(np.round(spread).astype(int), opening)


def survey_take(take: MarkerTake) -> Survey:
    """Return the survey of the markers that are seen often enough and on a head."""
    frames = surveyed_frames(take)
    seen = (rows_of(take.status, frames) == Sample.MEASURED).sum(axis=0)
    markers = np.flatnonzero(seen > _RARELY_SEEN * seen.max(initial=0))
    if not FEWEST_FACE_MARKERS <= len(markers) <= MOST_FACE_MARKERS:
        raise FacewrightError(
            f"'{take.name}' has {len(markers)} usable markers; a face take needs from "
            f"{FEWEST_FACE_MARKERS} to {MOST_FACE_MARKERS}."
        )
    raw = rows_of(take.positions, frames).take(markers, axis=1).astype(np.float64)
    distances, wobble = pair_distances(raw)
    span = float(np.nanmax(distances, initial=0))
    on_head, unit_factor = _find_head(distances, wobble)
    if on_head.sum() < FEWEST_FACE_MARKERS:
        raise not_a_face(take, span)
    raw = raw[:, on_head] * unit_factor

    tracked = np.isfinite(raw[..., 0]).sum(axis=1)
    usable = tracked >= max(0.4 * tracked.max(), 4)
    if not usable.any():
        raise FacewrightError(f"No frame of '{take.name}' shows enough markers to place the head.")
    raw, frames = raw[usable], frames[usable]
    kept = np.isfinite(raw[..., 0]).any(axis=0)
    raw = raw[:, kept]
    wobble = wobble[np.ix_(on_head, on_head)][np.ix_(kept, kept)] * unit_factor
    prior = _stiffened(_median_pose(raw), wobble)
    repaired = repair_frames(raw, Inference(prior), tolerance=2 * UNTRAINED_TOLERANCE)
    return Survey(
        frames,
        markers[on_head][kept],
        raw,
        repaired.positions,
        repaired.measured,
        _speeds(take, frames, markers[on_head][kept]) * unit_factor,
        unit_factor,
        span,
    )


def _speeds(take: MarkerTake, frames: Ints, markers: Ints) -> Floats:
    reach = max(round(0.08 * take.rate), 1)
    first = np.clip(frames - reach, 0, max(take.frame_count - 1 - 2 * reach, 0))
    before, after = (
        rows_of(take.positions, np.minimum(first + step, take.frame_count - 1)).take(markers, 1)
        for step in (0, 2 * reach)
    )
    both = np.isfinite(before[..., 0] + after[..., 0])
    before, after = np.nan_to_num(before), np.nan_to_num(after)
    moved = move_frames(before, *fit_rigid_frames(before, after, both.astype(np.float32)))
    fastest = np.sort(squared_lengths(moved - after) * both, axis=1)[:, -3:]
    return np.sqrt(fastest.mean(axis=1)) * take.rate / (2 * reach)


def not_a_face(take: MarkerTake, span: float) -> FacewrightError:
    return FacewrightError(
        f"'{take.name}' looks like a body or prop take: its markers span {span:.2g} m, and no "
        "group of them has the shape of a face. Choose a facial take, or give three landmarks."
    )


def pair_distances(raw: Floats) -> tuple[Floats, Floats]:
    """Return each pair's median distance (M, M) and its usual change; NaN if unknown."""
    some = raw[:: max(len(raw) // 40, 1)].astype(np.float32)
    first, second = np.triu_indices(raw.shape[1])
    lengths = np.sqrt(squared_lengths(some.take(first, axis=1) - some.take(second, axis=1)))
    medians = _median_of_finite(lengths)
    both = np.empty((2, raw.shape[1], raw.shape[1]), np.float32)
    changes = _median_of_finite(np.abs(lengths - medians))
    both[:, first, second] = both[:, second, first] = medians, changes
    return both[0], both[1]


def _median_of_finite(values: Floats) -> Floats:
    """`np.nanmedian` along the first axis, without its warnings and its slowness."""
    middle = np.maximum(np.isfinite(values).sum(axis=0) - 1, 0) // 2
    return np.take_along_axis(np.sort(values, axis=0), middle[None], axis=0)[0]


def _find_head(distances: Floats, wobble: Floats) -> tuple[Bools, float]:
    """Return the markers that travel with one head, and the factor that corrects their unit."""
    distances, wobble = np.nan_to_num(distances, nan=np.inf), np.nan_to_num(wobble, nan=0.0)
    best, best_factor = np.zeros(len(distances), bool), 1.0
    for factor in UNIT_MISTAKES:
        reach = factor * distances
        middle = int(
            ((reach < 1.6 * _FACE_RADIUS) & (factor * wobble < 5 * MM)).sum(axis=1).argmax()
        )
        # Far enough for headgear; the jaw's markers change their distances, but not by much.
        near = reach[middle] < 4.5 * _FACE_RADIUS
        group = near & (np.median(factor * wobble[:, near], axis=1) < 8 * MM)
        # The lip of a jaw that keeps opening wide keeps its distances only to its neighbors.
        neighbors = (reach[:, group] < 0.6 * _FACE_RADIUS) & (factor * wobble[:, group] < 2 * MM)
        group |= neighbors.sum(axis=1) >= 2
        group |= ~np.isfinite(reach[middle]) & (
            reach[:, group].min(axis=1, initial=np.inf) < _FACE_RADIUS
        )
        size = np.median(reach[np.ix_(group, group)]) if group.sum() > 1 else 0.0
        if not 0.6 * _FACE_RADIUS < size < 2.3 * _FACE_RADIUS:
            continue
        if factor == 1 and group.sum() >= max(FEWEST_FACE_MARKERS, 0.25 * len(group)):
            return group, 1.0
        # A wrong unit shrinks or swells the whole take alike.
        if group.sum() > best.sum() and (factor == 1 or group.mean() > 0.8):
            best, best_factor = group, factor
    return best, best_factor


def _median_pose(raw: Floats) -> Floats:
    """Return the markers' median layout (M, 3), whatever the head does."""
    raw = raw[
        np.union1d(
            np.arange(0, len(raw), max(len(raw) // 300, 1)), np.isfinite(raw[..., 0]).argmax(axis=0)
        )
    ]
    visible = np.isfinite(raw[..., 0])
    frames = np.nan_to_num(raw)
    fullest = np.flatnonzero(visible.sum(axis=1) >= np.quantile(visible.sum(axis=1), 0.8))
    # Of the fullest frames, start from the one whose size is the most ordinary.
    centered = raw[fullest] - np.nanmean(raw[fullest], axis=1, keepdims=True)
    sizes = np.nanmean(squared_lengths(centered), axis=1)
    pose = centered[np.argsort(sizes)[len(sizes) // 2]]
    weights = visible * np.isfinite(pose[:, 0]).astype(float)
    for round_ in range(6):
        aligned = move_frames(frames, *fit_rigid_frames(frames, np.nan_to_num(pose), weights))
        if round_ >= 2:
            pose = _median_of_finite(np.where(visible[..., None], aligned, np.nan))
        errors = np.nan_to_num(squared_lengths(aligned - pose), nan=np.inf)
        weights = visible / (1 + errors / (2 * MM) ** 2)
    return pose


def _stiffened(pose: Floats, wobble: Floats) -> ShapePrior:
    """Return a smooth model in which the markers that keep their distances move the least."""
    liveliness = np.quantile(np.nan_to_num(wobble), 0.75, axis=1)
    spread = np.repeat(np.clip(liveliness / max(np.median(liveliness), 0.05 * MM), 0.7, 1.5), 3)
    return ShapePrior(pose, ShapePrior.smooth(pose).covariance * np.outer(spread, spread))
