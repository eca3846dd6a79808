"""Measuring a very long take a stretch at a time, so that memory does not grow with it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ..markers.take import MarkerTake
from ..rig.curves import HeadMotion
from ..rig.face_rig import FaceRig
from ..spill import release
from . import windows
from .diagnostics import diagnose
from .diagnostics_record import Diagnostics, Recorder, plain
from .result import SolveResult

# Any other figure is that of the worst stretch.
_AVERAGED = ("missing_percent", "rejected_percent")
_ADDED = ("swapped_seconds", "lip_closures", "missed_closures")
_LEAST = ("unseen_markers", "lip_opening_mm", "actor_lip_opening_mm")


def diagnose_in_windows(rig: FaceRig, take: MarkerTake, result: SolveResult) -> Diagnostics:
    """Do `diagnose`. A fault that spans two stretches counts as its longer part."""
    count = -(-len(result.curves.times) // windows.WINDOW_FRAMES)
    if count == 1:
        return diagnose(rig, take, result)
    parts = list(_stretches(rig, take, result, count))
    frames = sum(part.frames for part in parts)
    whole = Diagnostics(parts[0].kind, frames, parts[0].start, parts[-1].end)
    for name in dict.fromkeys(name for part in parts for name in part.figures):
        _join_figure(whole, parts, name)
    whole.figures["residual_mm"] = plain(1000 * result.mean_residual, 3)
    for name in dict.fromkeys(name for part in parts for name in part.series):
        whole.series[name] = _join_series([part.series.get(name) for part in parts], name in _LEAST)
    seen = [part for part in parts if part.worst_markers]
    for name, column in seen[0].markers.items():
        columns = [part.markers[name] for part in parts if name in part.markers]
        whole.markers[name] = column if name == "names" else _mean(columns)
    whole.controls.update(_worst(seen, "saturated_percent").controls)
    names = _worst(seen, "stray_marker_mm").worst_markers["names"]
    rows = [_join_series([_peaks(part, name) for part in parts], False) for name in names]
    whole.worst_markers.update(names=names, residual_mm=rows)
    return whole


def _stretches(
    rig: FaceRig, take: MarkerTake, result: SolveResult, count: int
) -> Iterator[Diagnostics]:
    """Yield the diagnostics of stretches of equal length."""
    curves, head, markers = result.curves, result.head, result.markers
    for start, stop in pairwise(np.linspace(0, len(curves.times), count + 1).astype(int)):
        rows = slice(start, stop)
        part = SolveResult(
            replace(curves, times=curves.times[rows], values=curves.values[rows]),
            HeadMotion(head.times[rows], head.rotations[rows], head.translations[rows]),
            result.binding,
            replace(markers, positions=markers.positions[rows], status=markers.status[rows]),
            result.residuals[rows],
        )
        is_blank = not np.isfinite(part.residuals).any()
        yield _blank(part) if is_blank else diagnose(rig, take, part)
        release(take.positions, take.status, markers.positions, markers.status)
        release(result.residuals, curves.values, head.rotations, head.translations)


def _blank(part: SolveResult) -> Diagnostics:
    """Return what can be said of a stretch that shows no marker."""
    binding, times = part.binding, part.curves.times
    recorder, face = Recorder("markers", times), binding.on_face & (binding.confidences > 0)
    recorder.figure("missing_percent", 100)
    recorder.figure("dropout_seconds", len(times) * recorder.period, range(len(times)))
    recorder.series("missing_markers", np.full(len(times), face.sum()))
    recorder.record.markers["missing_percent"] = [100.0]
    return recorder.record


def _worst(parts: Sequence[Diagnostics], figure: str) -> Diagnostics:
    return max(parts, key=lambda part: part.figures.get(figure) or 0)


def _join_figure(whole: Diagnostics, parts: Sequence[Diagnostics], name: str) -> None:
    known = {value: part for part in parts if (value := part.figures.get(name)) is not None}
    values = [value for part in parts if (value := part.figures.get(name)) is not None]
    if not values:
        whole.figures[name] = None
        return
    chosen = min(values) if name in _LEAST else max(values)
    joined = np.mean(values) if name in _AVERAGED else sum(values) if name in _ADDED else chosen
    whole.figures[name] = plain(joined, 3)
    if place := known[chosen].places.get(name):
        whole.places[name] = place


def _join_series(pieces: Sequence[list[Any] | None], least: bool) -> list[Any]:
    """Return one series of the pieces' length that spans them all."""
    length = max(len(piece or ()) for piece in pieces)
    values = np.array([piece or [None] * length for piece in pieces], float).reshape(length, -1)
    joined: list[Any] = plain((np.fmin if least else np.fmax).reduce(values, axis=1))
    return joined


def _peaks(part: Diagnostics, marker: str) -> list[Any] | None:
    table = part.worst_markers or {"names": [], "residual_mm": []}
    return dict(zip(table["names"], table["residual_mm"], strict=True)).get(marker)


def _mean(columns: Sequence[list[Any]]) -> list[Any]:
    values = np.array(np.broadcast_arrays(*(np.array(column, float) for column in columns)))
    counts = np.isfinite(values).sum(axis=0)
    means: list[Any] = plain(np.nansum(values, axis=0) / np.where(counts, counts, np.nan))
    return means
