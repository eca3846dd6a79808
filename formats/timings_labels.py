"""Lines of times and a label: HTS and HTK, Festival, TIMIT, Audacity, and Rhubarb's TSV."""

import re
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.speech.phones import labeled_phones
from ..core.speech.timings import Timings
from .reading import open_text
from .timings_rhubarb import cue_timings

_HTK_RATE, _TIMIT_RATE = 10_000_000, 16_000
_NUMBER = re.compile(r"-?(\d{1,20}([.,]\d{0,20})?|\.\d{1,20})([eE][-+]?\d{1,2})?")
_CENTER = re.compile(r"(?:[^-+/]+-)?([^-+/]+)\+|[^-+/]+-([^-+/]+)$")  # of "a^b-CENTER+d=e/..."
_STATE = re.compile(r"\[(\d{1,2})\]$")


def read_labels(path: Path) -> Timings:
    with open_text(path) as file:
        lines = [(number, line.split()) for number, line in enumerate(file, 1) if line.strip()]
    texts = [cells for _, cells in lines]
    if ["#"] in texts[:20]:  # Festival: a header, then each phone's end, a color and its label
        rows = _checked(path, lines[texts.index(["#"]) + 1 :], 2)
        ends = [_number(cells[0]) for cells in rows]
        return _timings(path, list(zip([0.0, *ends], ends, map(_label, rows), strict=False)))
    if texts[:1] == [["#!MLF!#"]]:
        if texts.count(["."]) > 1:
            raise FacewrightError(f"'{path.name}' has several utterances. Save one to a file.")
        lines = [line for line in lines[2:] if line[1] != ["."]]
    # Audacity follows a label with a line of frequencies, which starts with a backslash.
    lines = [line for line in lines if not line[1][0].startswith(("#", "\\"))]
    if lines and len(lines[0][1]) == 2 and not _NUMBER.fullmatch(lines[0][1][1]):
        rows = _checked(path, lines, 1)
        starts = [_number(cells[0]) for cells in rows]
        labels = ["".join(cells[1:]) for cells in rows]
        return cue_timings(path, list(zip(starts, [*starts[1:], starts[-1]], labels, strict=True)))

    rows = _checked(path, lines, 2)
    times = [(_number(cells[0]), _number(cells[1])) for cells in rows]
    last = max((end for _, end in times), default=0.0)
    rate = _TIMIT_RATE if path.suffix.lower() == ".phn" else _HTK_RATE if last > 1e5 else 1
    if rate == 1 and last > 5 * len(rows) and all(end.is_integer() for _, end in times):
        raise FacewrightError(
            f"The times of '{path.name}' look like frames or milliseconds. Give them in seconds, "
            "or in HTS's units of 100 ns."
        )
    intervals: list[tuple[float, float, str]] = []
    previous = None
    for (start, end), cells in zip(times, rows, strict=True):
        # Aligned by state, a phone has a line for each, numbered upward.
        found = _STATE.search(_label(cells))
        state, label = int(found[1]) if found else None, _STATE.sub("", _label(cells))
        if state is not None and previous is not None and state > previous:
            intervals[-1] = (intervals[-1][0], end / rate, intervals[-1][2])
        else:
            center = _CENTER.match(label) if label != "ax-h" else None
            label = (center[1] or center[2]) if center else label
            intervals.append((start / rate, end / rate, label))
        previous = state
    return _timings(path, intervals)


def _checked(path: Path, lines: list[tuple[int, list[str]]], numbers: int) -> list[list[str]]:
    for number, cells in lines:
        if len(cells) < 2 or not all(map(_NUMBER.fullmatch, cells[:numbers])):
            raise FacewrightError(
                f"Line {number} of '{path.name}' is not times and a phone: "
                f"'{' '.join(cells)[:40]}'. Give aligned labels, or the sound with its text."
            )
    return [cells for _, cells in lines]


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))


def _label(cells: list[str]) -> str:
    return cells[2] if len(cells) > 2 else ""


def _timings(path: Path, intervals: list[tuple[float, float, str]]) -> Timings:
    phones, warnings = labeled_phones(path.name, intervals)
    return Timings(phones, (), warnings)
