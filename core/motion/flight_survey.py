"""What a recorded flight shows before any fit: its noise, its bounces, and which way is down."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from ..arrays import Bools, Floats
from ..errors import FacewrightError
from .flight_physics import GRAVITY
from .position_track import METERS, TO_Z_UP, PositionTrack

_SIDE = 0.15  # seconds on each side of a bounce that give its speeds
_LEAST_DIP = 0.01  # meters


class Bounce(NamedTuple):
    time: float
    height: float
    falling: float  # m/s
    rising: float


def noise_of(track: PositionTrack) -> float:
    """Return the standard deviation of a coordinate, from third differences."""
    if len(track.times) < 6:
        return 0.0
    return float(np.median(np.abs(np.diff(track.positions, 3, axis=0))) / 0.6745 / 20**0.5)


def plausible(track: PositionTrack) -> Bools:
    """Return which samples are not lone jumps. A bounce's corner passes."""
    times, positions = track.times, track.positions
    steps = np.diff(positions, axis=0) / np.diff(times)[:, None]
    velocity = median_filter(steps, (7, 1), mode="mirror")
    path = np.vstack([np.zeros(3), np.cumsum(velocity * np.diff(times)[:, None], axis=0)])
    offsets = positions - path
    jumps = np.linalg.norm(offsets - median_filter(offsets, (5, 1), mode="mirror"), axis=1)
    reach = np.median(np.linalg.norm(velocity, axis=1)) * np.median(np.diff(times))
    kept: Bools = jumps <= 8 * noise_of(track) + reach + _LEAST_DIP
    return kept


def find_bounces(track: PositionTrack) -> list[Bounce]:
    """Return the dips in height, each located where the arcs on its two sides meet."""
    times, heights = track.times, track.positions[:, 2]
    dips = _dips(heights, max(7 * noise_of(track), _LEAST_DIP))
    bounces, edges = [], [-1, *dips, len(times)]
    for earlier, dip, later in zip(edges, edges[1:], edges[2:], strict=False):
        since = times - times[dip]
        straight = heights + GRAVITY / 2 * since**2
        before = np.arange(earlier + 1, dip)[::-1]
        after = np.arange(dip + 1, later)
        lines = []
        for side in (before, after):
            near = side[: max(3, int((np.abs(since[side]) < _SIDE).sum()))]
            near = near if len(near) > 1 else np.append(near, dip)
            lines.append(np.polyfit(since[near], straight[near], 1))
        (down, start), (up, end) = lines
        when = np.clip((start - end) / max(up - down, 1e-6), since[dip - 1], since[dip + 1])
        falling, rising = GRAVITY * when - down, up - GRAVITY * when
        if falling > 0 and rising > 0:
            height = min(start + down * when - GRAVITY / 2 * when**2, heights[dip] + _LEAST_DIP)
            bounces.append(Bounce(times[dip] + when, height, falling, rising))
    return bounces


def _dips(heights: Floats, depth: float) -> list[int]:
    """Return the lowest sample between each fall and rise of at least this depth."""
    dips, extreme, falling = [], 0, False
    values = heights.tolist()
    for index, height in enumerate(values):
        change = (height - values[extreme]) * (-1 if falling else 1)
        if change > 0:
            extreme = index
        elif change < -depth:
            if falling:
                dips.append(extreme)
            extreme, falling = index, not falling
    return dips


def flight_axes(
    tracks: Sequence[PositionTrack], up: str | None = None, unit: float | None = None
) -> tuple[str, float]:
    """Return the up axis, and the meters per unit of tables that do not say, from how they fall."""
    unstated = [track for track in tracks if track.unit is None]
    units = [1.0] if not unstated else [unit] if unit else list(METERS.values())
    if up and len(units) == 1 and (unit or not unstated):
        return up, units[0]
    surveyed = [track.measured().converted("z", track.unit or 1) for track in unstated or tracks]
    options, falls = [], {}
    for axis in [up] if up else TO_Z_UP:
        heights = [(track.times, track.positions[:, "xyz".index(axis)]) for track in surveyed]
        falls[axis] = float(np.percentile(np.concatenate([_falls(*h) for h in heights]), 65))
        # Drag can be as strong as gravity, but never turns a ball back.
        turns = np.mean([np.ptp(h) > 1.1 * abs(h[-1] - h[0]) for _, h in heights])
        for size in units:
            if 0.35 < (ratio := falls[axis] * size / GRAVITY) < 3:
                options.append((abs(np.log(ratio)) + 0.3 * (axis == "y") - 2 * turns, axis, size))
    if options:
        return min(options)[1:]
    seen = " and ".join(f"{fall:.3g} in {axis}" for axis, fall in falls.items())
    raise FacewrightError(
        f"'{tracks[0].name}' does not fall like a ball: it accelerates downward by {seen}. Give "
        "times in seconds, or name the column 'time (ms)'. If they are right, give both the unit "
        "and the up axis."
    )


def _falls(times: Floats, heights: Floats) -> Floats:
    """Return downward accelerations, over up to 0.2 s, where the ball is well off its lowest."""
    gap = int(np.clip(0.1 / np.median(np.diff(times)), 1, len(times) // 8 or 1))
    speeds = (heights[gap:] - heights[:-gap]) / (times[gap:] - times[:-gap])
    falls: Floats = 2 * (speeds[:-gap] - speeds[gap:]) / (times[2 * gap :] - times[: -2 * gap])
    aloft = heights[gap:-gap] - heights.min() >= 0.3 * np.ptp(heights)
    return falls[aloft] if aloft.any() else falls
