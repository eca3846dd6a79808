"""A prop's track as `time,x,y,z,state`, in seconds and meters."""

from pathlib import Path

import numpy as np

from ..core.markers.take import Sample
from ..core.vision.props.track import PropTrack
from .number_table import format_rows
from .output import whole_file


def write_prop_track(path: Path | str, track: PropTrack) -> None:
    """A missing sample's position is blank."""
    lines = format_rows([(track.times[:, None], 6), (track.positions, 5)], ",").splitlines()
    states = np.array([state.name.lower() for state in Sample])[track.status]
    rows = (f"{line},{state}\n" for line, state in zip(lines, states, strict=True))
    with whole_file(path) as temporary:
        temporary.write_text("time,x,y,z,state\n" + "".join(rows), "utf-8")
