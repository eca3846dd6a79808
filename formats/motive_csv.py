"""The header of an OptiTrack Motive CSV export."""

import re
from pathlib import Path

from ..core.errors import FacewrightError
from .marker_table import Layout, Row, meters_per, number_in, time_of_day
from .raw_take import is_rate

_RATES = ("export frame rate", "capture frame rate")
_UNLABELED = re.compile(r"^(unlabeled):", re.IGNORECASE)  # is not a subject


def is_motive(head: list[Row]) -> bool:
    return any(map(_is_settings, head))


def _is_settings(row: Row) -> bool:
    return len(row.cells) > 1 and not {"format version", *_RATES}.isdisjoint(row.words)


def motive_layout(path: Path, head: list[Row], separator: str) -> Layout:
    """Find the measured markers. Rigid bodies, bones and their predicted markers are left out."""
    source, settings = path.name, next(filter(_is_settings, head))
    values = dict(zip(settings.words, settings.cells[1:], strict=False))
    head = head[head.index(settings) + 1 :]
    axes = next((row for row in head if "frame" in row.words[:2]), None)
    if axes is None:
        raise FacewrightError(
            f"'{source}' is cut off or altered: its header has no 'Frame' row. Export it again."
        )
    above, words = head[: head.index(axes)], axes.words
    starts = [at for at in range(len(words)) if words[at : at + 3] == ["x", "y", "z"]]
    types = next((row for row in above if "marker" in row.words), Row(0, []))
    # Only newer versions title the rows. The names always follow the types.
    names = next((row for row in above if "name" in row.words[:2]), None)
    names = names or next((row for row in above if row.line > types.line), Row(0, []))
    starts = [at for at in starts if types.cell(at).lower() == "marker"]
    if not starts:
        raise FacewrightError(
            f"'{source}' has no columns of the type Marker. Rigid bodies and bones hold only "
            "predicted positions: export it from Motive again with Markers on."
        )
    rate = next(filter(is_rate, (number_in(values.get(key, "")) for key in _RATES)), None)
    unit = values.get("length units", "")
    times = [at for at, word in enumerate(words) if re.fullmatch(r"time( ?\(.*\))?", word)]
    return Layout(
        separator,
        axes.line,
        max(len(words), len(types.cells)),  # a column of errors has no axis
        [_UNLABELED.sub(r"\1 ", names.cell(at)) for at in starts],
        [at + axis for at in starts for axis in range(3)],
        meters_per(source, unit) if unit else None,
        frame_column=words.index("frame"),
        time_column=times[0] if times else None,
        rate=rate,
        promised_frames=int(number_in(values.get("total exported frames", ""))),
        time_zero=time_of_day(values.get("capture start time", "")),
    )
