"""`facewright stage drift`: correct a BVH's root against a position track."""

import math
from argparse import Namespace
from dataclasses import replace

from ..core.motion.drift import correct_drift_steps
from ..core.motion.position_track import METERS
from ..formats.bvh import read_bvh, write_bvh
from ..formats.position_table import read_position_table
from .paths import check_output
from .progress_line import finish_with_progress
from .report import Report


def run(arguments: Namespace) -> Report:
    check_output(arguments.output, "a take", [".bvh"], [arguments.take, arguments.track])
    track = read_position_table(arguments.track)
    track = replace(track, unit=track.unit or METERS.get(arguments.unit))
    motion, style = read_bvh(arguments.take, arguments.bvh_unit)
    result = finish_with_progress(
        correct_drift_steps(
            motion, track, arguments.start, arguments.joint, arguments.up, style.unit
        )
    )
    write_bvh(arguments.output, result.motion, style)
    figures = {
        "shift": result.shift,
        "turn_degrees": math.degrees(result.turn),
        "track_rms": result.noise,
        "outliers": result.rejected,
        "bvh_unit": style.unit,
        "warnings": list(result.warnings),
    }
    return Report([f"{result.summary()}.", f"Wrote {arguments.output}"], figures, result.warnings)
