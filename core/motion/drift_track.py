"""Bring a position track onto a take's clock, and infer the unit and axes that it leaves out."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from .body.skeleton import BodyMotion
from .drift_stance import find_stance, walked_path
from .position_track import METERS, PositionTrack

_FEWEST_SAMPLES = 4
_LONG_GAP = 5.0  # seconds


def samples_during(
    track: PositionTrack, duration: float, start: float | None, warnings: list[str]
) -> PositionTrack:
    """Return the measured samples within the take, on its clock."""
    if np.isnan(track.positions[:, 2]).all():  # a plan view
        track = replace(track, positions=track.positions * [1, 1, 0])
        track.positions[:, 2] = 0
    if start is None:
        start = float(track.times[0]) if track.times[0] > duration / 2 else 0.0
        if start:
            warnings.append(
                f"'{track.name}' begins at {start:.2f} s, which was taken as the take's first "
                "frame. If it is not, give the start time."
            )
    track = track.measured()
    times = track.times - start
    inside = (times > -1e-3) & (times < duration + 1e-3)
    if inside.sum() < _FEWEST_SAMPLES:
        raise FacewrightError(
            f"'{track.name}' has {inside.sum()} positions during the take, from {start:g} to "
            f"{start + duration:g} s, and {_FEWEST_SAMPLES} are needed. Check the start time, and "
            "name a column of milliseconds 'time (ms)'."
        )
    edges = np.concatenate([[0], times[inside], [duration]])
    gap = int(np.diff(edges).argmax())
    if edges[gap + 1] - edges[gap] > min(_LONG_GAP, duration / 2):
        warnings.append(
            f"'{track.name}' has no positions from {edges[gap]:.1f} to {edges[gap + 1]:.1f} s of "
            "the take, so the correction there rests on the feet alone."
        )
    return replace(track, times=times[inside], positions=track.positions[inside])


def likely_unit(
    track: PositionTrack, motion: BodyMotion, feet: Floats, leg: float, take_unit: float
) -> float:
    """Return the unit in which the track goes as far as the feet walk, favoring meters."""
    path = motion.root[:, :2]
    if leg:
        stance = find_stance(feet, motion.root, motion.rate, leg)[0]
        path = np.column_stack(
            [walked_path(motion.times, path[:, k], stance[:, k]) for k in (0, 1)]
        )
    path = path[(track.times * motion.rate).round().astype(int).clip(0, len(path) - 1)]
    walked, seen = (float(np.linalg.norm(_spreads(each))) for each in (path, track.positions))
    if seen < 4 * max(walked, 0.5):
        return 1.0
    units = (*METERS.values(), take_unit)
    return min(units, key=lambda unit: abs(np.log((unit * seen + 1e-9) / max(walked, 0.2))))


def likely_up(track: PositionTrack, motion: BodyMotion, sensor: Floats) -> str:
    """Return the axis that is constant, or else stays most like the height of a worn sensor."""
    points = track.positions * (track.unit or 1)
    height = np.median(motion.root[: round(motion.rate) + 1, 2] + sensor[0, 2])
    spreads = _spreads(points)
    _, y, z = (spreads + np.median(np.abs(points - height), axis=0) / 2) * (spreads > 0)
    return "y" if y < z else "z"


def _spreads(points: Floats) -> Floats:
    spreads: Floats = np.subtract(*np.percentile(points, [90, 10], axis=0))
    return spreads
