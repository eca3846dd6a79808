"""Control curves as a table: `time,<control>,…`, one row per sample."""

import csv
from pathlib import Path

from ..core.rig.curves import ControlCurves
from ..core.spill import blocks_of
from .curve_table import BLOCK_CELLS, SEPARATORS, TIME, check_rising, read_table
from .number_table import format_rows
from .output import whole_text
from .spreadsheet_text import as_text

_TIME_DECIMALS, _VALUE_DECIMALS = 8, 6


def write_curves(path: Path | str, curves: ControlCurves) -> None:
    """Write the curves, with time in seconds from the first row."""
    times = (curves.times - curves.times[:1])[:, None]
    step = max(BLOCK_CELLS // (len(curves.names) + 1), 1)
    # Unquoted, a reader might trim these names, or split them at another separator.
    fragile = any(name != name.strip() or set(name) & set(SEPARATORS) for name in curves.names)
    with whole_text(path) as file:
        file.write(f"{TIME},")
        writer = csv.writer(
            file, lineterminator="\n", quoting=csv.QUOTE_ALL if fragile else csv.QUOTE_MINIMAL
        )
        writer.writerow(map(as_text, curves.names))
        for rows in blocks_of(curves.values, rows=step):
            columns = [(times[rows], _TIME_DECIMALS), (curves.values[rows], _VALUE_DECIMALS)]
            file.write(format_rows(columns, ","))


def read_curves(path: Path | str) -> ControlCurves:
    """Read curves as we write them, or as a spreadsheet saves them again."""
    table = read_table(path, TIME)
    check_rising(Path(path).name, table.times, table.line_numbers)
    return ControlCurves(table.names, table.times, table.values)
