"""`facewright stage fit-flight`: a ball's physics from recorded flights."""

from argparse import Namespace

from ..core.motion.flight_fit import fit_flights_steps, flights_in_meters
from ..core.motion.position_track import METERS, TO_Z_UP
from ..formats.ball_file import ball_figures, read_ball, write_ball
from ..formats.position_table import position_tables, read_position_table
from .paths import check_output
from .progress_line import finish_with_progress
from .report import Report


def run(arguments: Namespace) -> Report:
    files = position_tables(arguments.flights)
    if arguments.output:
        check_output(arguments.output, "physics", [".json"], files)
    known = read_ball(arguments.physics) if arguments.physics else None
    tables = [read_position_table(file) for file in files]
    tracks, up, unit, notes = flights_in_meters(tables, arguments.up, METERS.get(arguments.unit))
    fit = finish_with_progress(fit_flights_steps(tracks, known, arguments.radius))

    flights = []
    for file, table, flight in zip(files, tables, fit.flights, strict=True):
        axes = TO_Z_UP[up].T
        back = axes / (table.unit or unit)
        launch = {
            "time": flight.time,
            "position": (flight.position @ back).tolist(),
            "velocity": (flight.velocity @ back).tolist(),
        }
        flights.append(
            {
                "file": str(file),
                "launch": launch,
                "spin": (flight.spin @ axes).tolist(),
                "bounces": flight.bounces,
                "rms": flight.rms,
                "positions": (flight.positions @ back).round(6).tolist(),
            }
        )
    warnings = (*notes, *fit.warnings)
    figures = ball_figures(fit.physics)
    lines = [f"{fit.summary()}."]
    lines += [f"  {n:15} {v:.4g}" for n, v in figures["parameters"].items() if v is not None]
    worst = max(fit.flights, key=lambda flight: flight.rms)
    lines += [f"The worst is '{worst.name}', at {worst.rms * 100:.1f} cm."] * (len(files) > 1)
    if arguments.output:
        write_ball(arguments.output, fit.physics)
        lines.append(f"Wrote {arguments.output}")
    figures |= {"rms": fit.rms, "warnings": list(warnings), "flights": flights}
    return Report(lines, figures, warnings)
