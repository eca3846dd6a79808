"""A simulated performer with a habit that no blend knows: every move is over at once."""

from functools import cache

import numpy as np

from facewright.core.motion.transitions.settings import TransitionSettings
from facewright.core.motion.transitions.training import train_transitions_steps
from facewright.core.progress import finish
from facewright.core.rig.curves import ControlCurves

NAMES = ("smile_L", "smile_R", "jawOpen", "unused")


def performance(seconds=30, seed=0):
    """The face heads for a new pose every 0.8 s, fast at first and then ever more slowly."""
    random = np.random.default_rng(seed)
    values = np.zeros((seconds * 30, len(NAMES)))
    for frame in range(1, len(values)):
        if frame % 24 == 1:
            goal = random.uniform(0.05, 0.9, 2)[[0, 0, 1]]
        values[frame, :3] = values[frame - 1, :3] + 0.2 * (goal - values[frame - 1, :3])
    return ControlCurves(NAMES, np.arange(len(values)) / 30, values)


@cache
def trained_model():
    return finish(train_transitions_steps([performance()], TransitionSettings(rounds=3)))
