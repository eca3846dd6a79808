"""`facewright stage bridge`: fill a ball's track where it was not seen."""

from argparse import Namespace
from dataclasses import replace

import numpy as np

from ..core.errors import FacewrightError
from ..core.motion.flight_fit import MIN_SAMPLES
from ..core.motion.flight_gaps import bridge_gaps, with_skipped_samples
from ..core.motion.flight_survey import flight_axes
from ..core.motion.position_track import METERS, TO_Z_UP
from ..formats.ball_file import read_ball
from ..formats.position_table import read_position_table, write_position_table
from .paths import check_output
from .report import Report


def run(arguments: Namespace) -> Report:
    check_output(arguments.output, "a track", [".csv"], [arguments.track])
    physics = read_ball(arguments.physics) if arguments.physics else None
    table = read_position_table(arguments.track)
    if len(table.measured().times) < MIN_SAMPLES:
        raise FacewrightError(
            f"'{table.name}' has too few positions to bridge. Give {MIN_SAMPLES} with x, y and z."
        )
    table = with_skipped_samples(table)
    up, unit = flight_axes([table], arguments.up, METERS.get(arguments.unit))
    unit = table.unit or unit
    track = table.converted(up, unit)
    filled = bridge_gaps(track.times, track.positions, physics)
    write_position_table(arguments.output, replace(table, positions=filled @ TO_Z_UP[up].T / unit))
    missing, left = (int(np.isnan(each).any(axis=1).sum()) for each in (track.positions, filled))
    lines = [
        f"Bridged {missing - left:,} of {missing:,} missing samples.",
        f"Wrote {arguments.output}",
    ]
    return Report(lines, {"bridged": missing - left, "missing": left})
