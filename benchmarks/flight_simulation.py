"""A simulated football, integrated in small steps by code that shares nothing with the product."""

import numpy as np

from ..core.arrays import Floats
from ..core.motion.flight import BallPhysics, PositionTrack

FOOTBALL = BallPhysics(0.014, 0.003, 0.68, 0.45, 0.04, 0.11, 0.11)
_STEP = 5e-4


def simulated_kicks(
    count: int, seconds: float, rate: float = 50, noise: float = 0.01, seed: int = 0
) -> tuple[list[PositionTrack], Floats, Floats]:
    """Return noisy tracks, the true positions (count, N, 3) and the spins at launch."""
    random, ball = np.random.default_rng(seed), FOOTBALL
    position = random.uniform([-5, -5, ball.radius], [5, 5, 1], (count, 3))
    velocity = random.uniform([-16, -16, 2], [16, 16, 7], (count, 3))
    spins = random.normal(0, 25, (count, 3))
    spin, arm, path = spins.copy(), np.array([0, 0, -ball.radius]), []
    for _ in range(round(seconds / _STEP)):
        path.append(position)
        speed = np.linalg.norm(velocity, axis=1, keepdims=True)
        push = ball.lift * np.cross(spin, velocity) - ball.drag * speed * velocity - [0, 0, 9.81]
        position = position + _STEP * (velocity + _STEP / 2 * push)
        velocity = velocity + _STEP * push
        for k in np.flatnonzero((position[:, 2] < ball.radius) & (velocity[:, 2] < 0)):
            normal = -(1 + ball.bounce) * velocity[k, 2]
            slip = (velocity[k] + np.cross(spin[k], arm)) * [1, 1, 0]
            rub = -slip * min(0.4, ball.friction * normal / (np.linalg.norm(slip) + 1e-12))
            velocity[k] += rub + np.array([0, 0, normal])
            spin[k] += np.cross(arm, rub) / (2 / 3 * ball.radius**2)
            if normal < 0.15:
                slowed = 1 - min(1, ball.rolling * normal / speed[k, 0])
                velocity[k, :2] *= slowed
                spin[k, :2] *= slowed
            position[k, 2] = ball.radius
    every = round(1 / rate / _STEP)
    truth = np.array(path[::every]).swapaxes(0, 1)
    times = np.arange(truth.shape[1]) * every * _STEP
    noisy = truth + random.normal(0, noise, truth.shape)
    return [PositionTrack(f"kick {k}", times, each) for k, each in enumerate(noisy)], truth, spins
