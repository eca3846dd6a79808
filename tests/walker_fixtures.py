"""A simulated walker whose planted feet are exactly still."""

import numpy as np

from facewright.core.motion.body.skeleton import BodyMotion, Skeleton, about_axis


def walker(seconds=5.0, rate=60.0):
    """Return a walk along -Y. The ankles slide on their shins, which saves solving the knees."""
    names = ["Hips", "Chest"] + [s + n for s in "LR" for n in ("Thigh", "Shin", "Foot", "Toe")]
    legs = [[[x, 0, 0], [0, 0, -0.45], [0, 0, -0.42], [0, -0.12, -0.06]] for x in (0.1, -0.1)]
    tips = np.zeros((10, 3))
    tips[1], tips[[5, 9]] = [0, 0, 0.4], [0, -0.05, 0]
    offsets = np.vstack([[0, 0, 0], [0, 0, 0.35], *legs])
    skeleton = Skeleton(tuple(names), np.array([-1, 0, 0, 2, 3, 4, 0, 6, 7, 8]), offsets, tips)
    times = np.arange(round(seconds * rate)) / rate
    cycle = 2 * np.pi * times
    root = np.column_stack([0.03 * np.sin(cycle), -times, 0.93 + 0.02 * np.cos(2 * cycle)])
    shifts = np.zeros((len(times), 10, 3))
    for joint, lead in ((4, 0.0), (8, 0.5)):
        steps, phase = np.divmod(times + lead, 1)
        swing = ((phase - 0.6) / 0.4).clip(0)
        ahead = steps + swing - np.sin(2 * np.pi * swing) / (2 * np.pi) - lead + 0.3
        lift = 0.93 + 0.1 * np.sin(np.pi * swing) ** 2
        shifts[:, joint] = np.column_stack([0 * times, -ahead, lift]) - root
    rotations = np.tile(np.eye(3), (len(times), 10, 1, 1))
    rotations[:, 1] = about_axis(0, 0.3 + 0.1 * np.sin(cycle))
    return BodyMotion(skeleton, root, rotations, rate, shifts)
