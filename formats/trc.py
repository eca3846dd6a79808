"""TRC marker tables, as written by Motion Analysis, MotionBuilder, OpenSim and spreadsheets."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from .marker_table import lines_of, number_in
from .number_table import format_rows
from .output import whole_text
from .raw_take import (
    GAP_WORDS,
    METERS_PER_UNIT,
    MILLIMETER,
    TakeHeader,
    block_frames,
    finish_take,
    is_rate,
    with_dropped_frames,
)
from .reading import MAX_FRAMES, check_take_size, checked_file, cut_off
from .spreadsheet_text import as_text, from_text

_LEADING = 2  # the Frame# and Time columns
_MAX_HEADER_ROWS = 50
_TAIL_BYTES = 65_536
_STARTS_WITH_NUMBER = re.compile(r'[\s"]*[-+]?\d')
_AXIS_LABELS = re.compile(r'[\s"]*X', re.IGNORECASE)

Row = tuple[int, str]  # a line's number in the file, and its text


@dataclass(frozen=True)
class _Header:
    fields: dict[str, str]  # by lowercase name
    labels: list[str]
    last_line: int

    def number(self, name: str) -> float:
        """Return a field's value, or zero if it is absent or not a number."""
        return number_in(self.fields.get(name, ""))


def read_trc(path: Path | str, subject: str | None = None) -> MarkerTake:
    """Read a TRC file. The rows decide its size, since the header's counts can be wrong."""
    with checked_file(path) as path:
        source = path.name
        header = _read_header(path)
        unit = header.fields.get("units", "")
        if unit.lower() not in METERS_PER_UNIT:
            raise FacewrightError(
                f"'{source}' gives its Units as '{unit}'. Change that to mm, cm, m or in."
            )
        frames, labels = _measure(path, header)
        positions = np.empty((frames, len(labels), 3), np.float32)
        clock = np.empty((frames, _LEADING))
        rows, step = _rows(path, header.last_line), block_frames(len(labels))
        for start in range(0, frames, step):
            table = _parse(source, list(islice(rows, step)), labels)
            clock[start : start + step] = table[:, :_LEADING]
            with np.errstate(over="ignore"):
                positions[start : start + step] = table[:, _LEADING:].reshape(len(table), -1, 3)
    rate = _rate(source, header, clock[:, 1])
    positions = _with_dropped_frames(source, positions, clock, rate)
    return finish_take(
        source, labels, positions, METERS_PER_UNIT[unit.lower()], rate, subject=subject
    )


def read_trc_header(path: Path) -> TakeHeader:
    """Read the labels. The rows are counted only if the last one suggests a cut."""
    with checked_file(path), path.open("rb") as file:
        header = _read_header(path)
        file.seek(max(file.seek(0, 2) - _TAIL_BYTES, 0))
        tail = file.read()
        last_number = tail.rstrip().rpartition(b"\n")[2].split()[:1]
        if tail.endswith(b"\n") and last_number == [b"%d" % header.number("numframes")]:
            counted = len(header.labels) >= header.number("nummarkers")
            return TakeHeader(header.labels if counted else [], None)
        return TakeHeader(_measure(path, header)[1], None)


def _rows(path: Path, after: int = 0) -> Iterator[Row]:
    return (row for row in lines_of(path, after) if row[1].lstrip(' \t\n"'))


def _cells(line: str) -> list[str]:
    if "\t" not in line.strip():
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
    try:
        return [cell.strip() for cell in next(csv.reader([line.strip()], delimiter="\t"))]
    except csv.Error:
        return []


def _read_header(path: Path) -> _Header:
    rows = list(islice(_rows(path), _MAX_HEADER_ROWS))
    fields: dict[str, str] = {}
    for index, (number, line) in enumerate(rows):
        words = line.lower().replace('"', "").split()
        following = rows[index + 1 : index + 2]
        if "datarate" in words and following:
            fields = dict(zip(words, _cells(following[0][1]), strict=False))
        elif fields and words and words[0].startswith("frame"):
            if following and _AXIS_LABELS.match(following[0][1]):
                number = following[0][0]
            return _Header(fields, _labels(line), number)
    if rows and len(rows) <= 5 and "pathfiletype".startswith(rows[0][1].lower()[:12]):
        raise cut_off(path.name, "it ends inside its header")
    raise FacewrightError(
        f"'{path.name}' is not a TRC file: it lacks the DataRate and Frame# header rows. "
        "Export it as TRC, or save it as tab-separated UTF-8 text."
    )


def _labels(line: str) -> list[str]:
    cells = [from_text(cell) for cell in _cells(re.sub(r"(?i)frame #", "Frame#", line, count=1))]
    cells = cells[_LEADING:]
    if any(cells[1::3]) or any(cells[2::3]):
        return [cell for cell in cells if cell]
    return cells[::3]


def _cell_count(line: str) -> int:
    return line.count("\t") + 1 if "\t" in line else len(line.split())


def _is_partial(last: str, before: str, width: int) -> bool:
    """Whether the last row stops inside a marker, or sooner than the row before it."""
    filled = _cell_count(last.rstrip())
    inside_marker = filled < width and (filled - _LEADING) % 3 != 0
    return inside_marker or _cell_count(last) < min(_cell_count(before), width)


def _measure(path: Path, header: _Header) -> tuple[int, list[str]]:
    """Count the frames and markers, so that the take is allocated once and within the limits."""
    source, labels = path.name, header.labels
    check_take_size(source, 0, len(labels))
    declared = int(header.number("nummarkers"))
    # Columns past the named ones hold stray unlabeled points, unless the header counts them.
    count_columns = not labels or declared > len(labels)
    frames, widest, before, last = 0, 0, "", ""
    for _, line in _rows(path, header.last_line):
        frames, before, last = frames + 1, last, line
        if count_columns:
            widest = max(widest, (_cell_count(line.rstrip()) - _LEADING) // 3)
        if frames > MAX_FRAMES:
            raise FacewrightError(
                f"'{source}' is past the limit of {MAX_FRAMES:,} frames. Export it in parts."
            )
    markers = max(len(labels), min(widest, declared) if labels else widest)
    promised, ended = int(header.number("numframes")), last.endswith("\n")
    if promised > frames + ended:  # some exporters count one too many
        raise cut_off(
            source,
            f"its header promises {promised:,} frames, but it holds {frames:,}",
            ", or correct NumFrames if you removed rows" if ended else "",
        )
    if not ended and _is_partial(last, before, _LEADING + 3 * markers):
        raise cut_off(source, f"it ends in the middle of row {frames:,}")
    if not frames or not markers:
        raise FacewrightError(
            f"'{source}' has no {'markers' if frames else 'frames'}. "
            "Export it again with the marker trajectories."
        )
    check_take_size(source, frames, markers)
    return frames, labels + [""] * (markers - len(labels))


def _parse(source: str, rows: list[Row], labels: list[str]) -> Floats:
    """Return the rows as a table (N, 2 + 3 M), with NaN for blank cells."""
    width = _LEADING + 3 * len(labels)
    try:
        if "\t" in rows[0][1]:
            lines = [_without_blanks(line, width) for _, line in rows]
            return np.loadtxt(lines, delimiter="\t", usecols=range(width), comments=None, ndmin=2)
        table = np.loadtxt([line.replace(",", ".") for _, line in rows], comments=None, ndmin=2)
        if table.shape == (len(rows), width):
            return table
    except ValueError:
        pass
    return np.array([_parse_row(source, row, labels) for row in rows])


def _without_blanks(line: str, width: int) -> str:
    line = line.rstrip().replace(",", ".")
    if "\t\t" in line:
        line = line.replace("\t\t", "\tnan\t").replace("\t\t", "\tnan\t")
    return line + "\tnan" * (width - 1 - line.count("\t"))


def _parse_row(source: str, row: Row, labels: list[str]) -> list[float]:
    """Read one row cell by cell: the slow way, which copes with more and names what is wrong."""
    (number, line), width = row, _LEADING + 3 * len(labels)
    line = line.replace('"', "").rstrip("\n")
    cells = line.split()
    if len(cells) != width and "\t" in line:
        cells = line.split("\t")
    elif _LEADING < len(cells) < width:
        cells = line.split(" ")  # gaps survive only if each tab became one space
        if len(cells) not in (width, width + 1):
            raise FacewrightError(
                f"Line {number} of '{source}' has {len(line.split())} of {width} values and no "
                "tabs to show which are missing. Export it again with tabs."
            )
    if not _STARTS_WITH_NUMBER.match(cells[0] if cells else ""):
        raise FacewrightError(
            f"Line {number} of '{source}' does not start with a frame number. Remove or fix it."
        )
    values = [math.nan] * width
    for column, cell in enumerate(cells[:width]):
        try:
            values[column] = float(cell.replace(",", "."))
        except ValueError:
            if cell.strip().lower() not in GAP_WORDS:
                marker = (column - _LEADING) // 3
                where = f"marker '{labels[marker] or marker + 1}'" if marker >= 0 else "its time"
                raise FacewrightError(
                    f"Line {number} of '{source}' has '{cell.strip()[:40]}' for {where}. "
                    "Make it a plain number, or leave the cell empty for a gap."
                ) from None
    return values


def _rate(source: str, header: _Header, times: Floats) -> float:
    if is_rate(rate := header.number("datarate")):
        return rate
    span = float(times[-1]) - float(times[0])
    if span > 0 and is_rate(rate := (len(times) - 1) / span):
        return rate
    raise FacewrightError(f"'{source}' has no frame rate. Put it under DataRate in the header.")


def _with_dropped_frames(source: str, positions: Floats, clock: Floats, rate: float) -> Floats:
    """Put missing frames where Frame# and Time both skip, so that later ones keep their time."""
    with np.errstate(all="ignore"):
        numbers, times = (clock - clock[0]).T
        steps = np.diff(numbers)
        agreed = (np.abs(times * rate - numbers) < 0.5 + 1e-3 * numbers).all()
        if not (agreed and (steps >= 1).all() and (steps >= 2).any()):
            return positions
    return with_dropped_frames(source, positions, numbers)


def write_trc(path: Path | str, take: MarkerTake) -> None:
    """Write the take in millimeters, with empty cells for gaps."""
    path, frames, markers = Path(path), take.frame_count, len(take.names)
    rate = f"{take.rate:.10g}"
    keys = "DataRate CameraRate NumFrames NumMarkers Units"
    header: list[Iterable[object]] = [
        ["PathFileType", 4, "(X/Y/Z)", _cell(path.name)],
        f"{keys} OrigDataRate OrigDataStartFrame OrigNumFrames".split(),
        [rate, rate, frames, markers, "mm", rate, 1, frames],
        ["Frame#", "Time", *(cell for name in take.names for cell in (_cell(name), "", ""))],
        ["", "", *(f"{axis}{marker + 1}" for marker in range(markers) for axis in "XYZ")],
        [],
    ]
    step = block_frames(markers)
    with whole_text(path) as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(header)
        for start in range(0, frames, step):
            block = take.positions[start : start + step].reshape(-1, 3 * markers)
            index = np.arange(start, start + len(block), dtype=float)[:, None]
            columns = [
                (index + 1, 0),
                (index / take.rate, 6),
                (block.astype(float) / MILLIMETER, 4),
            ]
            file.write(format_rows(columns, "\t"))


def _cell(name: str) -> str:
    """Return the name as one line that no reader will split and no spreadsheet will run."""
    return as_text(re.sub(r"[\x00-\x1f\x85\u2028\u2029]", " ", name).strip())
