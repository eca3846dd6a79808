"""Marker takes in any format, chosen by the file's extension and, for tables, its content."""

import warnings
from collections.abc import Callable
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from .c3d import read_c3d, read_c3d_header, write_c3d
from .raw_take import TakeHeader, is_rate, subjects_in
from .table_take import is_marker_table, read_table, read_table_header
from .trc import read_trc, read_trc_header, write_trc

_READERS = {".c3d": read_c3d, ".trc": read_trc}
_HEADER_READERS = {".c3d": read_c3d_header, ".trc": read_trc_header}
_WRITERS = {".c3d": write_c3d, ".trc": write_trc}
TAKE_EXTENSIONS = tuple(_READERS)  # always takes, and also written
TABLE_EXTENSIONS = (".csv", ".tsv", ".txt")  # takes or something else, by content


def is_marker_file(path: Path | str) -> bool:
    """Whether the file is one for `read_take`, and not curves or a rig."""
    path = Path(path)
    extension = path.suffix.lower()
    return extension in _READERS or (extension in TABLE_EXTENSIONS and is_marker_table(path))


def read_take(
    path: Path | str,
    subject: str | None = None,
    *,
    rate: float | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> MarkerTake:
    """Read a marker take, in meters and the recording's own axes.

    With a `subject`, only that subject's markers are kept. `rate` is for a table that has no rate
    or time of its own. `warn` is told when a table's rate or unit had to be assumed.
    """
    path = Path(path)
    extension = path.suffix.lower()
    if rate is not None and not is_rate(rate):
        raise FacewrightError(f"{rate:g} is not a frame rate. Give the frames a second, as 60.")
    if extension in _READERS:
        return _READERS[extension](path, subject)
    if extension in TABLE_EXTENSIONS:
        return read_table(path, subject, rate, warn)
    raise FacewrightError(
        f"'{path.name}' is not a marker take. Choose a .c3d, .trc, .csv, .tsv or .txt file."
    )


def read_take_header(path: Path) -> TakeHeader:
    """Read what a marker file says of itself, in a time that does not grow with its length."""
    return _HEADER_READERS.get(path.suffix.lower(), read_table_header)(path)


def subjects_of(take: MarkerTake) -> tuple[str, ...]:
    """Return the subjects to choose from. A take of one subject has no prefixes, and so none."""
    return subjects_in(take.names)


def write_take(path: Path | str, take: MarkerTake) -> None:
    """Write the take as C3D or TRC, by the extension."""
    path = Path(path)
    writer = _WRITERS.get(path.suffix.lower())
    if writer is None:
        raise FacewrightError(f"Cannot write markers to '{path.name}'. End it in .c3d or .trc.")
    writer(path, take)
