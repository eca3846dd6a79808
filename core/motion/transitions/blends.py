"""Requests for transitions, and the ways to meet them without a model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...signals import eased
from .settings import RATE

MOMENTUM = 0.07  # seconds for which a face keeps going the way it was


class Ends(NamedTuple):
    """N requests. Accelerations are zero where only a pose and its velocity are known."""

    start: Floats  # (N, C)
    start_velocity: Floats  # per second
    start_acceleration: Floats
    target: Floats
    target_velocity: Floats
    target_acceleration: Floats
    duration: Floats  # (N,) seconds

    @classmethod
    def between(
        cls, lead: Floats, tail: Floats, duration: Floats | float, rate: Floats | float = RATE
    ) -> "Ends":
        """Read the three frames (N, 3, C) up to the start, and the three from the target on."""
        before, after = np.diff(lead, axis=1) * rate, np.diff(tail, axis=1) * rate
        return cls(
            *(lead[:, 2], before[:, 1], (np.diff(before, axis=1) * rate)[:, 0]),
            *(tail[:, 0], after[:, 0], (np.diff(after, axis=1) * rate)[:, 0]),
            np.broadcast_to(duration, len(lead)),
        )

    def mapped(self, change: Callable[[Floats], Floats]) -> "Ends":
        """Return the requests with every pose, velocity and acceleration changed alike."""
        return Ends(*[*map(change, self[:-1]), self.duration])


def linear_blend(ends: Ends, shares: Floats) -> Floats:
    """Return the poses (N, S, C) at these shares (S,) of the way through."""
    return ends.start[:, None] + (ends.target - ends.start)[:, None] * shares[:, None]


def hermite_blend(ends: Ends, shares: Floats) -> Floats:
    """Return the cubic (N, S, C) that has both ends' poses and velocities."""
    u, duration = shares[:, None], ends.duration[:, None, None]
    leaving, landing = ends.start_velocity[:, None], ends.target_velocity[:, None]
    swing = duration * u * (1 - u) * (leaving * (1 - u) - landing * u)
    return linear_blend(ends, eased(shares)) + swing


def plain_blend(ends: Ends, shares: Floats) -> Floats:
    """Return a blend (N, S, C) that has both ends' velocities, and barely overshoots.

    A cubic keeps a velocity for a third of the duration, so a blink at one end throws it far out.
    Here the cubic gets only as much as leaves it monotonic, and the rest dies away in a moment.
    """
    u, duration = shares[:, None], ends.duration[:, None, None]
    most = 3 * (ends.target - ends.start) / ends.duration[:, None]
    leaving, landing = (
        np.clip(velocity, np.minimum(most, 0), np.maximum(most, 0))
        for velocity in (ends.start_velocity, ends.target_velocity)
    )
    after, before = (-MOMENTUM * np.expm1(-s * duration / MOMENTUM) for s in (u, 1 - u))
    return (
        hermite_blend(ends._replace(start_velocity=leaving, target_velocity=landing), shares)
        + (ends.start_velocity - leaving)[:, None] * after * (1 - eased(u))
        - (ends.target_velocity - landing)[:, None] * before * eased(u)
    )


def settled(paths: Floats, ends: Ends, shares: Floats, limits: Floats) -> Floats:
    """Return the paths within the limits (2, C), and exactly on the poses at both ends.

    A pose that is itself past a limit moves the limit, so that there is no jump to reach it.
    """
    start, target = ends.start[:, None], ends.target[:, None]
    low = np.minimum(limits[0], np.minimum(start, target))
    high = np.maximum(limits[1], np.maximum(start, target))
    u = shares[:, None]
    return np.where(u <= 0, start, np.where(u >= 1, target, np.clip(paths, low, high)))
