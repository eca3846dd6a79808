"""`facewright dots`: learn a day's dots from footage."""

from argparse import Namespace

from ..core.vision.dots.settings import DotSettings
from ..core.vision.dots.tracking import track_dots_steps
from ..formats.dot_model_file import read_dot_model, write_dot_model
from ..formats.film import FILM_EXTENSIONS
from .paths import check_output
from .progress_line import finish_with_progress
from .report import Report
from .rigs import open_rig
from .shoot import open_shoot
from .track_dots_shoot import film_steps, train_steps


def run(arguments: Namespace) -> Report:
    used = [*arguments.videos, *filter(None, (arguments.rig, arguments.earlier))]
    check_output(arguments.output, "a dot model", (".npz",), used)
    if arguments.overlay:
        check_output(arguments.overlay, "a film", FILM_EXTENSIONS, used)
    settings = DotSettings(arguments.rest_frame, arguments.examples, arguments.dot_radius)
    earlier = read_dot_model(arguments.earlier) if arguments.earlier else None
    shoot = open_shoot(arguments.videos, arguments.rate)
    rig = open_rig(arguments.rig).rig if arguments.rig else None
    trained = finish_with_progress(
        train_steps(shoot, arguments.cameras, rig, settings, earlier, arguments.models)
    )
    write_dot_model(arguments.output, trained.model)
    if arguments.overlay:
        tracks = finish_with_progress(track_dots_steps(trained.model, shoot.recording))
        finish_with_progress(film_steps(shoot, trained.model, tracks, arguments.overlay))
    written = [str(path) for path in (arguments.output, arguments.overlay) if path]
    warnings = shoot.warnings + trained.warnings
    figures = {
        "markers": trained.model.names,
        "examples": trained.examples,
        "outputs": written,
        "warnings": warnings,
    }
    return Report([trained.summary(), *(f"Wrote {path}" for path in written)], figures, warnings)
