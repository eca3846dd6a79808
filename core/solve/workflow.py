"""The whole marker solve: bind, clean, calibrate and solve. The panel and the command share it."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..markers.cleanup import clean_take_steps
from ..markers.take import MarkerTake
from ..progress import Progress, Steps, finish, portion
from ..rig.curves import ControlCurves
from ..rig.face_rig import FaceRig
from ..settings import did_you_mean
from ..spill import blocks_of
from .auto_bind import bind_markers_steps
from .binding import BindingGuide, MarkerBinding, Role
from .binding_edits import onto_rig, set_role
from .denoise import noise_level
from .examples import Example
from .findings import findings
from .measure import head_motion, in_rig_space, remeasure, restabilize
from .redundancy import redundant_controls
from .result import SolveResult
from .settings import SolveSettings
from .sliders import Held, SliderSolver
from .standard_face import is_standard
from .standard_solve import at_usual_pose, sealed, standard_settings, with_eyes
from .study import study_take
from .teaching import Performance, taught_values
from .windows import SolvedFrames, Window, solve_windows_steps

_MARGIN = 0.5  # seconds solved on each side of a frame range, so that smoothing leaves no seam


@dataclass(frozen=True, eq=False)
class SolveInputs:
    """What a solve may use besides the rig and the take. All of it is optional."""

    binding: MarkerBinding | None = None  # reused as it is, but for a neutral in `guide`
    guide: BindingGuide = BindingGuide()
    frames: range | None = None  # the take's samples to solve, counted from 0
    training_takes: tuple[MarkerTake, ...] = ()  # more of the actor's motion, for cleanup
    supplied: ControlCurves | None = None  # controls that follow these curves instead, as gaze
    examples: tuple[Example, ...] = ()  # corrections to repeat in similar poses
    layered: ControlCurves | None = None  # what layers will add, so that no edit counts twice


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
    skipped = skipped_controls(rig, settings)
    teachable = ~np.isin(rig.control_names, settings.sliders.locked)
    locked = (*settings.sliders.locked, *skipped)
    settings = replace(settings, sliders=replace(settings.sliders, locked=locked))
    if inputs.supplied:
        check_control_names(rig, inputs.supplied.names)
    if inputs.binding is None:
        binding_steps = bind_markers_steps(rig, take, settings.bind, inputs.guide)
        binding = yield from portion(binding_steps, 0, 0.4)
        guide = BindingGuide()  # the new binding has followed it
    else:
        binding, guide = onto_rig(inputs.binding, rig), inputs.guide
        for name in settings.bind.excluded:
            binding = set_role(binding, name, Role.EXCLUDED)

    yield Progress(0.4, "Learning the actor's motion")
    inputs = replace(inputs, guide=guide)
    fitter = (_VideoFitter if is_standard(take) else _Fitter)(rig, take, binding, settings, inputs)
    study = fitter.study
    take, binding, markers = study.take, study.binding, study.markers
    margin = round(_MARGIN * take.rate)
    padded = slice(max(frames.start - margin, 0), frames.stop + margin)
    span = range(take.frame_count)[padded]
    solved = yield from portion(solve_windows_steps(take, span, fitter.steps), 0.45, 0.96)
    clean, values, residuals, solver = solved.clean, solved.values, solved.residuals, fitter.solver
    times = take.times[padded]
    wanted = slice(frames.start - padded.start, frames.stop - padded.start)
    kept = residuals[wanted]
    if not any(np.isfinite(kept[block]).any() for block in blocks_of(kept)):
        raise FacewrightError(
            f"The chosen frames of '{take.name}' show none of the face's markers."
        )
    taught: ControlCurves | None = None
    doubts: list[str] = []
    if examples := [example for example in inputs.examples if not example.muted]:
        yield Progress(0.97, "Following the examples")
        held = _held(rig, fitter.supplied, times)

        def solve_poses(positions: Floats, rows: Ints) -> Floats:
            alike = Held(held.controls, held.values[rows])
            return solver.solve_poses(markers.targets(positions), alike)

        plain = Performance(
            markers, binding, clean.take, times, values, teachable & ~held.controls, solve_poses
        )
        values, doubts = taught_values(plain, examples, inputs.layered)
        taught = ControlCurves(rig.control_names, times[wanted], (values - plain.values)[wanted])
        remeasure(residuals, clean, markers, values)
    result = SolveResult(
        ControlCurves(rig.control_names, times[wanted], values[wanted], take.start_timecode),
        head_motion(clean, study.resting_head, binding.scale, times, wanted),
        binding,
        in_rig_space(clean.take, binding, wanted),
        residuals[wanted],
    )
    warnings = findings(result, clean, solver.range_map.compressed, markers.weights, skipped)
    return replace(result, warnings=(*warnings, *doubts), taught=taught)


class _Fitter:
    """Solves the windows of a take alike, with one solver that is calibrated on the first."""

    solver: SliderSolver

    def __init__(
        self,
        rig: FaceRig,
        take: MarkerTake,
        binding: MarkerBinding,
        settings: SolveSettings,
        inputs: SolveInputs,
    ) -> None:
        self.rig, self.settings, self.supplied = rig, settings, inputs.supplied
        self.study = study_take(
            rig, take, binding, inputs.guide, inputs.training_takes, settings.clean
        )

    def steps(self, window: Window) -> Steps[SolvedFrames]:
        study, markers, rate = self.study, self.study.markers, window.take.rate
        cleaning = clean_take_steps(window.take, study.prior, self.settings.clean, window.frames)
        clean = (yield from portion(cleaning, 0, 0.5)).part(window.inside)

        yield Progress(0.5, "Calibrating")
        targets = markers.targets(clean.take.positions)
        if not hasattr(self, "solver"):
            held = _held(self.rig, self.supplied, study.sample_times)
            noise = noise_level(targets.reachable)
            self.solver = SliderSolver(markers, study.sample, held, noise, self.settings)
        held = _held(self.rig, self.supplied, window.frames[window.inside] / rate)
        values = yield from portion(self.solver.solve_steps(targets, held, rate), 0.6, 0.98)
        values = self._finished(window, values, held)

        yield Progress(0.98, "Measuring the fit")
        return SolvedFrames(clean, values, restabilize(clean, markers, study.binding, values))

    def _finished(self, window: Window, values: Floats, held: Held) -> Floats:
        return values


class _VideoFitter(_Fitter):
    """For a take from ordinary video, whose blinks, gaze and closed lips are carried over."""

    def __init__(
        self,
        rig: FaceRig,
        take: MarkerTake,
        binding: MarkerBinding,
        settings: SolveSettings,
        inputs: SolveInputs,
    ) -> None:
        binding, supplied = with_eyes(rig, take, binding, inputs.supplied, settings.sliders.locked)
        inputs = replace(inputs, supplied=supplied)
        super().__init__(rig, take, binding, standard_settings(settings), inputs)
        self.study = at_usual_pose(self.study)

    def _finished(self, window: Window, values: Floats, held: Held) -> Floats:
        markers, binding = self.study.markers, self.study.binding
        return sealed(markers, binding, window.take, window.inside, values, ~held.controls)


def skipped_controls(rig: FaceRig, settings: SolveSettings) -> tuple[str, ...]:
    return redundant_controls(rig) if settings.sliders.skip_redundant else ()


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


def _held(rig: FaceRig, supplied: ControlCurves | None, times: Floats) -> Held:
    supplied = supplied or ControlCurves((), times, np.empty((len(times), 0)))
    names = rig.control_names
    return Held(np.isin(names, supplied.names), supplied.resampled(names, times))
