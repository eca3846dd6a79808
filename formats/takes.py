"""Marker takes in any format, chosen by the file's extension."""

from pathlib import Path

from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from .c3d import read_c3d
from .trc import read_trc

_READERS = {".c3d": read_c3d, ".trc": read_trc}
TAKE_EXTENSIONS = tuple(_READERS)


def read_take(path: Path | str) -> MarkerTake:
    """Read a marker take, in meters and the recording's own axes."""
    path = Path(path)
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise FacewrightError(
            f"'{path.name}' is not a marker take. Choose a {' or '.join(TAKE_EXTENSIONS)} file."
        )
    return reader(path)
