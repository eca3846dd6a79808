"""From a raw take to a deformer's own markers: matched, cleaned and on the skull."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..errors import FacewrightError
from ..geometry.rigid import Similarity, squared_lengths, undoing
from ..markers.cleanup import CleanTake, clean_take_steps
from ..markers.frame_repair import UNTRAINED_TOLERANCE, learn_prior, repair_frames
from ..markers.prior import MM, Inference, ShapePrior
from ..markers.settings import CleanSettings
from ..markers.survey import Survey, survey_take
from ..markers.take import MarkerTake, Sample
from ..progress import Progress, Steps, portion
from ..rig.curves import HeadMotion
from ..solve.actor import chosen_neutral
from ..solve.bind.motion import key_frames
from ..solve.binding import BindingGuide, MarkerBinding
from ..solve.measure import head_motion
from ..solve.workflow import checked_frames
from .layout import SAME_ACTOR_GAP, is_still, skin_gap
from .layout_motion import ScanMotion
from .model import Deformer
from .upres_matching import match_markers
from .upres_noise import without_noise
from .upres_rest import MOVED, own_rest_steps

_FEWEST_MATCHED = 0.5  # of the model's markers
_LARGEST_MISS = 0.2  # of the spacing of the markers, in a typical one
_KEY_FRAMES, _BLOCK_FRAMES = 150, 4096


@dataclass(frozen=True, eq=False)
class Tracked:
    """A take as the deformer's markers, in its space and order."""

    take: MarkerTake  # stabilized; no sample is missing, and inferred ones are flagged
    times: Floats  # (F,), seconds from the whole take's first frame
    head: HeadMotion  # away from its pose in the whole take's first frame
    sources: tuple[str | None, ...]  # the take's name for each marker, if it has the marker
    warnings: tuple[str, ...]

    @property
    def positions(self) -> Floats:
        """The markers (F, M, 3)."""
        return self.take.positions


def track_steps(
    deformer: Deformer,
    binding: MarkerBinding | None,
    take: MarkerTake,
    settings: CleanSettings,
    frames: range | None,
    neutral_frame: int | None,
) -> Steps[Tracked]:
    frames = checked_frames(take, frames)
    yield Progress(0.0, "Matching the markers")
    names, anchors = deformer.marker_names, deformer.rest_markers
    rest = binding.neutral[[binding.index(name) for name in names]] if binding else anchors
    motion = ScanMotion(rest, deformer.example_markers - anchors)
    survey = survey_take(take)
    scale = binding.scale if binding else 1.0
    scale *= _unit_slip(scale * np.median(survey.positions, axis=0), rest)
    columns = _matched(take, survey, scale, motion, names)
    present, scale = columns >= 0, scale * survey.unit_factor
    sources = tuple(take.names[column] if column >= 0 else None for column in columns)
    positions = np.where(present[:, None], take.positions[:, columns] * np.float32(scale), np.nan)
    status = np.where(present, take.status[:, columns], np.uint8(Sample.MISSING))
    take = replace(take, names=names, positions=positions, status=status)

    yield Progress(0.15, "Learning the actor's motion")
    raw = take.positions[survey.frames]
    sample = _learn(motion, raw, settings)
    trained_deltas = motion.deltas
    if neutral_frame is not None:
        guide = BindingGuide(neutral_frame=neutral_frame)
        chosen = chosen_neutral(take, guide, names, motion.prior())[0]
        motion.move(np.where(present[:, None], chosen, rest), motion.deltas)
    elif not is_still(np.where(np.isnan(sample), rest, sample)):
        same_actor = not binding or skin_gap(binding) < SAME_ACTOR_GAP
        yield from portion(own_rest_steps(deformer, motion, sample, same_actor), 0.2, 0.5)
    if motion.rest is not rest:
        _learn(motion, raw, settings)

    # The take's own motion joins the prior for cleaning, so that none of it is called a spike.
    from_scans = motion.prior()
    floor = (0.3 * MM) ** 2 * np.eye(rest.size)
    prior = learn_prior(
        raw, ShapePrior(motion.rest, from_scans.covariance + floor), np.ones(len(rest))
    )
    clean = yield from portion(clean_take_steps(take, prior, settings), 0.5, 0.9)
    yield Progress(0.9, "Stabilizing")
    _restabilize(clean, Inference(from_scans))
    wanted = slice(frames.start, frames.stop)
    offsets = clean.take.positions - motion.rest.astype(np.float32)
    offsets = without_noise(offsets, take.rate, motion)[wanted]
    if motion.deltas is not trained_deltas:
        offsets = _at_trained_places(offsets, motion, deformer)

    start = Similarity(clean.rotations[0], clean.translations[0])
    tracked = replace(
        clean.take.starting_later(frames.start / take.rate),
        positions=(offsets + anchors).astype(np.float32),
        status=clean.take.status[wanted],
    )
    moved = np.sqrt(squared_lengths(motion.rest - rest)) * present
    return Tracked(
        tracked,
        take.times[wanted],
        head_motion(clean, start, 1.0, take.times, wanted),
        sources,
        _findings(clean, present, moved),
    )


def _unit_slip(cloud: Floats, rest: Floats) -> float:
    """The survey only knows the size of faces in general, so it can take inches for centimeters."""
    sizes = [np.median(squared_lengths(c - np.median(c, axis=0))) ** 0.5 for c in (rest, cloud)]
    slips = (1.0, 2.54, 1 / 2.54, 10 / 2.54, 0.254, 10.0, 0.1)
    return min(slips, key=lambda slip: abs(np.log(sizes[0] / sizes[1] / slip)))


def _matched(
    take: MarkerTake, survey: Survey, scale: float, motion: ScanMotion, names: tuple[str, ...]
) -> Ints:
    """Return the take's column (M,) for each of the model's markers, or -1."""
    seen = {take.names[marker].rpartition(":")[2]: at for at, marker in enumerate(survey.markers)}
    named = np.array([seen.get(name.rpartition(":")[2], -1) for name in names])
    cloud = scale * np.median(survey.positions, axis=0).astype(np.float64)
    match = match_markers(cloud, motion.prior(), named)
    found = match.columns >= 0
    gaps = np.sort(squared_lengths(motion.rest[:, None] - motion.rest), axis=1)[:, 1]
    close = match.misses < max(_LARGEST_MISS * np.sqrt(np.median(gaps)), 1.5 * MM)
    # Among other dots on the same face, a few always lie close by chance.
    if found.mean() < _FEWEST_MATCHED or close.sum() < 0.5 * min(len(names), len(cloud)):
        raise FacewrightError(
            f"'{take.name}' has another marker set: only {close.sum()} of its {len(cloud)} markers "
            f"lie where one of the model's {len(names)} does, and half must. Train a model with "
            "this take as its markers."
        )
    return np.where(found, survey.markers[match.columns], -1)


def _learn(motion: ScanMotion, raw: Floats, settings: CleanSettings) -> Floats:
    """Fit the motion to raw frames, and return some of them stabilized, NaN where unmeasured."""
    repaired = repair_frames(raw, Inference(motion.prior()), settings, UNTRAINED_TOLERANCE)
    usable = np.flatnonzero(repaired.measured.any(axis=1))
    if not len(usable):
        raise FacewrightError("No frame shows enough of the model's markers to place the head.")
    keys = usable[key_frames(repaired.positions[usable], _KEY_FRAMES)]
    sample = np.where(repaired.measured[keys, :, None], repaired.positions[keys], np.nan)
    as_recorded = CleanSettings(fix_swaps=False, fix_spikes=False)
    for _ in range(4):
        filled = repair_frames(sample, Inference(motion.prior()), as_recorded).positions
        motion.learn(filled - motion.rest, 3)
    return np.where(np.isnan(sample), np.nan, filled)


def _restabilize(clean: CleanTake, inference: Inference) -> None:
    """Correct the head's pose, in place: only the scans know where the skull is."""
    positions = clean.take.positions
    for first in range(0, len(positions), _BLOCK_FRAMES):
        block = slice(first, first + _BLOCK_FRAMES)
        leftover = inference.head_motion(positions[block] - inference.mean)
        clean.move(block, *undoing(leftover, inference.center))


def _at_trained_places(offsets: Floats, motion: ScanMotion, deformer: Deformer) -> Floats:
    """Add how differently the skin moves at a marker's trained place and at its new one."""
    deltas = motion.deltas.reshape(len(motion.deltas), -1)
    trained = (deformer.example_markers - deformer.rest_markers).reshape(deltas.shape)
    ridge = (0.5 * MM) ** 2 * len(deltas) * np.eye(len(deltas))
    to_weights = np.linalg.solve(deltas @ deltas.T + ridge, deltas).T
    weights = offsets.reshape(len(offsets), -1) @ to_weights
    corrected: Floats = offsets + (weights @ (trained - deltas)).reshape(offsets.shape)
    return corrected


def _findings(clean: CleanTake, present: Bools, moved: Floats) -> tuple[str, ...]:
    def listed(chosen: Bools) -> str:
        names = [f"'{clean.take.names[marker]}'" for marker in np.flatnonzero(chosen)]
        return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")

    found = []
    if not present.all():
        found.append(f"The take lacks {listed(~present)}; the other markers stand in.")
    if (far := moved > 2 * MOVED).any():
        found.append(
            f"{listed(far)} rest up to {moved.max() / MM:.1f} mm from their trained places, so "
            "their motion is counted from their own rest."
        )
    if (swapped := clean.swapped > 0).any():
        found.append(f"Swapped labels were put right on {listed(swapped)}.")
    if clean.spikes.any():
        found.append(f"{clean.spikes.sum()} spikes were replaced, on {listed(clean.spikes > 0)}.")
    if clean.blank_frames:
        found.append(f"{clean.blank_frames} frames show too few markers, and were bridged in time.")
    return tuple(found)
