"""The header of a Qualisys TSV export."""

import re
from pathlib import Path

from ..core.errors import FacewrightError
from .marker_table import Layout, Row, number_in, time_of_day
from .raw_take import MILLIMETER, is_rate
from .reading import cut_off
from .spreadsheet_text import from_text

_KEYS = ("no_of_frames", "marker_names")
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[\d.,]+(e[-+]?\d+)?|nan|null", re.IGNORECASE)


def is_qualisys(head: list[Row]) -> bool:
    return any(row.cells[0].lower() in _KEYS and len(row.cells) > 1 for row in head)


def qualisys_layout(path: Path, head: list[Row], separator: str) -> Layout:
    """Find the markers, with or without the optional column titles, frames and times."""
    source, values = path.name, {row.cells[0].lower(): row for row in head}

    def value(key: str) -> str:
        return values[key].cell(1) if key in values else ""

    if not value("marker_names") or value("data_included").lower() not in ("", "3d"):
        raise FacewrightError(
            f"'{source}' is a Qualisys export with no 3D markers: it lacks MARKER_NAMES, or holds "
            "other data. Export it again as 3D data."
        )
    labels = [from_text(cell) for cell in values["marker_names"].cells[1:]]
    below = [row for row in head if row.line > values["marker_names"].line]
    rows = [row for row in below if not row.cells[0] or _NUMBER.fullmatch(row.cells[0])]
    if not rows:
        raise cut_off(source, "it has no rows after its header")
    titles = head[head.index(rows[0]) - 1]
    words = titles.words
    starts = [
        at
        for at in range(len(words))
        if [word[-2:] for word in words[at : at + 3]] == [" x", " y", " z"]
    ]
    if starts and titles in below:
        width, labels = len(words), [from_text(titles.cells[at][:-2]) for at in starts]
    else:
        widest = max(len(row.cells) for row in rows)
        words = ["frame", "time"] if widest % 3 == 2 else []
        width = len(words) + 3 * len(labels)
        starts = list(range(len(words), width, 3))
        if widest != width:
            raise FacewrightError(
                f"'{source}' names {len(labels)} markers, but its rows have {widest} cells. "
                "Export it again with the column header on."
            )
    rate = number_in(value("frequency"))
    stamp = values["time_stamp"].cells if "time_stamp" in values else []
    return Layout(
        separator,
        titles.line,
        width,
        labels,
        [start + axis for start in starts for axis in range(3)],
        MILLIMETER,
        frame_column=words.index("frame") if "frame" in words else None,
        time_column=words.index("time") if "time" in words else None,
        rate=rate if is_rate(rate) else None,
        promised_frames=int(number_in(value("no_of_frames"))),
        time_zero=time_of_day(" ".join(stamp)),
    )
