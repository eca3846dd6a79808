"""`facewright track`: video to a marker take."""

import importlib
from argparse import Namespace

from ..formats.film import FILM_EXTENSIONS
from ..formats.takes import TAKE_EXTENSIONS
from .grammar.track import method
from .paths import check_output
from .report import Report


def run(arguments: Namespace) -> Report:
    used = [*arguments.videos, *filter(None, (arguments.cameras, arguments.rig))]
    check_output(arguments.output, "a marker take", TAKE_EXTENSIONS, used)
    if arguments.overlay:
        check_output(arguments.overlay, "a film", FILM_EXTENSIONS, used)
    tracker = importlib.import_module(f".track_{method(arguments)}", __package__)
    report: Report = tracker.run(arguments)
    return report
