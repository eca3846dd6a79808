"""Tables that people type or save from a spreadsheet, and that are small enough to read whole."""

import csv
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from .marker_table import Row
from .reading import checked_file, open_text

_BLANK = ("", "nan", "na", "n/a", "none", "null")
_LARGEST = 1e9


def table_rows(path: Path, max_bytes: int) -> list[Row]:
    """Return the rows of a table with commas, semicolons or tabs. There is at least one."""
    with checked_file(path, max_bytes), open_text(path) as file:
        separator = max(",;\t", key=file.readline().count)
        file.seek(0)
        table = csv.reader(file, delimiter=separator, skipinitialspace=True)
        try:
            rows = [Row(table.line_num, [cell.strip() for cell in cells]) for cells in table]
        except csv.Error as error:
            raise FacewrightError(f"'{path.name}' is not a table ({error}).") from None
    if not (rows := [row for row in rows if any(row.cells)]):
        raise FacewrightError(f"'{path.name}' is empty. Export it again.")
    return rows


def numbers_in(path: Path, rows: Sequence[Row], columns: Sequence[int]) -> Floats:
    """Return these columns (N, K), with NaN for blanks."""

    def number(row: Row, column: int) -> float:
        if (cell := row.cell(column)).lower() in _BLANK:
            return math.nan
        try:
            if abs(value := float(cell.replace(",", "."))) < _LARGEST:
                return value
        except ValueError:
            pass
        raise FacewrightError(
            f"Line {row.line} of '{path.name}' has '{cell[:40]}' in place of a number. Correct it."
        )

    return np.array([[number(row, column) for column in columns] for row in rows])
