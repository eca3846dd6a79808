"""Bridge the gaps in a ball's track with flights fitted to the samples on both sides."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints
from .flight_fit import first_physics
from .flight_physics import BallPhysics, simulate_many
from .flight_solver import FlightProblem, first_launch
from .flight_survey import find_bounces, noise_of
from .position_track import PositionTrack

LONGEST_GAP = 1.0  # seconds
_SIDES = (0.25, 0.1, 0.04)  # seconds; a shorter side may leave out a hit beside the gap
_LEAST = 3  # samples on a side
_CLOSE = 0.01  # meters, beyond the noise


def bridge_gaps(times: Floats, positions: Floats, physics: BallPhysics | None = None) -> Floats:
    """Return positions (N, 3) with NaN rows filled wherever a flight explains both sides.

    A gap may hide a bounce, or a hit. It stays NaN at the track's ends, if it is longer than a
    second, or if the ball was not flying. Without physics, a usual ball bounces where the track
    shows bounces. Meters and seconds, Z up.
    """
    times, filled = np.asarray(times, float), np.array(positions, float)
    seen = np.flatnonzero(np.isfinite(filled).all(axis=1))
    seen = seen[np.diff(times[seen], prepend=-np.inf) > 0]
    track = PositionTrack("", times[seen], filled[seen])
    lost = np.diff(np.isnan(filled).any(axis=1).cumsum()[seen]) > 0
    gaps = np.flatnonzero(lost & (np.diff(track.times) <= LONGEST_GAP)).tolist()
    if not gaps or len(seen) < 2 * _LEAST:
        return filled
    vector = physics.vector() if physics else first_physics([find_bounces(track)], [])
    tolerance = _CLOSE + 3 * noise_of(track)
    spans = {gap: slice(seen[gap], seen[gap + 1] + 1) for gap in gaps}

    def fill(gap: int, path: Floats) -> None:
        """Take the path, bent to meet the measured samples at its ends."""
        span = spans.pop(gap)
        share = ((times[span] - times[span][0]) / np.ptp(times[span]))[:, None]
        first, last = filled[span][[0, -1]] - path[[0, -1]]
        filled[span][1:-1] = (path + first + share * (last - first))[1:-1]

    for side in _SIDES:
        gaps = list(spans)
        windows = [np.append(*_sides(track, gap, side)) for gap in gaps]
        problem, misses = _fitted(track, windows, vector, [track.times[gap] for gap in gaps])
        clocks = [times[spans[g]] - track.times[w[0]] for g, w in zip(gaps, windows, strict=True)]
        for gap, path, miss in zip(gaps, problem.paths(clocks), misses, strict=True):
            if miss < tolerance:
                fill(gap, path)
        if not spans:
            return filled
    for gap in list(spans):
        joined = _across_hit(track, gap, times[spans[gap]], vector, tolerance)
        if joined is not None:
            fill(gap, joined)
    return filled


def with_skipped_samples(track: PositionTrack) -> PositionTrack:
    """Return the track with NaN rows wherever its usual rate leaves samples out of a short gap."""
    steps = np.diff(track.times)
    if not steps.any():
        return track
    usual = max(np.median(steps[steps > 0]), 1e-3)
    counts = np.where(steps <= LONGEST_GAP, np.round(steps / usual), 1).clip(1).astype(int)
    places = np.append(0, counts.cumsum())
    positions = np.full((places[-1] + 1, 3), np.nan)
    positions[places] = track.positions
    times = np.interp(np.arange(len(positions)), places, track.times)
    return PositionTrack(track.name, times, positions, track.unit)


def _sides(track: PositionTrack, gap: int, seconds: float) -> tuple[Ints, Ints]:
    times = track.times
    reach = [times[gap] - seconds, times[gap + 1] + seconds]
    first, last = np.searchsorted(times, reach)
    before = np.arange(max(min(first, gap + 1 - _LEAST), 0), gap + 1)
    after = np.arange(gap + 1, min(max(last, gap + 1 + _LEAST), len(times)))
    return (
        before[times[before] >= times[gap] - LONGEST_GAP],
        after[times[after] <= times[gap + 1] + LONGEST_GAP],
    )


def _fitted(
    track: PositionTrack, windows: Sequence[Ints], vector: Floats, gap_times: Sequence[float]
) -> tuple[FlightProblem, list[float]]:
    """Return a flight through each window of samples, and its RMS miss."""
    parts, launches, edges = [], [], []
    for window, gap_time in zip(windows, gap_times, strict=True):
        start = track.times[window[0]]
        part = PositionTrack("", track.times[window] - start, track.positions[window])
        until = min([gap_time - start + 1e-9, *(each.time for each in find_bounces(part))])
        parts.append(part)
        launches.append(first_launch(part, until))
        edges.append(np.inf if part.positions[:, 2].min() > vector[5] - 0.05 else 0.0)
    problem = FlightProblem(parts, vector, np.array(launches), np.array(edges))
    problem.refine(np.zeros(6, bool), 15)
    paths = problem.paths([part.times for part in parts])
    squares = [((a - b.positions) ** 2).sum(axis=1) for a, b in zip(paths, parts, strict=True)]
    return problem, [float(np.sqrt(each.mean())) for each in squares]


def _across_hit(
    track: PositionTrack, gap: int, times: Floats, vector: Floats, tolerance: float
) -> Floats | None:
    """Fly forward from before the gap and backward from after it, to where the two meet."""
    before, after = _sides(track, gap, _SIDES[1])
    if min(len(before), len(after)) < _LEAST:
        return None
    problem, misses = _fitted(track, [before, after], vector, [np.inf, np.inf])
    fine = np.linspace(times[0], times[-1], 500)
    clock = np.concatenate([times, fine])
    forward = problem.paths([clock - track.times[before[0]], np.zeros(1)])[0]
    # Backward in time, drag pushes, and velocity and spin are reversed.
    launch = problem.launches[1:] * np.repeat([1, -1, -1], 3)
    reverse = vector[None] * [-1, 1, 1, 1, 1, 1]
    if -reverse[0, 0] * np.linalg.norm(launch[0, 3:6]) * np.ptp(times) > 0.7:
        return None  # the speed would grow without bound
    lanes = np.zeros(len(clock), int)
    backward = simulate_many(reverse, launch, np.zeros(1), lanes, times[-1] - clock)
    apart = (forward - backward)[len(times) :]
    hit = int(np.linalg.norm(apart, axis=1).argmin())
    if max(misses) > tolerance or np.linalg.norm(apart[hit]) > 5 * tolerance:
        return None
    early = (times <= fine[hit])[:, None]
    nearness = np.interp(times, [times[0], fine[hit], times[-1]], [0, 0.5, 0])[:, None]
    return np.where(
        early,
        forward[: len(times)] - nearness * apart[hit],
        backward[: len(times)] + nearness * apart[hit],
    )
