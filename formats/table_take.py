"""A take from a marker table of any vendor, told apart by content."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from ..core.timecode import DAY
from .marker_table import SEPARATORS, Layout, head_of, read_body
from .motive_csv import is_motive, motive_layout
from .plain_table import is_plain_table, plain_layout
from .qualisys_tsv import is_qualisys, qualisys_layout
from .raw_take import METERS_PER_UNIT, TakeHeader, finish_take, with_dropped_frames
from .reading import checked_file
from .table_clock import row_frames
from .table_timecode import timecode_frames
from .vicon_csv import is_vicon, vicon_layout

ASSUMED_RATE = 60.0
_KINDS = (
    (is_motive, motive_layout),
    (is_vicon, vicon_layout),
    (is_qualisys, qualisys_layout),
    (is_plain_table, plain_layout),
)
# A face is 0.1 to 0.3 m across and a body 2 m, so the size of the numbers tells the unit.
_UNIT_BY_SIZE = ((3.0, "meters"), (45.0, "centimeters"), (math.inf, "millimeters"))


def _layout_finder(path: Path) -> Callable[[], Layout] | None:
    for separator in SEPARATORS:
        head = head_of(path, separator)
        for recognizes, layout in _KINDS:
            if recognizes(head):
                return partial(layout, path, head, separator)
    return None


def is_marker_table(path: Path) -> bool:
    """Whether the file starts like a marker table. It may still be damaged."""
    try:
        with checked_file(path):
            return _layout_finder(path) is not None
    except FacewrightError:
        return False


def read_table_header(path: Path) -> TakeHeader:
    with checked_file(path):
        find_layout = _layout_finder(path)
        return TakeHeader(find_layout().labels if find_layout else [], None)


def read_table(
    path: Path, subject: str | None, rate: float | None, warn: Callable[[str], None]
) -> MarkerTake:
    """Read the table. `rate` serves if it has none, and `warn` hears what had to be assumed."""
    with checked_file(path):
        source, find_layout = path.name, _layout_finder(path)
        if find_layout is None:
            raise FacewrightError(
                f"'{source}' is not a marker table: it has no Motive, Vicon or Qualisys header, "
                "and no columns like 'chin_x,chin_y,chin_z'. Export it with its header, as UTF-8."
            )
        layout = find_layout()
        body = read_body(path, layout)
    frames, stated_rate = row_frames(source, body, layout)
    assumed, start = [], layout.time_zero
    if layout.timecode_column is not None and layout.time_column is None:
        try:
            timed, inferred, start = timecode_frames(path, body, layout)
            if not rate:  # a timecode does not state its rate, so the user's is surer
                frames, stated_rate = timed, inferred
        except FacewrightError as error:
            if not rate:
                assumed.append(f"The Timecode column was not used. {error}")
    spanned = max(frames[-1] + 1, np.nan_to_num(body.frames[-1] - body.frames[0] + 1))
    if layout.promised_frames > spanned + 1:  # some exporters count one too many
        raise FacewrightError(
            f"'{source}' is cut off: its header promises {layout.promised_frames:,} frames, but "
            f"it holds {len(frames):,}. Export it again, or correct the count if you removed rows."
        )
    positions, meters = body.positions, layout.meters_per_unit
    if meters is None:
        unit = _unit_by_size(positions)
        meters = METERS_PER_UNIT[unit]
        assumed.append(
            f"'{source}' states no unit, so by its size it was read as {unit}. "
            "If that is wrong, title a column like 'chin_x (mm)'."
        )
    if isinstance(meters, np.ndarray):
        positions *= meters.astype(np.float32).reshape(-1, 3)
        meters = 1.0
    if not (stated_rate or rate):
        assumed.append(
            f"'{source}' has no frame rate, so {ASSUMED_RATE:g} frames a second was assumed. "
            "If that is wrong, give the rate or add a time column."
        )
    rate = stated_rate or rate or ASSUMED_RATE
    if start is not None:
        start = (start + float(np.nan_to_num(body.times[0]))) % DAY
    positions = with_dropped_frames(source, positions, frames)
    take = finish_take(source, layout.labels, positions, meters, rate, start, subject)
    for message in assumed:
        warn(message)
    return take


def _unit_by_size(positions: Floats) -> str:
    some = positions[:: len(positions) // 100 + 1].astype(float)
    some[(some == 0).all(axis=2) | ~np.isfinite(some).all(axis=2)] = np.nan
    sizes = (np.fmax.reduce(some, axis=1) - np.fmin.reduce(some, axis=1)).max(axis=1)
    size = float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else math.inf
    return next(unit for largest, unit in _UNIT_BY_SIZE if size <= largest)
