"""What holds for a whole take, learned from a sample of its frames.

Learning it apart from the frames being solved makes a range agree with the whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..geometry.rigid import Similarity, squared_lengths
from ..markers.frame_repair import learn_prior, repair_frames
from ..markers.prior import MM, Inference, ShapePrior
from ..markers.settings import CleanSettings
from ..markers.survey import FEWEST_FACE_MARKERS, surveyed_frames
from ..markers.take import MarkerTake
from ..rig.face_rig import FaceRig
from ..rig.skin import stroke_controls
from ..spill import rows_of
from .actor import chosen_neutral, matched_take
from .binding import BindingGuide, MarkerBinding, Role
from .marker_rig import MarkerRig, Targets


@dataclass(frozen=True, eq=False)
class Study:
    take: MarkerTake  # with the binding's markers, in true meters
    binding: MarkerBinding
    prior: ShapePrior
    markers: MarkerRig
    sample: Targets
    sample_times: Floats
    resting_head: Similarity  # from the stage to the rig's axes, with the head in its rest pose


def study_take(
    rig: FaceRig,
    take: MarkerTake,
    binding: MarkerBinding,
    guide: BindingGuide,
    training_takes: Sequence[MarkerTake],
    settings: CleanSettings,
) -> Study:
    """Return the actor's model under the binding, with the guide's neutral if it has one."""
    used = (binding.roles != Role.EXCLUDED) & (binding.confidences > 0)
    layout = np.where(used[:, None], binding.neutral / binding.scale, np.nan)
    if (used & binding.on_face).sum() < FEWEST_FACE_MARKERS:
        raise FacewrightError(
            f"A solve needs {FEWEST_FACE_MARKERS} markers on the face. Exclude fewer."
        )
    take = matched_take(take, binding.names, layout)
    frames = surveyed_frames(take)
    raw = rows_of(take.positions, frames)
    weights = binding.confidences * (used & np.isfinite(raw[..., 0]).any(axis=0))

    others = (matched_take(other, binding.names, layout) for other in training_takes)
    lessons = np.concatenate(
        [raw, *(rows_of(other.positions, surveyed_frames(other)) for other in others)]
    )
    prior = learn_prior(lessons, _rig_prior(MarkerRig(rig, binding, weights), binding), weights)
    if guide.has_neutral:
        neutral, frame, source = chosen_neutral(take, guide, binding.names, prior)
        neutral = np.where(np.isnan(binding.neutral), np.nan, binding.scale * neutral)
        binding = replace(binding, neutral=neutral, neutral_frame=frame, neutral_take=source)

    sample = repair_frames(raw, Inference(prior), settings)
    tracked = np.flatnonzero(sample.measured.any(axis=1))
    if not len(tracked):
        raise FacewrightError(f"No frame of '{take.name}' shows enough markers to place the head.")
    positions = sample.positions[tracked]
    markers = _weigh_headgear(rig, binding, weights, positions)
    resting_frame = binding.neutral_frame if binding.neutral_take == take.name else 0
    rest = tracked[np.abs(frames[tracked] - resting_frame).argmin()]
    head = Similarity(sample.rotations[rest], sample.translations[rest])
    times = frames[tracked] / take.rate
    return Study(take, binding, prior, markers, markers.targets(positions), times, head)


def _rig_prior(markers: MarkerRig, binding: MarkerBinding) -> ShapePrior:
    strokes = markers.pose(stroke_controls(markers.rig)) - markers.neutral
    return ShapePrior.from_rig(MM * markers.neutral, MM * strokes, binding.roles == Role.HEAD)


def _weigh_headgear(
    rig: FaceRig, binding: MarkerBinding, weights: Floats, sample: Floats
) -> MarkerRig:
    """Let each head marker count only as far as it stays with the skull, since headgear slips."""
    on_head = (binding.roles == Role.HEAD) & (weights > 0)
    markers = MarkerRig(rig, binding, np.where(on_head, 0.1 * weights, weights))
    if not on_head.any():
        return markers
    sample = sample[:: max(len(sample) // 300, 1)]
    values = markers.fit().solve(markers.targets(sample).reachable, *rig.limits, tolerance=1e-2)
    misses = markers.space.project(sample / MM - markers.pose(values)).reshape(sample.shape)
    errors = np.sqrt(squared_lengths(misses).mean(axis=0)) / np.maximum(markers.weights, 1e-9)
    typical = np.median(errors[binding.on_face & (weights > 0)])
    # Slip moves all the head markers together, so their errors add up rather than cancel.
    steadiness = np.minimum((typical + 1e-3) / (errors + 1e-3), 1) ** 2
    return MarkerRig(rig, binding, np.where(on_head, steadiness * weights, weights))
