"""The header of the Trajectories section in a Vicon CSV export."""

import re
from pathlib import Path

import numpy as np

from ..core.errors import FacewrightError
from .marker_table import Layout, Row, head_of, lines_of, meters_per, number_in
from .raw_take import MILLIMETER, is_rate

_TITLE = re.compile(r'[\s"]*trajectories[ "]*([,;\t]|$)', re.IGNORECASE)


def is_vicon(head: list[Row]) -> bool:
    return any(map(_is_axes, head))


def _is_axes(row: Row) -> bool:
    words = [cell.lower().replace(" ", "") for cell in row.cells[:3]]
    return "frame" in words and "subframe" in words


def vicon_layout(path: Path, _: list[Row], separator: str) -> Layout:
    """Find the markers, past any devices and model outputs. Velocities are left out."""
    source = path.name
    title = next((number for number, line in lines_of(path) if _TITLE.match(line)), None)
    if title is None:
        raise FacewrightError(
            f"'{source}' is a Vicon export with no Trajectories section. "
            "Export it again with the marker trajectories."
        )
    head = head_of(path, separator, title)[:5]
    at = next((index for index, row in enumerate(head) if _is_axes(row)), 0)
    if not at or at + 1 == len(head):
        raise FacewrightError(
            f"'{source}' is cut off or altered: under Trajectories it lacks the names, the "
            "'Frame' and 'Sub Frame' titles, or the rows. Export it again."
        )
    names, axes, units = head[at - 1 : at + 2]
    words = axes.words
    starts = [at for at in range(len(words)) if words[at : at + 3] == ["x", "y", "z"]]
    if not starts:
        raise FacewrightError(
            f"'{source}' has no X, Y and Z columns under Trajectories. Export it again with them."
        )
    columns = [start + axis for start in starts for axis in range(3)]
    frame_column = [word.replace(" ", "") for word in words].index("frame")
    has_units = not units.cell(frame_column)
    rate = number_in(head[0].cells[0].lower().removesuffix("hz"))
    return Layout(
        separator,
        units.line if has_units else axes.line,
        len(words),
        [names.cell(start) for start in starts],
        columns,
        np.array([meters_per(source, units.cell(at)) for at in columns])
        if has_units
        else MILLIMETER,
        frame_column=frame_column,
        rate=rate if is_rate(rate) else None,
        has_sections=True,
    )
