"""`facewright upres`: a marker take as a full mesh for each frame."""

from argparse import Namespace

from ..core.deform.upres import track_markers_steps
from ..core.deform.upres_signals import signals_from_curves
from ..core.markers.take import Sample
from ..formats.captured import read_capture
from ..formats.model_file import read_model
from .paths import check_exists
from .progress_line import finish_with_progress
from .report import Report
from .solve_job import frame_range
from .take_reader import TakeReader
from .upres_outputs import check_outputs, write_outputs


def run(arguments: Namespace) -> Report:
    used = list(filter(None, (arguments.take, arguments.model, arguments.eyes)))
    for path in used:
        check_exists(path)
    check_outputs(arguments, used)
    model, takes = read_model(arguments.model), TakeReader(arguments)
    take = takes.read_markers(arguments.take)
    eyes = read_capture(arguments.eyes) if arguments.eyes else None
    frames = frame_range(arguments.frames, take.frame_count, take.name)
    tracked = finish_with_progress(
        track_markers_steps(model, take, frames=frames, neutral_frame=arguments.neutral_frame)
    )
    warnings, signals = [*takes.warnings, *tracked.warnings], None
    if eyes:
        signals = signals_from_curves(model.deformer, eyes.curves, tracked.times, tracked.positions)
        warnings += eyes.warnings
        if eyes.curves.times[-1] < tracked.times[-1] - 0.1:
            warnings.append(f"'{arguments.eyes.name}' ends before the take; its last row is held.")
    outputs, doubts = write_outputs(arguments, model, tracked, signals)
    warnings += doubts

    names, vertices = model.deformer.marker_names, len(model.deformer.neutral.positions)
    matched = sum(source is not None for source in tracked.sources)
    filled = float((tracked.take.status != Sample.MEASURED).mean())
    figures = {
        "frames": len(tracked.times),
        "rate": take.rate,
        "vertices": vertices,
        "markers": dict(zip(names, tracked.sources, strict=True)),
        "filled": filled,
        "outputs": [str(path) for path in outputs],
        "warnings": warnings,
    }
    summary = (
        f"{len(tracked.times)} frames of {vertices} vertices, from {matched} of the model's "
        f"{len(names)} markers; {filled:.1%} of the samples were filled"
    )
    return Report([summary, *(f"Wrote {path}" for path in outputs)], figures, tuple(warnings))
