"""Dots' pixels and flags as a table, a row for each frame and marker."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core.vision.camera import Camera
from ..core.vision.dots.tracks import DotState, DotTracks
from .output import whole_text
from .spreadsheet_text import as_text


def write_dot_tracks(path: Path | str, tracks: DotTracks, cameras: Sequence[Camera]) -> None:
    columns = [as_text(f"{camera.name}_{axis}") for camera in cameras for axis in "xy"]
    names, states = [as_text(name) for name in tracks.names], [s.name.lower() for s in DotState]
    with whole_text(path) as file:
        table = csv.writer(file)
        table.writerow(["frame", "marker", "state", *columns])
        for row, pixels in enumerate(tracks.pixels):
            flat = pixels.swapaxes(0, 1).reshape(len(names), -1)
            cells = np.where(np.isnan(flat), "", np.char.mod("%.3f", flat)).tolist()
            table.writerows(
                [tracks.first_frame + row, name, states[state], *values]
                for name, state, values in zip(names, tracks.states[row], cells, strict=True)
            )
