"""Footage to a marker take, by paths and settings: for the command, the batch and the panels.

A method lives in `track_<method>.py`, which has `track_steps` and, unless its chunks' takes only
need laying end to end, `join_tracked`.
"""

import importlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from ..core.progress import Steps
from ..core.settings import did_you_mean
from ..formats.output import whole_file

METHODS = ("clip", "dots", "eyes", "depth")
_CHUNK_VERSION = 1


@dataclass(frozen=True)
class TrackOptions:
    """What to track with. Every value is JSON; with none, the footage is ordinary video."""

    method: str = "clip"
    rate: float | None = None  # of an image sequence
    models: str | None = None  # a folder with the user's own face models
    face: int | None = None  # of several, counted from 1 at the picture's left
    cameras: str | None = None  # a calibration file
    rig: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # the method's own


@dataclass(frozen=True, eq=False)
class Tracked:
    """A take, or one chunk of it. A chunk's take may be a method's raw samples."""

    take: MarkerTake
    method: str = "clip"
    first_frame: int = 0  # of the footage
    warnings: tuple[str, ...] = ()
    figures: Mapping[str, Any] = field(default_factory=dict)  # JSON
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)  # with a row for each frame


def track_steps(
    sources: Sequence[Path | str],
    options: TrackOptions = TrackOptions(),
    frames: range | None = None,
) -> Steps[Tracked]:
    """Track the footage, one source for each camera.

    With `frames` the result is a chunk, which must go through `join_tracked` even if it is alone.
    """
    steps: Steps[Tracked] = _method(options.method).track_steps(sources, options, frames)
    return steps


def join_tracked(chunks: Sequence[Tracked]) -> Tracked:
    """Return the take that neighboring chunks of one piece of footage make."""
    chunks = sorted(chunks, key=lambda chunk: chunk.first_frame)
    joined: Tracked = getattr(_method(chunks[0].method), "join_tracked", end_to_end)(chunks)
    return joined


def end_to_end(chunks: Sequence[Tracked]) -> Tracked:
    """Return the chunks' samples as one, with the first chunk's figures."""
    first, takes = chunks[0], [chunk.take for chunk in chunks]
    for before, after in pairwise(chunks):
        if before.first_frame + before.take.frame_count != after.first_frame:
            raise FacewrightError(
                f"The chunks of '{first.take.name}' do not meet at frame {after.first_frame}. "
                "Track it again."
            )
    take = replace(
        first.take,
        positions=np.concatenate([take.positions for take in takes]),
        status=np.concatenate([take.status for take in takes]),
    )
    arrays = {name: np.concatenate([each.arrays[name] for each in chunks]) for name in first.arrays}
    warnings = dict.fromkeys(warning for chunk in chunks for warning in chunk.warnings)
    return replace(first, take=take, warnings=tuple(warnings), arrays=arrays)


def write_chunk(path: Path | str, chunk: Tracked) -> None:
    """Keep a chunk as an NPZ file until the others are done."""
    take = chunk.take
    header = {
        "version": _CHUNK_VERSION,
        "take": [take.names, take.rate, take.start_timecode, take.name],
        "chunk": [chunk.method, chunk.first_frame, chunk.warnings, dict(chunk.figures)],
    }
    arrays: dict[str, Any] = {f"array_{name}": each for name, each in chunk.arrays.items()}
    with whole_file(path) as temporary, temporary.open("wb") as file:
        np.savez(
            file, header=json.dumps(header), positions=take.positions, status=take.status, **arrays
        )


def read_chunk(path: Path | str) -> Tracked:
    with np.load(path, allow_pickle=False) as stored:
        header = json.loads(str(stored["header"]))
        if header["version"] > _CHUNK_VERSION:
            raise FacewrightError(f"'{path}' is from a newer Facewright. Track the footage again.")
        names, rate, timecode, name = header["take"]
        take = MarkerTake(tuple(names), stored["positions"], rate, stored["status"], timecode, name)
        arrays = {key[6:]: stored[key] for key in stored if key.startswith("array_")}
    method, first_frame, warnings, figures = header["chunk"]
    return Tracked(take, method, first_frame, tuple(warnings), figures, arrays)


def _method(name: str) -> ModuleType:
    if name not in METHODS:
        raise FacewrightError(f"There is no tracking method '{name}'.{did_you_mean(name, METHODS)}")
    return importlib.import_module(f".track_{name}", __package__)
