"""Tables with a column of times or timecodes and a column for each curve, however saved."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from .plain_table import time_unit_of
from .reading import MAX_FRAMES, MAX_SAMPLES, check_last_number, checked_file, cut_off, open_text
from .spreadsheet_text import from_text

TIME, TIMECODE = "time", "timecode"
SEPARATORS = ",;\t"
BLOCK_CELLS = 100_000
MAX_CURVES = 5_000
MAX_TITLE_ROWS = 50
MAX_LINE = 1_000_000  # characters
_LARGEST = 1e9
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
_CLOCK = re.compile(r"([\d/.-]+[ t])?\d+(:\d+)+([.,;]\d+)*( ?[ap]m)?")
# While it sees no face, Live Link Face writes a timecode and a count of zero.
_NO_FACE = re.compile(r'"?\d+:\d+:\d+[:;]\d+([.,]\d+)?"?[,;\t]0[,;\t]*\n')


class HeaderLine(NamedTuple):
    text: str
    number: int
    separator: str
    key: str  # `TIME` or `TIMECODE`


@dataclass(frozen=True, eq=False)
class CurveTable:
    names: tuple[str, ...]
    values: Floats  # (F, C)
    times: Floats  # (F,), zero in a table of timecodes
    timecodes: list[str]  # empty in a table of times
    line_numbers: list[int]
    notes: tuple[str, ...]  # the names of columns of text, which are left out


@dataclass(frozen=True)
class _Header:
    cells: list[str]
    separator: str
    time_column: int
    last_line: int
    text_columns: tuple[int, ...]


def find_header(file: TextIO, keys: tuple[str, ...]) -> HeaderLine | None:
    """Read up to the first row in which one of the keys names a column among others."""
    for number in range(1, MAX_TITLE_ROWS + 1):
        line = file.readline(MAX_LINE)
        for separator in SEPARATORS:
            words = header_words([cell.strip(' "\n') for cell in line.split(separator)])
            for key in keys:
                if key in words and len(words) > 1 and not _is_title(words):
                    return HeaderLine(line, number, separator, key)
    return None


def header_words(cells: list[str]) -> list[str]:
    """Return the cells in lower case. If none is `time`, one such as `Time (s)` counts as it."""
    words = [cell.strip().lower() for cell in cells]
    if TIME not in words and TIMECODE not in words:
        timed = (
            at for at, word in enumerate(words) if word.startswith(TIME) and time_unit_of(word)
        )
        if (column := next(timed, None)) is not None:
            words[column] = TIME
    return words


def _is_title(words: list[str]) -> bool:
    """A row such as `Time,14:05` above the table says when it was recorded."""
    return any(
        key in (TIME, TIMECODE) and _CLOCK.fullmatch(value) for key, value in pairwise(words)
    )


def read_table(
    path: Path | str, key: str, may_be_notes: Callable[[str], bool] = lambda _: False
) -> CurveTable:
    """Read the table whose header has a column named `key`.

    A column that `may_be_notes`, going by its name, is left out if it starts with no number.
    """
    with checked_file(path) as path, open_text(path) as file:
        source = path.name
        if not (start := find_header(file, (key,))):
            raise FacewrightError(
                f"'{source}' is not a table of curves: it has no header like '{key},jawOpen,…'. "
                "Add one, and save it as UTF-8 CSV."
            )
        header = _parse_header(file, source, start)
        width, blocks, line_numbers, timecodes = (
            len(header.cells),
            list[Floats](),
            list[int](),
            list[str](),
        )
        check_curves_size(source, 0, width - 1)
        rows = (
            (number, line)
            for number, line in enumerate(file, header.last_line + 1)
            if line.strip(f' \n"{SEPARATORS}') and not (width > 2 and _NO_FACE.fullmatch(line))
        )
        while block := list(islice(rows, max(BLOCK_CELLS // width, 1))):
            if not blocks:
                header = _with_notes(header, block[0][1], may_be_notes)
            line_numbers += [number for number, _ in block]
            check_curves_size(source, len(line_numbers), width - 1)
            blocks.append(_parse(source, header, block))
            check_last_number(source, block[-1][1], header.separator)
            if key == TIMECODE:
                timecodes += [_time_cell(header, line) for _, line in block]
    if not blocks:
        raise FacewrightError(f"'{source}' has a header but no rows. Export it again.")
    table, column = np.concatenate(blocks), header.time_column
    kept = [index for index in range(width) if index not in (column, *header.text_columns)]
    names, values = tuple(header.cells[index] for index in kept), table[:, kept]
    notes = tuple(header.cells[index] for index in header.text_columns if index != column)
    times = table[:, column] * (time_unit_of(header.cells[column]) or 1.0)
    return CurveTable(names, values, times, timecodes, line_numbers, notes)


def check_curves_size(source: str, rows: int, curves: int) -> None:
    """Refuse curves that are past the limits."""
    if curves > MAX_CURVES:
        raise FacewrightError(
            f"'{source}' has {curves:,} curves, past the limit of {MAX_CURVES:,}. "
            "Export only the face's."
        )
    if rows > MAX_FRAMES or rows * curves > MAX_SAMPLES:
        raise FacewrightError(
            f"'{source}' is past the limit of {MAX_FRAMES:,} rows or {MAX_SAMPLES:,} "
            "values. Split it into parts."
        )


def check_rising(source: str, times: Floats, line_numbers: list[int]) -> None:
    """Refuse rows that are out of order."""
    if (backward := np.flatnonzero(np.diff(times) <= 0)).size:
        row = backward[0] + 1
        raise FacewrightError(
            f"Line {line_numbers[row]} of '{source}' has the time {times[row]:g} after "
            f"{times[row - 1]:g}. Sort the rows by time and remove repeated ones."
        )


def _with_notes(header: _Header, line: str, may_be_notes: Callable[[str], bool]) -> _Header:
    try:
        cells = next(csv.reader([line], delimiter=header.separator))
    except csv.Error:
        return header  # reading the row will say what is wrong
    notes = (
        column
        for column, (name, cell) in enumerate(zip(header.cells, cells, strict=False))
        if not _NUMBER.fullmatch(cell.strip()) and may_be_notes(name)
    )
    return replace(header, text_columns=tuple({*header.text_columns, *notes}))


def _time_cell(header: _Header, line: str) -> str:
    if '"' in line:
        return next(csv.reader([line], delimiter=header.separator))[header.time_column]
    return line.split(header.separator, header.time_column + 1)[header.time_column]


def _parse_header(file: TextIO, source: str, start: HeaderLine) -> _Header:
    line, number, separator, key = start
    reader = csv.reader(chain([line], file), delimiter=separator, skipinitialspace=True)
    try:
        cells = next(reader)
    except csv.Error as error:
        raise FacewrightError(f"The header of '{source}' cannot be read: {error}.") from None
    cells = [from_text(cell if '"' in line else cell.strip()) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    words = header_words(cells)
    if key not in words or len(cells) < 2:
        raise FacewrightError(f"The header of '{source}' has a stray quotation mark. Remove it.")
    if "" in cells:
        raise FacewrightError(
            f"Column {cells.index('') + 1} of '{source}' has no name. Name it or remove it."
        )
    time_column = words.index(key)
    name, copies = Counter(cells[:time_column] + cells[time_column + 1 :]).most_common(1)[0]
    if copies > 1:
        raise FacewrightError(f"'{source}' has {copies} columns named '{name}'. Keep only one.")
    return _Header(
        cells,
        separator,
        time_column,
        number + reader.line_num - 1,
        (time_column,) if key == TIMECODE else (),
    )


def _parse(source: str, header: _Header, rows: list[tuple[int, str]]) -> Floats:
    lines = [line if header.separator == "," else line.replace(",", ".") for _, line in rows]
    try:
        skipped: Any = dict.fromkeys(header.text_columns, lambda _: 0.0) or None
        table = np.loadtxt(
            lines, delimiter=header.separator, comments=None, converters=skipped, ndmin=2
        )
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
        raise cut_off(source, f"it ends in the middle of line {number}")
    if len(cells) < width or "".join(cells[width:]).strip():
        raise FacewrightError(
            f"Line {number} of '{source}' has {len(cells)} cells, but the header has {width}. "
            "Fix or remove that line."
        )
    values = []
    for column, (name, cell) in enumerate(zip(header.cells, cells, strict=False)):
        try:
            value = 0.0 if column in header.text_columns else float(cell.replace(",", "."))
        except ValueError:
            value = math.nan
        if not abs(value) <= _LARGEST:
            found = f"'{cell.strip()[:40]}'" if cell.strip() else "nothing"
            raise FacewrightError(
                f"Line {number} of '{source}' has {found} under '{name}'. Put a plain number there."
            )
        values.append(value)
    return values
