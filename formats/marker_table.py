"""The rows of a marker table. Each vendor's module says where its columns are; this reads them."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.errors import FacewrightError
from .raw_take import GAP_WORDS, METERS_PER_UNIT, block_frames
from .reading import MAX_FRAMES, MAX_SAMPLES, check_last_number, check_take_size, cut_off, open_text

SEPARATORS = ",;\t "  # the last stands for any run of spaces
_FILLER = SEPARATORS + '"\n'
_MAX_LINE = 1_000_000
_HEAD_ROWS, _HEAD_CHARACTERS = 500, 1_000_000
_QUOTED_LINES = 8
_OPEN_QUOTE = re.compile(r'(^|[,;\t])"[^"]*$')
_SECTION_TITLE = re.compile(r'[\s"]*[^\W\d][\w ]*[\s",;]*')


class Row(NamedTuple):
    """A line's number in the file, and its trimmed cells without the empty ones at its end."""

    line: int
    cells: list[str]

    @property
    def words(self) -> list[str]:
        return [cell.lower() for cell in self.cells]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Layout:
    """What a table's header says."""

    separator: str
    last_header_line: int
    width: int  # cells in a full row
    labels: Sequence[str]
    columns: Sequence[int]  # X, Y and Z of each marker in turn
    meters_per_unit: float | Floats | None  # for all columns or for each; None if not stated
    frame_column: int | None = None
    time_column: int | None = None
    seconds_per_unit: float | None = 1.0  # None if not stated
    rate: float | None = None
    promised_frames: int = 0
    time_zero: float | None = None  # in seconds since midnight
    has_sections: bool = False  # whether a title ends the rows
    timecode_column: int | None = None


class Body(NamedTuple):
    """The numbers as they are written, with NaN for blanks and for absent columns."""

    lines: Ints  # (N,)
    frames: Floats  # (N,)
    times: Floats  # (N,)
    positions: Floats  # (N, M, 3) float32


def lines_of(path: Path, after: int = 0) -> Iterator[tuple[int, str]]:
    """Yield each line past line `after`, with its number."""
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE), ""), 1):
            if len(line) == _MAX_LINE:
                raise FacewrightError(
                    f"'{path.name}' is not a marker table: line {number} is over {_MAX_LINE:,} "
                    "characters long."
                )
            if number > after:
                yield number, line


def head_of(path: Path, separator: str, after: int = 0) -> list[Row]:
    """Return the first rows that hold anything."""
    rows, characters = list[Row](), 0
    for number, line in _with_quoted_breaks(lines_of(path, after)):
        cells = [cell.strip() for cell in _cells(line, separator)]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(number, cells))
        characters += len(line)
        if len(rows) == _HEAD_ROWS or characters > _HEAD_CHARACTERS:
            break
    return rows


def _with_quoted_breaks(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Join the lines of a quoted name or note. A quote that is never closed is only text."""
    ahead: list[tuple[int, str]] = []
    while ahead := ahead + list(islice(lines, _QUOTED_LINES - len(ahead))):
        count = 1
        if _OPEN_QUOTE.search(ahead[0][1]) and ahead[0][1].count('"') % 2:
            closing = (at for at in range(1, len(ahead)) if ahead[at][1].count('"') % 2)
            count += next(closing, 0)
        yield ahead[count - 1][0], " ".join(line.rstrip("\n") for _, line in ahead[:count])
        del ahead[:count]


def number_in(cell: str) -> float:
    """Return a header's number, or zero if it is not one."""
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return 0.0
    return value if math.isfinite(value) else 0.0


def meters_per(source: str, unit: str) -> float:
    if unit.lower() not in METERS_PER_UNIT:
        raise FacewrightError(
            f"'{source}' gives its unit as '{unit[:40]}'. Change that to mm, cm, m or in."
        )
    return METERS_PER_UNIT[unit.lower()]


def time_of_day(text: str) -> float | None:
    """Return the seconds since midnight in `2023-06-02 01.09.45.344 PM` or `…, 13:09:45.344`."""
    clock = r"(?<![\d.:])([01]?\d|2[0-3])[.:]([0-5]\d)[.:]([0-5]\d(?:[.,]\d{1,9})?)(?!\d)"
    found = re.search(rf"\s{clock}\s*(?:([ap])\.?\s?m)?", text.lower())
    if found is None:
        return None
    hours = int(found[1]) % 12 + 12 * (found[4] == "p") if found[4] else int(found[1])
    return 3600 * hours + 60 * int(found[2]) + number_in(found[3])


def read_body(path: Path, layout: Layout) -> Body:
    """Read the rows. They are counted first, so that the take is allocated once, within limits."""
    source, markers = path.name, len(layout.labels)
    check_take_size(source, 0, markers)
    count = _count_rows(path, layout)
    body = Body(
        np.empty(count, int),
        np.full(count, np.nan),
        np.full(count, np.nan),
        np.empty((count, markers, 3), np.float32),
    )
    pairs = ((layout.frame_column, body.frames), (layout.time_column, body.times))
    clocks = {column: values for column, values in pairs if column is not None}
    parser = _Parser(source, layout, list(clocks))
    rows, step = _rows(path, layout), block_frames(layout.width // 3)
    for start in range(0, count, step):
        block, part = list(islice(rows, step)), slice(start, start + step)
        table = parser.parse(block)
        body.lines[part] = [number for number, _ in block]
        for index, values in enumerate(clocks.values()):
            values[part] = table[:, index]
        with np.errstate(over="ignore"):
            body.positions[part] = table[:, len(clocks) :].reshape(len(table), markers, 3)
    return body


def text_column(path: Path, layout: Layout, column: int) -> list[str]:
    """Return one cell of every row, as it is written."""
    rows = (Row(number, _cells(line, layout.separator)) for number, line in _rows(path, layout))
    return [row.cell(column).strip() for row in rows]


def _cells(line: str, separator: str) -> list[str]:
    line = line.rstrip("\n")
    if '"' not in line:
        return line.split() if separator == " " else line.split(separator)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]


def _rows(path: Path, layout: Layout) -> Iterator[tuple[int, str]]:
    untimed = layout.rate is None and layout.frame_column is None and layout.time_column is None
    started, empty_line = False, 0
    for number, line in lines_of(path, layout.last_header_line):
        if not line.lstrip(_FILLER):
            if started and untimed and line.count(layout.separator) >= layout.width - 1:
                empty_line = empty_line or number
            continue
        if layout.has_sections and _SECTION_TITLE.fullmatch(line[:200].rstrip(_FILLER)):
            return
        if empty_line:
            raise FacewrightError(
                f"Line {empty_line} of '{path.name}' has only empty cells, so it could be a "
                "spacer or a frame with no markers. Remove it, or add a frame or time column."
            )
        started = True
        yield number, line


def _count_rows(path: Path, layout: Layout) -> int:
    source, markers = path.name, len(layout.labels)
    limit = min(MAX_FRAMES, MAX_SAMPLES // markers)
    count, before, last = 0, "", ""
    for _, line in _rows(path, layout):
        count, before, last = count + 1, last, line
        if count > limit:
            raise FacewrightError(
                f"'{source}' is past the limit of {limit:,} frames of {markers:,} markers. "
                "Export it in parts."
            )
    if not count:
        raise FacewrightError(f"'{source}' has a header but no frames. Export it again.")
    full = min(len(_cells(before, layout.separator)), layout.width) if before else layout.width
    if not last.endswith("\n") and len(_cells(last, layout.separator)) < full:
        raise cut_off(source, f"it ends in the middle of row {count:,}")
    check_last_number(source, last, layout.separator)
    return count


class _Parser:
    """Turns lines into numbers, and holds the file to one decimal mark."""

    def __init__(self, source: str, layout: Layout, clock_columns: list[int]) -> None:
        self._source, self._layout = source, layout
        self._columns = [*clock_columns, *layout.columns]
        self._names = ["its frame or time"] * len(clock_columns)
        self._names += [f"marker '{label}'" for label in layout.labels for _ in "xyz"]
        self._pick = itemgetter(*self._columns)
        self._marks: dict[str, int] = {}  # the first line with each decimal mark

    def parse(self, rows: list[tuple[int, str]]) -> Floats:
        picked = [self._picked(number, line) for number, line in rows]
        texts = []
        for (number, _), cells in zip(rows, picked, strict=True):
            text = "\t".join([cell or "nan" for cell in cells] if "" in cells else cells)
            self._check_marks(number, text)
            texts.append(text.replace(",", "."))
        try:
            table = np.loadtxt(texts, delimiter="\t", comments=None, ndmin=2)
            if table.shape == (len(rows), len(self._columns)):
                return table
        except ValueError:
            pass
        return np.array(
            [self._cell_by_cell(row[0], cells) for row, cells in zip(rows, picked, strict=True)]
        )

    def _picked(self, number: int, line: str) -> Sequence[str]:
        layout = self._layout
        cells = _cells(line, layout.separator)
        if len(cells) != layout.width:
            while cells and not cells[-1].strip():
                cells.pop()
            # Exporters leave off the gaps at the end of a row, but only whole markers.
            trimmed = layout.separator != " " and len(cells) in layout.columns[::3]
            if len(cells) > layout.width or not (trimmed or len(cells) > max(self._columns)):
                commas = layout.separator == "," and len(cells) > layout.width
                raise FacewrightError(
                    f"Line {number} of '{self._source}' has {len(cells)} cells, but the header "
                    f"has {layout.width}. "
                    + ("With decimal commas, separate by semicolons." if commas else "Fix it.")
                )
            cells += [""] * (layout.width - len(cells))
        picked: Sequence[str] = self._pick(cells)
        return picked

    def _check_marks(self, number: int, text: str) -> None:
        for mark in ".,":
            if mark in text:
                self._marks.setdefault(mark, number)
        if len(self._marks) > 1:
            raise FacewrightError(
                f"'{self._source}' has numbers with a point (line {self._marks['.']}) and with a "
                f"comma (line {self._marks[',']}), so one of them may mark thousands. Save it "
                "with one decimal mark and no thousands separators."
            )

    def _cell_by_cell(self, number: int, cells: Sequence[str]) -> list[float]:
        values = []
        for name, cell in zip(self._names, cells, strict=True):
            try:
                values.append(float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")))
            except ValueError:
                if cell.strip().lower() not in GAP_WORDS:
                    raise FacewrightError(
                        f"Line {number} of '{self._source}' has '{cell.strip()[:40]}' for {name}. "
                        "Make it a plain number, or leave the cell empty for a gap."
                    ) from None
                values.append(math.nan)
        return values
