"""Ways out of a flight fit's local minima: other frictions, and other spins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Bools
from .flight_physics import GRAVITY
from .flight_solver import FlightProblem
from .flight_survey import Bounce

_RELAUNCHED = 8
_OTHER_SPINS = 3.0 * np.array([[0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])  # m/s
FIXED = np.zeros(6, bool)


def best_friction(problem: FlightProblem, free: Bools) -> FlightProblem:
    """Start again with more and less friction: a bounce that grips shows no way to go."""
    start, least = problem.physics[3], problem.misfits().mean()
    for factor in (max(1.4, 0.25 / start), 0.65, None):
        if factor is None and problem.physics[3] == start:
            break
        trial = replace(problem, physics=problem.physics.copy())
        # Last, halfway back: the best may have overshot to where every bounce grips.
        trial.physics[3] = min(factor * start, 2) if factor else (start + problem.physics[3]) / 2
        trial.refine(free & (np.arange(6) != 3), 5)
        if trial.misfits().mean() < least + 0.2:
            trial.refine(free, 15)
        if (misfit := trial.misfits().mean()) < least - 0.005:
            problem, least = trial, misfit
    return problem


def relaunch(problem: FlightProblem, bounces: Sequence[Sequence[Bounce]]) -> bool:
    """Fit the worst flights afresh from other spins, and return whether any is now better."""
    misfits = problem.misfits()
    worst = [k for k in np.argsort(-misfits)[:_RELAUNCHED] if misfits[k] > misfits.min() + 0.3]
    if not worst:
        return False
    rows = np.repeat(worst, len(_OTHER_SPINS))
    launches = problem.launches[rows]
    launches[:, 6:] = np.tile(_OTHER_SPINS, (len(worst), 1))
    tracks = [problem.tracks[row] for row in rows]
    trial = FlightProblem(tracks, problem.physics, launches, problem.solid_until[rows])
    for arcs in (1, 3):
        trial.refine(FIXED, 5, np.array([arc_end(bounces[row], arcs) for row in rows]))
    trial.refine(FIXED, 6)
    best = misfits - 0.05
    for row, launch, misfit in zip(rows, trial.launches, trial.misfits(), strict=True):
        if misfit < best[row]:
            problem.launches[row], best[row] = launch, misfit
    return bool((best < misfits - 0.05).any())


def slips(problem: FlightProblem) -> bool:
    """Whether more friction would move any path by a millimeter."""
    ends = [track.times[-1:] for track in problem.tracks]
    rougher = replace(problem, physics=problem.physics * [1, 1, 1, 2, 1, 1])
    return bool(np.abs(np.subtract(problem.paths(ends), rougher.paths(ends))).max() > 1e-3)


def arc_end(bounces: Sequence[Bounce], count: int) -> float:
    """Return when the arc after this many bounces ends, or the last arc that was found."""
    if count < len(bounces):
        return bounces[count].time
    return bounces[-1].time + 2 * bounces[-1].rising / GRAVITY if bounces else np.inf
