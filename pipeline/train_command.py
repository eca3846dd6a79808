"""`facewright train`: a pose-space deformer from scans and a take's marker layout."""

from argparse import Namespace
from dataclasses import replace

from ..core.deform.model import Model
from ..core.deform.settings import DeformerSettings
from ..core.deform.upres import layout_warnings, train_from_take_steps
from ..core.markers.take import MarkerTake
from ..core.progress import Steps, portion
from ..core.solve.binding import BindingGuide
from ..core.solve.settings import BindSettings
from ..formats.model_file import write_model
from .inputs import landmark_positions
from .model_report import describe_model
from .paths import check_exists, check_output
from .progress_line import finish_with_progress
from .report import Report
from .take_reader import TakeReader
from .train_scans import prepare_scans_steps


def run(arguments: Namespace) -> Report:
    used = list(filter(None, (arguments.scans, arguments.neutral, arguments.markers)))
    for path in used:
        check_exists(path)
    check_output(arguments.output, "a model", [".npz"], used)
    takes = TakeReader(arguments)
    take = takes.read_markers(arguments.markers)
    model, doubts = finish_with_progress(_steps(arguments, take))
    report = describe_model(arguments.output.name, model)
    write_model(arguments.output, model)
    warnings = (*takes.warnings, *doubts, *report.warnings)
    figures = report.figures | {"outputs": [str(arguments.output)], "warnings": warnings}
    return Report([*report.lines, f"Wrote {arguments.output}"], figures, warnings)


def _steps(arguments: Namespace, take: MarkerTake) -> Steps[tuple[Model, tuple[str, ...]]]:
    files = yield from portion(prepare_scans_steps(arguments), 0, 0.3)
    given = {name: getattr(arguments, name) for name in ("regions", "smoothing", "normalize")}
    settings = DeformerSettings(**{name: at for name, at in given.items() if at is not None})
    landmarks = landmark_positions(arguments.landmark, files.scans.neutral.positions, "the neutral")
    guide = BindingGuide(neutral_frame=arguments.neutral_frame, landmarks=landmarks)
    bind = BindSettings(excluded=tuple(arguments.exclude))
    steps = train_from_take_steps(files.scans, take, settings, guide, bind)
    model = yield from portion(steps, 0.3, 1)
    doubts = layout_warnings(model.binding) if model.binding else ()
    return replace(model, unit=files.unit, up=arguments.up), (*files.warnings, *doubts)
