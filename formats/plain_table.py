"""The header of a plain table with `name_x`, `name_y` and `name_z` columns."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.errors import FacewrightError
from .marker_table import Layout, Row, meters_per
from .raw_take import METERS_PER_UNIT
from .spreadsheet_text import from_text

_MAX_TITLE_ROWS, _MAX_TITLE = 50, 300
_MANY_MARKERS = 3  # curves may have three axes for each eye
_BRACKETED = re.compile(r"(.*)[(\[]([^()\[\]]*)[)\]]")
_SUFFIXED = re.compile(r"(.*)[_ ](mm|cm|m|in|s|ms|sec|seconds)", re.IGNORECASE)
_COORDINATES = (
    re.compile(r"(?P<name>.+)[_ .:-](?P<axis>[xyzXYZ])"),
    re.compile(r"(?P<name>.*[a-z\d])(?P<axis>[XYZ])"),
    re.compile(r"(?P<axis>[xyzXYZ])(?:[_ .]|(?=\d))(?P<name>.+)"),
)
# Our own head motion, and the curves of bones, have such columns and are not markers.
_CHANNEL = re.compile(r"(^|[:.])(location|rotation\w*|scale)$", re.IGNORECASE)
_TIMES = ("time", "t", "seconds", "timestamp", "timestamps")
_FRAMES = ("frame", "frames", "frameno", "framenumber", "frameindex", "frameid", "fnum")
_SECONDS_PER_UNIT = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 0.001),
}


class _Title(NamedTuple):
    name: str
    axis: str  # empty if the column is not a coordinate
    unit: str

    @property
    def word(self) -> str:
        return "" if self.axis else re.sub(r"[\W_]", "", self.name.lower())


def _title(cell: str) -> _Title:
    cell, unit = " ".join(cell[:_MAX_TITLE].split()), ""
    if found := _BRACKETED.fullmatch(cell) or _SUFFIXED.fullmatch(cell):
        cell, unit = found[1].strip(), found[2].strip().lower()
    for pattern in _COORDINATES:
        if (found := pattern.fullmatch(cell)) and not _CHANNEL.search(found["name"]):
            return _Title(from_text(found["name"].strip()), found["axis"].lower(), unit)
    return _Title(cell, "", unit)


def _is_header(row: Row) -> bool:
    """Whether the row is mostly about markers: a table of curves can have an `eye_x` too."""
    if len(row.cells) < 3 or not re.search("[xX]", "".join(row.cells)):
        return False
    titles = [_title(cell) for cell in row.cells if cell]
    names = tuple({title.name for title in titles if title.axis})
    others = sum(
        not title.axis and title.word not in _TIMES + _FRAMES and not title.name.startswith(names)
        for title in titles
    )
    axes = [title.axis for title in titles if title.axis]
    return set(axes) == set("xyz") and len(axes) > others


def time_unit_of(cell: str) -> float | None:
    """Return the seconds per unit of a title such as `Time (s)` or `time_ms`, or else None."""
    title = _title(cell)
    return _SECONDS_PER_UNIT.get(title.unit) if title.word == "time" else None


def is_plain_table(head: list[Row]) -> bool:
    return any(map(_is_header, head[:_MAX_TITLE_ROWS]))


def names_many_markers(cells: list[str]) -> bool:
    """Whether a header is surely of markers, whatever else it has, such as a time column."""
    axes = [_title(cell).axis for cell in cells]
    return min(map(axes.count, "xyz")) >= _MANY_MARKERS and _is_header(Row(0, cells))


def plain_layout(path: Path, head: list[Row], separator: str) -> Layout:
    """Find the markers, and the frame and time columns if there are any, in any order."""
    source, header = path.name, next(filter(_is_header, head))
    titles, last_line = [_title(cell) for cell in header.cells], header.line
    for row in head[head.index(header) + 1 :][:1]:
        units = [row.cell(at).strip("()[]-").lower() for at in range(len(titles))]
        stated = [unit for unit, title in zip(units, titles, strict=True) if title.axis]
        if all(unit and unit in METERS_PER_UNIT for unit in stated):
            titles = [title._replace(unit=unit) for title, unit in zip(titles, units, strict=True)]
            last_line = row.line
    markers = _markers(source, titles)
    columns = [column for _, triple in markers for column in triple]
    units = [titles[column].unit for column in columns]
    if len(named := set(units) - {""}) == 1:
        units = [*named] * len(units)
    elif named and "" in units:
        raise FacewrightError(
            f"'{source}' mixes units, and its column '{header.cells[columns[units.index('')]]}' "
            "has none. Give every column its unit."
        )
    time_column = _column(source, header, titles, _TIMES)
    time_unit = "" if time_column is None else titles[time_column].unit
    if time_unit and time_unit not in _SECONDS_PER_UNIT:
        raise FacewrightError(f"'{source}' gives its times in '{time_unit}'. Use s or ms.")
    return Layout(
        separator,
        last_line,
        len(titles),
        [name for name, _ in markers],
        columns,
        np.array([meters_per(source, unit) for unit in units]) if named else None,
        frame_column=_column(source, header, titles, _FRAMES),
        time_column=time_column,
        seconds_per_unit=_SECONDS_PER_UNIT.get(time_unit),
        timecode_column=next((at for at, t in enumerate(titles) if t.word == "timecode"), None),
    )


def _column(source: str, header: Row, titles: list[_Title], words: tuple[str, ...]) -> int | None:
    for word in words:
        found = [column for column, title in enumerate(titles) if title.word == word]
        if len(found) > 1:
            raise FacewrightError(
                f"'{source}' has {len(found)} columns like '{header.cells[found[0]]}'. Keep one."
            )
        if found:
            return found[0]
    return None


def _markers(source: str, titles: list[_Title]) -> list[tuple[str, list[int]]]:
    """Return each marker's name and columns. Letter case counts only if it tells markers apart."""
    for key in (str, str.casefold):
        groups = defaultdict(list)
        for column, title in enumerate(titles):
            if title.axis:
                groups[key(title.name)].append(column)
        markers = [
            (titles[columns[0]].name, sorted(columns, key=lambda column: titles[column].axis))
            for columns in groups.values()
        ]
        axes = {name: [titles[column].axis for column in columns] for name, columns in markers}
        broken = [name for name, found in axes.items() if found != ["x", "y", "z"]]
        if not broken:
            return markers
    raise FacewrightError(
        f"'{source}' has the columns {', '.join(axes[broken[0]][:9])} for marker '{broken[0]}'. "
        "Give each marker one x, one y and one z."
    )
