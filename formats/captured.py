"""Captured curves in any format that we read, told apart by content."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.rig.capture import Capture
from .audio2face import read_audio2face
from .curve_table import MAX_LINE, MAX_TITLE_ROWS, TIME, TIMECODE, find_header, header_words
from .curves_csv import read_curves
from .face_cap import LINE, read_face_cap
from .live_link import read_live_link, split_angles
from .plain_table import names_many_markers
from .reading import checked_file, open_text

CAPTURE_EXTENSIONS = (".csv", ".json", ".txt", ".tsv")
_AUDIO2FACE = re.compile(r'"(facsNames|weightMat)"', re.IGNORECASE)


def read_capture(path: Path | str) -> Capture:
    """Read Live Link Face CSV, Audio2Face JSON, Face Cap TXT or a `time,<control>,…` table."""
    if reader := _reader_for(path):
        return reader(path)
    raise FacewrightError(
        f"'{Path(path).name}' does not hold captured curves. Choose a Live Link Face CSV, an "
        "Audio2Face JSON, a Face Cap TXT or a table like 'time,jawOpen,…', saved as UTF-8."
    )


def is_capture_file(path: Path | str) -> bool:
    """Return whether the file starts like one that `read_capture` reads."""
    try:
        return _reader_for(path) is not None
    except FacewrightError:
        return False


def _reader_for(path: Path | str) -> Callable[[Path | str], Capture] | None:
    with checked_file(path) as path, open_text(path) as file:
        opening = file.read(MAX_LINE)
        if opening.lstrip().startswith("{") and _AUDIO2FACE.search(opening):
            return read_audio2face
        starts = map(LINE.match, opening.split("\n")[:MAX_TITLE_ROWS])
        if any(start and start[1].lower() == "bs" for start in starts):
            return read_face_cap
        file.seek(0)
        header = find_header(file, (TIME, TIMECODE))
    if header is None or header.text.lower().startswith(("frame#", '"frame#')):
        return None
    if names_many_markers([cell.strip(' "\n') for cell in header.text.split(header.separator)]):
        return None
    if header.key == TIMECODE:
        return read_live_link
    return None if _holds_markers(header.text, header.separator) else _read_plain


def _holds_markers(header: str, separator: str) -> bool:
    """Tables of markers have a time column too, and then nothing but sets of three axes."""
    cells = header_words([cell.strip(' "\n') for cell in header.split(separator)])
    cells = [cell for cell in cells if cell and cell not in (TIME, TIMECODE, "frame")]
    if any(re.search("location|rotation", cell) for cell in cells):  # a bone's channels
        return False
    return len(cells) >= 3 and all(re.search(r"(^|[\W_])[xyz]( *[(\[].*)?$", c) for c in cells)


def _read_plain(path: Path | str) -> Capture:
    curves = read_curves(path)
    return split_angles(replace(curves, times=curves.times - curves.times[0]), Path(path).name)
