"""Control curves as a table: `time,<control>,…`, one row per sample."""

import csv
import math
from collections import Counter
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.rig.curves import ControlCurves
from .number_table import format_rows
from .output import whole_file
from .reading import MAX_FRAMES, MAX_SAMPLES, checked_file, open_text
from .spreadsheet_text import as_text, from_text

_TIME = "time"
_SEPARATORS = ",;\t"
_MAX_TITLE_ROWS = 50
_BLOCK_CELLS = 100_000
_LARGEST = 1e9
_TIME_DECIMALS, _VALUE_DECIMALS = 8, 6


@dataclass(frozen=True)
class _Header:
    cells: list[str]
    separator: str
    time_column: int
    last_line: int


def write_curves(path: Path | str, curves: ControlCurves) -> None:
    """Write the curves, with time in seconds from the first row."""
    times = (curves.times - curves.times[:1])[:, None]
    step = max(_BLOCK_CELLS // (len(curves.names) + 1), 1)
    # Unquoted, a reader might trim these names, or split them at another separator.
    fragile = any(name != name.strip() or set(name) & set(_SEPARATORS) for name in curves.names)
    with (
        whole_file(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        file.write(f"{_TIME},")
        writer = csv.writer(
            file, lineterminator="\n", quoting=csv.QUOTE_ALL if fragile else csv.QUOTE_MINIMAL
        )
        writer.writerow(map(as_text, curves.names))
        for start in range(0, len(times), step):
            rows = slice(start, start + step)
            columns = [(times[rows], _TIME_DECIMALS), (curves.values[rows], _VALUE_DECIMALS)]
            file.write(format_rows(columns, ","))


def read_curves(path: Path | str) -> ControlCurves:
    """Read curves as we write them, or as a spreadsheet saves them again."""
    with checked_file(path) as path, open_text(path) as file:
        source = path.name
        header = _read_header(file, source)
        rows = (
            (number, line)
            for number, line in enumerate(file, header.last_line + 1)
            if line.strip(f' \n"{_SEPARATORS}')
        )
        width, blocks, line_numbers = len(header.cells), [], list[int]()
        while block := list(islice(rows, max(_BLOCK_CELLS // width, 1))):
            line_numbers += [number for number, _ in block]
            if len(line_numbers) > MAX_FRAMES or len(line_numbers) * (width - 1) > MAX_SAMPLES:
                raise FacewrightError(
                    f"'{source}' is past the limit of {MAX_FRAMES:,} rows or {MAX_SAMPLES:,} "
                    "values. Split it into parts."
                )
            blocks.append(_parse(source, header, block))
    if not blocks:
        raise FacewrightError(f"'{source}' has a header but no rows. Export it again.")
    table = np.concatenate(blocks)
    times = table[:, header.time_column].copy()
    if (backward := np.flatnonzero(np.diff(times) <= 0)).size:
        row = backward[0] + 1
        raise FacewrightError(
            f"Line {line_numbers[row]} of '{source}' has the time {times[row]:g} after "
            f"{times[row - 1]:g}. Sort the rows by time and remove repeated ones."
        )
    names = tuple(name for column, name in enumerate(header.cells) if column != header.time_column)
    return ControlCurves(names, times, np.delete(table, header.time_column, axis=1))


def _read_header(file: TextIO, source: str) -> _Header:
    for number, line in enumerate(islice(file, _MAX_TITLE_ROWS), 1):
        for separator in _SEPARATORS:
            words = [cell.strip(' "\n').lower() for cell in line.split(separator)]
            if _TIME in words and len(words) > 1:
                return _parse_header(file, source, line, number, separator)
    raise FacewrightError(
        f"'{source}' is not a table of curves: it has no header like 'time,jawOpen,…'. "
        "Add one, and save it as UTF-8 CSV."
    )


def _parse_header(file: TextIO, source: str, line: str, number: int, separator: str) -> _Header:
    reader = csv.reader(chain([line], file), delimiter=separator, skipinitialspace=True)
    try:
        cells = next(reader)
    except csv.Error as error:
        raise FacewrightError(f"The header of '{source}' cannot be read: {error}.") from None
    cells = [from_text(cell if '"' in line else cell.strip()) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    words = [cell.strip().lower() for cell in cells]
    if _TIME not in words or len(cells) < 2:
        raise FacewrightError(f"The header of '{source}' has a stray quotation mark. Remove it.")
    if "" in cells:
        raise FacewrightError(
            f"Column {cells.index('') + 1} of '{source}' has no name. Name it or remove it."
        )
    time_column = words.index(_TIME)
    name, copies = Counter(cells[:time_column] + cells[time_column + 1 :]).most_common(1)[0]
    if copies > 1:
        raise FacewrightError(f"'{source}' has {copies} columns named '{name}'. Keep only one.")
    return _Header(cells, separator, time_column, number + reader.line_num - 1)


def _parse(source: str, header: _Header, rows: list[tuple[int, str]]) -> Floats:
    lines = [line if header.separator == "," else line.replace(",", ".") for _, line in rows]
    try:
        table = np.loadtxt(lines, delimiter=header.separator, comments=None, ndmin=2)
        if table.shape[1] == len(header.cells) and (np.abs(table) <= _LARGEST).all():
            return table
    except ValueError:
        pass
    return np.array([_parse_row(source, header, number, line) for number, line in rows])


def _parse_row(source: str, header: _Header, number: int, line: str) -> list[float]:
    """Read one row cell by cell: the slow way, which copes with more and names what is wrong."""
    width = len(header.cells)
    try:
        cells = next(csv.reader([line.rstrip("\n")], delimiter=header.separator))
    except csv.Error as error:
        raise FacewrightError(f"Line {number} of '{source}' cannot be read: {error}.") from None
    if not line.endswith("\n") and not "".join(cells[width - 1 :]):
        raise FacewrightError(
            f"'{source}' is cut off: it ends in the middle of line {number}. "
            "Copy or export it again."
        )
    if len(cells) < width or "".join(cells[width:]).strip():
        raise FacewrightError(
            f"Line {number} of '{source}' has {len(cells)} cells, but the header has {width}. "
            "Fix or remove that line."
        )
    values = []
    for name, cell in zip(header.cells, cells, strict=False):
        try:
            value = float(cell.replace(",", "."))
        except ValueError:
            value = math.nan
        if not abs(value) <= _LARGEST:
            found = f"'{cell.strip()[:40]}'" if cell.strip() else "nothing"
            raise FacewrightError(
                f"Line {number} of '{source}' has {found} under '{name}'. Put a plain number there."
            )
        values.append(value)
    return values
