"""`facewright solve` for a marker take."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from ..core.progress import Steps
from ..core.rig.curves import ControlCurves
from ..core.rig.face_rig import FaceRig
from ..core.rig.gaze import gaze_onto_rig
from ..core.rig.regions import control_regions
from ..core.solve.binding import BindingGuide, MarkerBinding
from ..core.solve.examples import Example, joined_examples
from ..core.solve.partial import solve_part_steps
from ..core.solve.result import SolveResult
from ..core.solve.settings import SolveSettings
from ..core.solve.workflow import SolveInputs, solve_take_steps
from ..formats.binding_file import read_binding
from ..formats.curves_csv import read_curves
from ..formats.examples_file import read_examples
from .inputs import landmark_positions
from .progress_line import finish_with_progress
from .rigs import OpenRig
from .solve_job import Solved, Solver, frame_range, solve_settings
from .solve_outputs import needs_scene
from .take_reader import TakeReader


def prepare(
    arguments: Namespace,
    given: MarkerTake | None = None,
    chosen: SolveSettings | None = None,
    saved: tuple[MarkerBinding, tuple[Example, ...]] | None = None,
) -> Solver:
    """Read and check everything but the rig, and any take, settings and binding at hand."""
    reuse = arguments.binding is not None and arguments.binding.exists()
    if reuse and arguments.landmark and not arguments.refit:
        raise FacewrightError(
            f"'{arguments.binding}' already places every marker, so --landmark would have no "
            "effect. Add --refit."
        )
    settings, takes = chosen or solve_settings(arguments), TakeReader(arguments)
    binding, examples = (saved or read_saved(arguments.binding)) if reuse else (None, ())
    for path in arguments.examples:
        examples = joined_examples(examples, read_examples(path))
    supplied = read_curves(arguments.supply) if arguments.supply else None
    previous = read_curves(arguments.previous) if arguments.previous else None
    take = given or takes.read_one_subject(arguments.take)
    frames = frame_range(arguments.frames, take.frame_count, take.name)
    neutral_take = takes.read(arguments.neutral_take) if arguments.neutral_take else None
    training_takes = tuple(takes.read(path) for path in arguments.training_take)
    if previous is not None:
        _check_covers(previous, arguments.previous, take)

    def solve(opened: OpenRig) -> Solved:
        rig = opened.rig
        guide = BindingGuide(
            neutral_take=neutral_take,
            neutral_frame=arguments.neutral_frame,
            landmarks=landmark_positions(arguments.landmark, rig.neutral.positions, rig.name),
            previous=binding if arguments.refit else None,
        )
        reused = None if arguments.refit else binding
        layered = None
        if examples and opened.face is not None and needs_scene(arguments):
            from ..facial_addon.scene.corrections import taught_layers

            layered = taught_layers(opened.face, rig, take, examples)  # the output keeps them
        held, doubts = gaze_onto_rig(rig, supplied) if supplied else (None, ())
        inputs = SolveInputs(reused, guide, frames, training_takes, held, examples, layered)
        result = finish_with_progress(
            _steps(rig, take, previous, arguments.region, settings, inputs)
        )
        origin = "refitted" if arguments.refit else "reused" if reuse else "new"
        solved = Solved.of_markers(take, result, origin, (*takes.warnings, *doubts))
        if not examples:
            return solved
        count = sum(not example.muted for example in examples)
        summary, figures = f"{solved.summary}, {count} examples", {"examples": count}
        return replace(solved, summary=summary, figures=solved.figures | figures, examples=examples)

    return solve


def read_saved(path: Path) -> tuple[MarkerBinding, tuple[Example, ...]]:
    """Return a binding file's binding and its examples."""
    return read_binding(path), joined_examples((), read_examples(path))


def _check_covers(previous: ControlCurves, path: Path, take: MarkerTake) -> None:
    """Refuse the curves of another take or of a part, whose rows would land on the wrong frames."""
    end = float(take.times[-1])
    slack = max(1 / take.rate, previous.duration / max(len(previous.times) - 1, 1))
    if max(abs(previous.times[0]), abs(previous.times[-1] - end)) > slack:
        raise FacewrightError(
            f"'{path.name}' runs from {previous.times[0]:.2f} to {previous.times[-1]:.2f} s, but "
            f"'{take.name}' from 0 to {end:.2f} s. Give --previous a solve of the whole take."
        )


def _steps(
    rig: FaceRig,
    take: MarkerTake,
    previous: ControlCurves | None,
    regions: list[str],
    settings: SolveSettings,
    inputs: SolveInputs,
) -> Steps[SolveResult]:
    if previous is None:
        return solve_take_steps(rig, take, settings, inputs)
    controls = None
    if regions:
        controls = [name for name, region in control_regions(rig).items() if region in regions]
        if not controls:
            raise FacewrightError(
                f"'{rig.name}' has no controls in {' or '.join(regions)}. Choose another --region."
            )
    return solve_part_steps(rig, take, previous, controls, settings, inputs)
