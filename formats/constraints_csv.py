"""A table of 2D constraints for markerless tracking, with a row for each."""

from pathlib import Path

from ..core.errors import FacewrightError
from ..core.vision.depth.constraints import Constraint
from .small_table import table_rows

_MAX_BYTES = 20_000_000


def read_constraints(path: Path | str) -> list[Constraint]:
    """The columns may come in any order, and among others."""
    path, constraints = Path(path), []
    header, *rows = table_rows(path, _MAX_BYTES)
    row = header
    try:
        columns = [header.words.index(name) for name in Constraint._fields]
        for row in rows:
            frame, marker, camera, *pixel = (row.cells[column] for column in columns)
            x, y = (float(each.replace(",", ".")) for each in pixel)
            constraints.append(Constraint(int(frame), marker, camera, x, y))
    except (ValueError, IndexError):
        raise FacewrightError(
            f"Line {row.line} of '{path.name}' cannot be read. Give the header "
            f"'{','.join(Constraint._fields)}' and rows such as '120,Skin042,left,211.5,340'."
        ) from None
    return constraints
