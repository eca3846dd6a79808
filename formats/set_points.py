"""Known points on the set, with their pixels in each witness camera, as a table."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from .output import whole_text
from .small_table import numbers_in, table_rows
from .spreadsheet_text import as_text, from_text

_MAX_BYTES = 2_000_000
_PIXEL_TITLE = re.compile(r"(.*\S)[_ .]([xyuv])", re.IGNORECASE)


class SetPoints(NamedTuple):
    names: tuple[str, ...]
    positions: Floats  # (N, 3) meters
    pixels: dict[str, Floats]  # (N, 2) for each camera's name; NaN where it was not clicked


def read_set_points(path: Path | str) -> SetPoints:
    """Read `point,x,y,z,<camera>_x,<camera>_y,…`. The names and the pixels are optional."""
    path = Path(path)
    header, *rows = table_rows(path, _MAX_BYTES)
    titles = [from_text(cell) for cell in header.cells]
    words = [title.lower() for title in titles]
    if not rows or not {"x", "y", "z"} <= set(words):
        raise FacewrightError(
            f"'{path.name}' is not a table of points. Its first row must be like "
            "point,x,y,z,left_x,left_y,right_x,right_y, with a row for each point below."
        )
    positions = numbers_in(path, rows, [words.index(axis) for axis in "xyz"])
    if len(blank := np.flatnonzero(np.isnan(positions).any(axis=1))):
        raise FacewrightError(f"Line {rows[blank[0]].line} of '{path.name}' needs its x, y and z.")
    columns: dict[str, dict[int, int]] = {}
    for column, title in enumerate(titles):
        if found := _PIXEL_TITLE.fullmatch(title):
            columns.setdefault(found[1], {})[int(found[2] in "yYvV")] = column
    if lone := [camera for camera, axes in columns.items() if len(axes) < 2]:
        raise FacewrightError(f"'{path.name}' needs both {lone[0]}_x and {lone[0]}_y. Add one.")
    named = next((words.index(word) for word in ("point", "name") if word in words), None)
    names = [from_text(row.cell(named)) if named is not None else "" for row in rows]
    return SetPoints(
        tuple(name or f"point {number}" for number, name in enumerate(names, 1)),
        positions,
        {camera: numbers_in(path, rows, [axes[0], axes[1]]) for camera, axes in columns.items()},
    )


def write_set_points(path: Path | str, points: SetPoints) -> None:
    titles = [as_text(f"{camera}_{axis}") for camera in points.pixels for axis in "xy"]
    values = np.hstack([points.positions, *points.pixels.values()])
    cells = np.where(np.isnan(values), "", np.char.mod("%.7g", values)).tolist()
    with whole_text(path) as file:
        table = csv.writer(file)
        table.writerow(["point", "x", "y", "z", *titles])
        table.writerows(
            [as_text(name), *row] for name, row in zip(points.names, cells, strict=True)
        )
