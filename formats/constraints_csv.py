"""A table of 2D constraints for markerless tracking, with a row for each."""

import csv
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.vision.depth.constraints import Constraint
from .reading import checked_file, open_text

_MAX_BYTES = 20_000_000


def read_constraints(path: Path | str) -> list[Constraint]:
    """The columns may come in any order, and among others."""
    constraints = []
    with checked_file(path, _MAX_BYTES) as path, open_text(path) as file:
        rows = csv.reader(file, skipinitialspace=True)
        try:
            header = [name.strip().lower() for name in next(rows, [])]
            columns = [header.index(name) for name in Constraint._fields]
            for row in filter(any, rows):
                frame, marker, camera, x, y = (row[column] for column in columns)
                constraints.append(Constraint(int(frame), marker, camera, float(x), float(y)))
        except (ValueError, IndexError, csv.Error):
            raise FacewrightError(
                f"Line {max(rows.line_num, 1)} of '{path.name}' cannot be read. Give the header "
                f"'{','.join(Constraint._fields)}' and rows such as '120,Skin042,left,211.5,340'."
            ) from None
    return constraints
