"""`facewright calibrate`: cameras from footage of a board."""

from argparse import Namespace
from pathlib import Path

import numpy as np

from ..core.vision.boards import Board
from .calibrate_job import Outputs, calibrate_footage, dropped_lines
from .grammar.calibrate import named_sources
from .progress_line import finish_with_progress
from .report import Report


def run(arguments: Namespace) -> Report:
    columns, rows = arguments.board
    board = Board(columns, rows, arguments.square, arguments.charuco)
    # Several paths are a pattern that the shell has expanded.
    sources = {name: paths if paths[1:] else paths[0] for name, paths in named_sources(arguments)}
    outputs = Outputs.beside(Path(arguments.out), arguments.overlay)
    outputs = outputs._replace(coverage=arguments.coverage or outputs.coverage)
    known = None
    if arguments.check_length:
        known = np.reshape(arguments.check_ends, (-1, 2, 2)), arguments.check_length
    found, check, facts = finish_with_progress(calibrate_footage(sources, board, outputs, known))

    lines = [found.summary()]
    for camera, fit in zip(found.cameras, facts["fit"], strict=True):
        lines.append(
            f"{camera.name}: {fit['views']} views, {fit['rms_pixels']:.3f} pixels RMS, focal "
            f"length {camera.focal[0]:.1f} pixels, {fit['coverage']:.0%} of the picture covered"
        )
    lines += dropped_lines(found)
    if facts["board_error"] is not None:
        lines.append(
            f"The board's diagonal measures true to {1000 * facts['board_error']:.2f} mm RMS"
        )
    lines += [check.summary()] if check else []
    lines += [f"Wrote {path}" for path in outputs if path]
    return Report(lines, facts, found.warnings)
