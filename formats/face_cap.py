"""Face Cap's text export: a `bs` line of names, then a `k` line for each sample."""

import csv
import re
from array import array
from collections import Counter
from pathlib import Path

import numpy as np

from ..core.errors import FacewrightError
from ..core.rig.capture import Capture
from ..core.rig.curves import ControlCurves
from .curve_table import check_curves_size, check_rising
from .reading import check_last_number, checked_file, open_text
from .spreadsheet_text import from_text

LINE = re.compile(r'\s*"?(bs|k)"? *([,;\t])', re.IGNORECASE)
# Milliseconds, the head's position, its degrees about X, Y and Z, and each eye's about X and Y.
_LEADING = 11


def read_face_cap(path: Path | str) -> Capture:
    """Read the weights and the head's and eyes' angles. The head's position is left out."""
    names: list[str] = []
    numbers, line_numbers = array("d"), list[int]()
    with checked_file(path) as path, open_text(path) as file:
        source = path.name
        for number, line in enumerate(file, 1):
            if not (start := LINE.match(line)):
                continue
            where = f"Line {number} of '{source}'"
            cells = _cells(where, line, start[2])
            if start[1].lower() == "k":
                numbers.extend(_sample(where, cells, len(names)))
                check_last_number(source, line, start[2])
                line_numbers.append(number)
            elif names:
                raise FacewrightError(f"{where} starts a second take. Split the file there.")
            else:
                names = [from_text(cell) for cell in cells]
            check_curves_size(source, len(line_numbers), len(names))
    if not line_numbers:
        raise FacewrightError(
            f"'{source}' has no samples (lines that start 'k,'). Export it again."
        )
    name, copies = Counter(names).most_common(1)[0]
    if copies > 1:
        raise FacewrightError(f"'{source}' has {copies} shapes named '{name}'. Keep only one.")
    table = np.array(numbers).reshape(len(line_numbers), -1)
    check_rising(source, table[:, 0], line_numbers)
    head = np.radians(table[:, [5, 4, 6]])
    eyes = np.radians(table[:, [8, 7, 10, 9]]).reshape(-1, 2, 2)
    curves = ControlCurves(tuple(names), (table[:, 0] - table[0, 0]) / 1000, table[:, _LEADING:])
    return Capture(curves, head if head.any() else None, eyes if eyes.any() else None, source)


def _cells(where: str, line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line.strip()], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise FacewrightError(f"{where} cannot be read: {error}.") from None
    while not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells[1:]]


def _sample(where: str, cells: list[str], shapes: int) -> list[float]:
    if not shapes:
        raise FacewrightError(f"{where} comes before the 'bs' line of names. Export it again.")
    if len(cells) != _LEADING + shapes:
        raise FacewrightError(
            f"{where} has {len(cells)} numbers, but {shapes} shapes need {_LEADING + shapes}. "
            "It may be cut off or have decimal commas: fix or remove that line."
        )
    try:
        values = [float(cell.replace(",", ".")) for cell in cells]
        if all(abs(value) <= 1e13 for value in values):
            return values
    except ValueError:
        pass
    raise FacewrightError(
        f"{where} has a cell that is not a plain number. Fix or remove that line."
    )
