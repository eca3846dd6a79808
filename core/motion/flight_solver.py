"""Robust least squares over each flight's launch and, if asked, the physics that they share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints
from .flight_physics import GRAVITY, BallPhysics, simulate_many
from .position_track import PositionTrack

_NUDGE = 1e-6
_BATCH = 100  # flights simulated together
_SPIN_SPREAD = 5.0  # m/s at the ball's surface; holds the spin that a path cannot show
_LIFT_PER_DRAG = 1.5  # of smooth spheres; holds lift until a bounce shows the spin's size
_SPREADS = np.array([1.0, 0.1, 0.5, 0.15, 0.1, 1.0])
_LOWEST = np.array([0, 0, 0.02, 0.01, 0, -np.inf])
_HIGHEST = np.array([3, 1, 0.99, 2, 0.5, np.inf])
_LEAST_NOISE = 3e-4  # meters
_FASTEST = 200.0  # m/s
_OUTLYING = 4.0  # noise levels at which a sample counts half


@dataclass
class FlightProblem:
    """Flights with times from their launches, and the present estimate."""

    tracks: Sequence[PositionTrack]
    physics: Floats  # (6,)
    launches: Floats  # (F, 9)
    solid_until: Floats  # (F,)

    def paths(self, times: Sequence[Floats]) -> list[Floats]:
        return [each[0] for each in self._variants(times, self.physics, self.launches, [])]

    def misfits(self) -> Floats:
        """Return the log of each flight's mean miss."""
        pairs = zip(self.paths([track.times for track in self.tracks]), self.tracks, strict=True)
        misses = [np.linalg.norm(path - track.positions, axis=1).mean() for path, track in pairs]
        return np.asarray(np.log(np.add(misses, _LEAST_NOISE)))

    def refine(self, free: Bools, iterations: int, horizons: Floats | None = None) -> None:
        """Fit the samples up to each flight's horizon, with the `free` physics shared.

        Levenberg-Marquardt with a Cauchy loss. Launches are eliminated by a Schur complement,
        so the time grows linearly with the flights.
        """
        limits = np.full(len(self.tracks), np.inf) if horizons is None else horizons
        counts = [max(3, (t.times <= h).sum()) for t, h in zip(self.tracks, limits, strict=True)]
        times = [track.times[:n] for track, n in zip(self.tracks, counts, strict=True)]
        seen = [track.positions[:n] for track, n in zip(self.tracks, counts, strict=True)]
        shared = np.flatnonzero(free)
        columns = [*range(9), *(9 + shared)]
        damping = np.full(len(times), 1e-5)
        for _ in range(iterations):
            variants = self._variants(times, self.physics, self.launches, columns)
            misses = [real - each[0] for real, each in zip(seen, variants, strict=True)]
            noise = np.array([np.median(np.linalg.norm(miss, axis=1)) for miss in misses]) / 1.54
            noise = np.maximum(noise, max(np.median(noise), _LEAST_NOISE))
            normal, slope = _normal_equations(variants, misses, noise, self.launches)
            before = _costs(misses, noise, self.launches)
            spreads = _SPREADS / _redundancy(misses) ** 0.5
            prior = _prior(self.physics, spreads)[shared]
            for _ in range(5):
                steps, change = self._steps(normal, slope, damping, shared, spreads)
                physics = self.physics.copy()
                physics[shared] += change
                launches = self.launches + steps
                launches[:, 3:6] = launches[:, 3:6].clip(-_FASTEST, _FASTEST)
                launches[:, 6:] = launches[:, 6:].clip(-8 * _SPIN_SPREAD, 8 * _SPIN_SPREAD)
                tried = self._variants(times, physics, launches, [])
                misses = [real - each[0] for real, each in zip(seen, tried, strict=True)]
                gains = before - _costs(misses, noise, launches)
                better = gains > 0
                damping = np.where(better, damping / 5, damping * 10).clip(1e-9, 1e3)
                gain = gains[better].sum()
                if shared.size:
                    gain = gains.sum() + (prior**2 - _prior(physics, spreads)[shared] ** 2).sum()
                if gain > 0:
                    self.physics = physics
                    taken = better | bool(shared.size)
                    self.launches = np.where(taken[:, None], launches, self.launches)
                    break
            if gain < 3e-4 * before.sum() and gains.min() > -0.01 * before.mean():
                return

    def _steps(
        self, normal: Floats, slope: Floats, damping: Floats, shared: Ints, spreads: Floats
    ) -> tuple[Floats, Floats]:
        damped = normal * (1 + damping[:, None, None] * np.eye(normal.shape[1]))
        mixed = damped[:, :9, 9:]
        own = damped[:, :9, :9] + 1e-6 * np.eye(9)
        solved = np.linalg.solve(own, np.concatenate([mixed, slope[:, :9, None]], axis=2))
        taken = np.einsum("fia,fib->ab", mixed, solved)
        reduced = damped[:, 9:, 9:].sum(0) - taken[:, :-1] + np.diag(spreads[shared] ** -2)
        pull = (
            slope[:, 9:].sum(0) - taken[:, -1] - (_prior(self.physics, spreads) / spreads)[shared]
        )
        now, low, high = self.physics[shared], _LOWEST[shared], _HIGHEST[shared]
        held = ((now <= low) & (pull < 0)) | ((now >= high) & (pull > 0))
        change = np.linalg.solve(reduced + np.diag(held * 1e18), pull) if shared.size else pull
        change = np.clip(now + change, low, high) - now
        return solved[..., -1] - solved[..., :-1] @ change, change

    def _variants(
        self, times: Sequence[Floats], physics: Floats, launches: Floats, columns: list[int]
    ) -> list[Floats]:
        """Return each flight's path, then its paths with each of these unknowns nudged."""
        nudges = np.vstack([np.zeros(15), _NUDGE * np.eye(15)[columns]])
        width, found = len(nudges), []
        for first in range(0, len(times), _BATCH):
            part = slice(first, first + _BATCH)
            rows = np.hstack([launches[part], np.tile(physics, (len(launches[part]), 1))])
            rows = (rows[:, None] + nudges).reshape(-1, 15)
            counts = np.array([len(each) for each in times[part]])
            lanes = np.repeat(np.arange(len(rows)), np.repeat(counts, width))
            clock = np.concatenate([np.tile(each, width) for each in times[part]])
            until = np.repeat(self.solid_until[part], width)
            paths = simulate_many(rows[:, 9:], rows[:, :9], until, lanes, clock)
            pieces = np.split(paths, width * counts.cumsum()[:-1])
            found += [piece.reshape(width, -1, 3) for piece in pieces]
        return found


def first_launch(track: PositionTrack, until: float) -> Floats:
    """Return a launch without spin, from a parabola through the samples before this time."""
    count = max(2, int((track.times < until).sum()))
    times, positions = track.times[:count], track.positions[:count].copy()
    positions[:, 2] += GRAVITY / 2 * times**2
    velocity, position = np.polyfit(times, positions, 1)
    return np.concatenate([position, velocity.clip(-_FASTEST, _FASTEST), np.zeros(3)])


def _redundancy(misses: list[Floats]) -> float:
    """Return how many samples tell as much as one. A camera's errors last for many."""
    signs = np.sign(np.concatenate(misses))
    alike = np.sin(np.pi / 2 * (signs[1:] * signs[:-1]).mean()).clip(0, 0.95)
    return float((1 + alike) / (1 - alike))


def _prior(physics: Floats, spreads: Floats) -> Floats:
    usual = BallPhysics().vector()
    usual[[1, 5]] = _LIFT_PER_DRAG * physics[0], physics[5]
    offsets: Floats = (physics - usual) / spreads
    return offsets


def _costs(misses: list[Floats], noise: Floats, launches: Floats) -> Floats:
    fits = [
        np.log1p((miss**2).sum(axis=1) / (_OUTLYING * level) ** 2).sum()
        for miss, level in zip(misses, noise, strict=True)
    ]
    costs: Floats = _OUTLYING**2 * np.array(fits) + ((launches[:, 6:] / _SPIN_SPREAD) ** 2).sum(1)
    return costs


def _normal_equations(
    variants: list[Floats], misses: list[Floats], noise: Floats, launches: Floats
) -> tuple[Floats, Floats]:
    normals, slopes = [], []
    for paths, miss, level in zip(variants, misses, noise, strict=True):
        weights = (level**2 + (miss**2).sum(axis=1, keepdims=True) / _OUTLYING**2) ** -0.5
        jacobian = ((paths[1:] - paths[0]) * (weights / _NUDGE)).reshape(len(paths) - 1, -1)
        normals.append(jacobian @ jacobian.T)
        slopes.append(jacobian @ (miss * weights).ravel())
    normal, slope = np.array(normals), np.array(slopes)
    normal[:, 6:9, 6:9] += np.eye(3) / _SPIN_SPREAD**2
    slope[:, 6:9] -= launches[:, 6:] / _SPIN_SPREAD**2
    return normal, slope
