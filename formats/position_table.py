"""Tables of `time, x, y, z`: a ball's flight, or a performer's position track."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.errors import FacewrightError
from ..core.motion.position_track import PositionTrack
from .marker_table import SEPARATORS, Layout, Row, head_of, read_body
from .number_table import format_rows
from .output import whole_file
from .raw_take import METERS_PER_UNIT
from .reading import checked_file

_MAX_BYTES = 200_000_000
_FARTHEST = 1e6  # single precision then keeps a sixteenth of a unit
_TIMES = ("time", "t", "timestamp", "timestamps", "times", "seconds", "sec", "secs")
_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_NOT_POSITIONS = {"v", "a", "vel", "velocity", "acc", "spin", "rot", "rotation", "w", "q"}


def position_tables(paths: Sequence[Path]) -> list[Path]:
    """Return the files, with each folder replaced by its .csv files in order of name."""
    files = []
    for path in paths:
        found = sorted(path.glob("[!.]*.[cC][sS][vV]")) if path.is_dir() else [path]
        if not found:
            raise FacewrightError(f"The folder '{path}' has no .csv files. Choose the tables.")
        files += found
    return files


def read_position_table(path: Path | str) -> PositionTrack:
    """Read the positions as written, with times in seconds. Without a z column, z is NaN."""
    with checked_file(path, _MAX_BYTES) as path:
        layout = _layout(path)
        body = read_body(path, layout)
    positions = body.positions[:, 0].astype(float)
    if layout.columns[1] == layout.columns[2]:
        positions[:, 2] = np.nan
    positions[np.isinf(positions)] = np.nan
    # Trackers write zeros for a lost sample, but a table may also be measured from its start.
    zero = (positions == 0).all(axis=1)
    positions[zero & ~np.logical_and.accumulate(zero)] = np.nan
    if (far := np.flatnonzero((np.abs(positions) > _FARTHEST).any(axis=1))).size:
        raise FacewrightError(
            f"Line {body.lines[far[0]]} of '{path.name}' is over {_FARTHEST:,.0f} from the origin. "
            "Leave a missing position empty, and measure from a point on the set."
        )
    timed = np.isfinite(body.times)
    if (blank := np.flatnonzero(~timed & np.isfinite(positions[:, 0]))).size or not timed.any():
        line = body.lines[blank[0] if blank.size else 0]
        raise FacewrightError(
            f"Line {line} of '{path.name}' has no time. Fill it in, or remove it."
        )
    times, steps = body.times[timed], np.diff(body.times[timed])
    if (back := np.flatnonzero(steps < 0)).size:
        raise FacewrightError(
            f"Line {body.lines[timed][back[0] + 1]} of '{path.name}' goes back in time. Sort the "
            "rows by time, and keep one flight or performer in each table."
        )
    unit = None if layout.meters_per_unit is None else float(layout.meters_per_unit)
    return PositionTrack(path.name, times * (layout.seconds_per_unit or 1), positions[timed], unit)


def write_position_table(path: Path | str, track: PositionTrack) -> None:
    """Write the track in its own unit, with empty cells where it is missing."""
    names = [name for name, meters in METERS_PER_UNIT.items() if name and meters == track.unit]
    header = ",".join(["time", *(f"{axis} ({names[0]})" if names else axis for axis in "xyz")])
    rows = format_rows([(track.times[:, None], 6), (track.positions, 6)], ",")
    with whole_file(path) as temporary:
        temporary.write_text(f"{header}\n{rows}", encoding="utf-8")


def _layout(path: Path) -> Layout:
    heads = {separator: head_of(path, separator) for separator in SEPARATORS}
    for separator, head in heads.items():
        for row, following in zip(head[:50], [*head[1:], Row(0, [])], strict=False):
            if layout := _titled(path.name, row, separator):
                return _with_units(layout, following)
    for separator in ";\t, ":  # decimal commas would pass for separators
        rows = [row for row in heads[separator] if not row.cells[0].startswith("#")]
        if rows and len(rows[0].cells) == 4 and all(map(_is_number, rows[0].cells)):
            return Layout(separator, rows[0].line - 1, 4, ["position"], [1, 2, 3], None, None, 0)
    raise FacewrightError(
        f"'{path.name}' is not a table of positions. Save it as UTF-8 text with the columns "
        "'time, x, y, z', and time in seconds rather than frames."
    )


def _titled(source: str, row: Row, separator: str) -> Layout | None:
    cells = row.cells[1:] if separator == " " and row.cells[0] == "#" else row.cells
    titles = [re.findall(r"[^\W_]+", re.sub(r"([a-z])([XYZ])", r"\1 \2", c).lower()) for c in cells]
    found = {
        name: [
            column
            for column, words in enumerate(titles)
            if len(words) < 5 and set(words) & set(aliases) and not set(words) & _NOT_POSITIONS
        ]
        for name, aliases in (("time", _TIMES), ("x", "x"), ("y", "y"), ("z", "z"))
    }
    firsts = [columns[0] for columns in found.values() if columns]
    if not (found["time"] and found["x"] and found["y"]) or len(set(firsts)) < len(firsts):
        return None
    if len(found["x"]) > 1:
        raise FacewrightError(
            f"'{source}' has several positions, such as '{cells[found['x'][0]]}' and "
            f"'{cells[found['x'][1]]}'. Keep the x, y and z of one."
        )
    time, *columns = firsts
    units = {METERS_PER_UNIT[w] for at in columns for w in titles[at][-1:] if w in METERS_PER_UNIT}
    if len(units) > 1:
        raise FacewrightError(f"'{source}' mixes units. Give x, y and z the same one.")
    return Layout(
        separator,
        row.line,
        len(cells),
        ["position"],
        [*columns, columns[-1]][:3],
        units.pop() if units else None,
        time_column=time,
        seconds_per_unit=_SECONDS.get(titles[time][-1], 1.0),
    )


def _with_units(layout: Layout, row: Row) -> Layout:
    """Take the units from the row below the titles, if that is what it holds."""
    time, x = (
        row.cell(at or 0).strip("()[]").lower() for at in (layout.time_column, layout.columns[0])
    )
    if time not in _SECONDS or not x or x not in METERS_PER_UNIT:
        return layout
    return replace(
        layout,
        last_header_line=row.line,
        meters_per_unit=METERS_PER_UNIT[x],
        seconds_per_unit=_SECONDS[time],
    )


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan", cell[:60].lower()))
