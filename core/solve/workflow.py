"""The whole marker solve: bind, clean, calibrate and solve. The panel and the command share it."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats
from ..errors import FacewrightError
from ..geometry.rigid import move_frames, squared_lengths, undoing
from ..markers.cleanup import CleanTake, clean_take_steps
from ..markers.frame_repair import learn_prior, repair_frames
from ..markers.prior import MM, Inference, ShapePrior
from ..markers.survey import FEWEST_FACE_MARKERS, surveyed_frames
from ..markers.take import MarkerTake, Sample
from ..progress import Progress, Steps, finish, portion
from ..rig.curves import ControlCurves, HeadMotion
from ..rig.face_rig import FaceRig
from ..rig.skin import stroke_controls
from ..settings import did_you_mean
from .actor import chosen_neutral, matched_take
from .auto_bind import bind_markers_steps
from .binding import BindingGuide, MarkerBinding, Role
from .binding_edits import onto_rig, set_role
from .findings import findings
from .marker_rig import MarkerRig
from .result import SolveResult
from .settings import SolveSettings
from .sliders import Held, SliderSolver

_MARGIN = 0.5  # seconds solved on each side of a frame range, so that smoothing leaves no seam
_BLOCK_FRAMES = 1024


@dataclass(frozen=True, eq=False)
class SolveInputs:
    """What a solve may use besides the rig and the take. All of it is optional."""

    binding: MarkerBinding | None = None  # reused as it is, but for a neutral in `guide`
    guide: BindingGuide = BindingGuide()
    frames: range | None = None  # the take's samples to solve, counted from 0
    training_takes: tuple[MarkerTake, ...] = ()  # more of the actor's motion, for cleanup
    supplied: ControlCurves | None = None  # controls that follow these curves instead, as gaze


def solve_take(
    rig: FaceRig,
    take: MarkerTake,
    settings: SolveSettings = SolveSettings(),
    inputs: SolveInputs = SolveInputs(),
) -> SolveResult:
    """Return the control curves and head motion that make the rig follow the take's markers."""
    return finish(solve_take_steps(rig, take, settings, inputs))


def solve_take_steps(
    rig: FaceRig,
    take: MarkerTake,
    settings: SolveSettings = SolveSettings(),
    inputs: SolveInputs = SolveInputs(),
) -> Steps[SolveResult]:
    """Do `solve_take` in short steps."""
    frames = checked_frames(take, inputs.frames)
    check_control_names(rig, settings.sliders.locked)
    if inputs.supplied:
        check_control_names(rig, inputs.supplied.names)
    if inputs.binding is None:
        binding = yield from portion(
            bind_markers_steps(rig, take, settings.bind, inputs.guide), 0, 0.4
        )
    else:
        binding = onto_rig(inputs.binding, rig)
        for name in settings.bind.excluded:
            binding = set_role(binding, name, Role.EXCLUDED)

    yield Progress(0.4, "Learning the actor's motion")
    used = (binding.roles != Role.EXCLUDED) & (binding.confidences > 0)
    layout = np.where(used[:, None], binding.neutral / binding.scale, np.nan)
    if (used & binding.on_face).sum() < FEWEST_FACE_MARKERS:
        raise FacewrightError(
            f"A solve needs {FEWEST_FACE_MARKERS} markers on the face. Exclude fewer."
        )
    take = matched_take(take, binding.names, layout)
    sampled = surveyed_frames(take)
    lessons = [
        take,
        *(matched_take(other, binding.names, layout) for other in inputs.training_takes),
    ]
    raw = np.concatenate([lesson.positions[surveyed_frames(lesson)] for lesson in lessons])
    weights = binding.confidences * (used & np.isfinite(raw[..., 0]).any(axis=0))
    prior = learn_prior(raw, _rig_prior(MarkerRig(rig, binding, weights), binding), weights)
    if inputs.binding is not None and inputs.guide.has_neutral:
        neutral, frame, source = chosen_neutral(take, inputs.guide, binding.names, prior)
        neutral = np.where(np.isnan(binding.neutral), np.nan, binding.scale * neutral)
        binding = replace(binding, neutral=neutral, neutral_frame=frame, neutral_take=source)

    yield Progress(0.45, "Calibrating")
    sample = repair_frames(raw[: len(sampled)], Inference(prior), settings.clean)
    tracked = sample.measured.any(axis=1)
    if not tracked.any():
        raise FacewrightError(f"No frame of '{take.name}' shows enough markers to place the head.")
    markers = _weigh_headgear(rig, binding, weights, sample.positions[tracked])
    held = _held(rig, inputs.supplied, sampled[tracked] / take.rate)
    solver = SliderSolver(
        markers, markers.targets(sample.positions[tracked]), held, settings.sliders, settings.range
    )

    margin = round(_MARGIN * take.rate)
    padded = slice(max(frames.start - margin, 0), frames.stop + margin)
    wanted = slice(frames.start - padded.start, frames.stop - padded.start)
    times = take.times[padded]
    take = replace(take, positions=take.positions[padded], status=take.status[padded])
    clean = yield from portion(clean_take_steps(take, prior, settings.clean), 0.5, 0.75)
    held = _held(rig, inputs.supplied, times)
    targets = markers.targets(clean.take.positions)
    values = yield from portion(solver.solve_steps(targets, held, take.rate), 0.75, 0.95)

    yield Progress(0.95, "Measuring the fit")
    residuals = _restabilize(clean, markers, values)
    residuals[:, ~(used & binding.on_face)] = np.nan
    positions, status = clean.take.positions[wanted], clean.take.status[wanted]
    positions *= binding.scale
    positions[:, np.isnan(binding.neutral[:, 0])] = np.nan
    status[:, np.isnan(binding.neutral[:, 0])] = Sample.MISSING
    resting_head = _resting_head(clean, binding, take.name, padded.start)
    result = SolveResult(
        ControlCurves(rig.control_names, times[wanted], values[wanted], take.start_timecode),
        _head_motion(clean, resting_head, wanted, times, binding.scale),
        binding,
        replace(take, positions=positions, status=status),
        residuals[wanted],
    )
    return replace(result, warnings=findings(result, clean, solver, weights))


def checked_frames(take: MarkerTake, frames: range | None) -> range:
    """Return the frames to solve, which must be consecutive ones of the take."""
    if not take.frame_count:
        raise FacewrightError(f"'{take.name}' has no frames.")
    if frames is None:
        return range(take.frame_count)
    if frames.step != 1 or not 0 <= frames.start < frames.stop <= take.frame_count:
        raise FacewrightError(
            f"Frames {frames.start} to {frames.stop - 1} are not a part of '{take.name}', "
            f"whose frames run from 0 to {take.frame_count - 1}."
        )
    return frames


def check_control_names(rig: FaceRig, names: tuple[str, ...]) -> None:
    for name in names:
        if name not in rig.control_names:
            hint = did_you_mean(name, rig.control_names)
            raise FacewrightError(f"'{rig.name}' has no control '{name}'.{hint}")


def _rig_prior(markers: MarkerRig, binding: MarkerBinding) -> ShapePrior:
    strokes = markers.pose(stroke_controls(markers.rig)) - markers.neutral
    return ShapePrior.from_rig(MM * markers.neutral, MM * strokes, binding.roles == Role.HEAD)


def _weigh_headgear(
    rig: FaceRig, binding: MarkerBinding, weights: Floats, sample: Floats
) -> MarkerRig:
    """Let each head marker count only as far as it stays with the skull, since headgear slips."""
    on_head: Bools = (binding.roles == Role.HEAD) & (weights > 0)
    markers = MarkerRig(rig, binding, np.where(on_head, 0.1 * weights, weights))
    if not on_head.any():
        return markers
    values = markers.fit.solve(markers.targets(sample).reachable, *rig.limits, tolerance=1e-2)
    misses = markers.space.project(sample / MM - markers.pose(values)).reshape(sample.shape)
    errors = np.sqrt(squared_lengths(misses).mean(axis=0)) / np.maximum(markers.weights, 1e-9)
    typical = np.median(errors[binding.on_face & (weights > 0)])
    steadiness = np.minimum((typical + 1e-3) / (errors + 1e-3), 1)
    return MarkerRig(rig, binding, np.where(on_head, steadiness * weights, weights))


def _held(rig: FaceRig, supplied: ControlCurves | None, times: Floats) -> Held:
    supplied = supplied or ControlCurves((), times, np.empty((len(times), 0)))
    names = rig.control_names
    return Held(np.isin(names, supplied.names), supplied.resampled(names, times))


def _restabilize(clean: CleanTake, markers: MarkerRig, values: Floats) -> Floats:
    """Correct the head's pose, in place, now that the face is known; return the residuals."""
    positions, rotations, translations = clean.take.positions, clean.rotations, clean.translations
    residuals = np.empty(positions.shape[:2], np.float32)
    for first in range(0, len(values), _BLOCK_FRAMES):
        block = slice(first, first + _BLOCK_FRAMES)
        solved = markers.pose(values[block]) * np.float32(MM)
        leftover = markers.space.head_motion((positions[block] - solved) / np.float32(MM))
        turn, shift = undoing(leftover, markers.space.center)
        positions[block] = move_frames(positions[block], turn, MM * shift)
        rotations[block] = turn @ rotations[block]
        translations[block] = (turn @ translations[block, :, None])[..., 0] + MM * shift
        residuals[block] = np.sqrt(squared_lengths(positions[block] - solved))
    residuals[clean.take.status != Sample.MEASURED] = np.nan
    return residuals


def _resting_head(clean, binding, name, start):
    frame = binding.neutral_frame - start if binding.neutral_take == name else 0
    return frame if 0 <= frame < len(clean.rotations) else 0


def _head_motion(
    clean: CleanTake, rest: int, wanted: slice, times: Floats, scale: float
) -> HeadMotion:
    # A rig point goes out to the stage by each frame's pose, and back by the resting one.
    rotations = clean.rotations[rest] @ clean.rotations[wanted].transpose(0, 2, 1)
    shifts = clean.translations[rest] - (rotations @ clean.translations[wanted, :, None])[..., 0]
    return HeadMotion(times[wanted], rotations, scale * shifts)
