"""A simulated walker, and a small model of it."""

from functools import cache

import numpy as np

from facewright.core.motion.body.recordings import body_recordings
from facewright.core.motion.body.settings import BodyTransitionSettings
from facewright.core.motion.body.skeleton import BodyMotion, Skeleton, about_axis
from facewright.core.motion.body.training import train_body_steps
from facewright.core.progress import finish


def skeleton():
    joints = [("Hips", -1, (0, 0, 0)), ("Spine", 0, (0, 0, 0.2)), ("Head", 1, (0, 0, 0.4))]
    for side, x in (("L", 1), ("R", -1)):
        first = len(joints)
        joints += [
            (f"Thigh{side}", 0, (0.1 * x, 0, -0.05)),
            (f"Shin{side}", first, (0, 0, -0.42)),
            (f"Foot{side}", first + 1, (0, 0, -0.42)),
            (f"Arm{side}", 1, (0.2 * x, 0, 0.3)),
        ]
    names, parents, offsets = zip(*joints, strict=True)
    tips = np.zeros((len(names), 3))
    tips[2], tips[[5, 9]], tips[[6, 10]] = (0, 0, 0.2), (0, -0.15, -0.05), (0, 0, -0.5)
    return Skeleton(names, np.array(parents), np.array(offsets, float), tips)


def walk(seconds=3.0, pace=1.0, rate=30.0, heading=0.0):
    """The lower ankle stays where it is, and the root follows from that."""
    phase = 2 * np.pi * pace * np.arange(round(seconds * rate) + 1) / rate
    rotations = np.tile(np.eye(3), (len(phase), 11, 1, 1))
    for thigh, own in ((3, phase), (7, phase + np.pi)):
        swing, bend = 0.35 * np.sin(own), 0.9 * np.maximum(-np.cos(own), 0) ** 2
        for joint, angles in enumerate((swing - bend / 2, bend, -swing - bend / 2, -swing), thigh):
            rotations[:, joint] = about_axis(0, angles)
    ankles = BodyMotion(skeleton(), np.zeros((len(phase), 3)), rotations, rate).points()[:, [5, 9]]
    lower, frames = ankles[..., 2].argmin(axis=1), np.arange(len(phase))
    root = -np.cumsum(np.diff(ankles, axis=0, prepend=ankles[:1])[frames, lower], axis=0)
    root[:, 2] = 0.05 - ankles[frames, lower, 2]
    return BodyMotion(skeleton(), root, rotations, rate).moved(about_axis(2, heading), np.zeros(3))


@cache
def walker_model():
    takes = {str(pace): walk(4, pace, heading=5 * pace) for pace in (0.8, 1.0, 1.2)}
    settings = BodyTransitionSettings(rounds=24, longest=0.7)
    return finish(train_body_steps(body_recordings(takes), settings))
