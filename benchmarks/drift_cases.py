"""Simulated drift and simulated position tracks, to add to a real take."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..core.motion.body.skeleton import BodyMotion, about_axis, turned
from ..core.motion.position_track import PositionTrack
from ..core.signals import interpolated

KINDS = ("steady", "growing", "wandering", "swinging", "heading", "rising")


def drifted(motion: BodyMotion, kind: str, size: float = 3.6, seed: int = 0) -> BodyMotion:
    """Return the motion with its root up to `size` meters from where it was."""
    random = np.random.default_rng(seed)
    share = (motion.times / motion.duration)[:, None]
    angle = random.uniform(0, 2 * np.pi)
    along = np.array([np.cos(angle), np.sin(angle), 0])
    if kind == "heading":  # 25 degrees by the end, and a slide for the rest
        turns = about_axis(2, np.radians(25) * share[:, 0])
        steps = turned(turns[1:], np.diff(motion.root, axis=0))
        root = motion.root[0] + np.vstack([np.zeros(3), steps.cumsum(axis=0)])
        root += share * (size * along - (root - motion.root)[-1])
        return replace(motion.moved(turns, np.zeros(3)), root=root)
    kicks = gaussian_filter1d(random.normal(size=(len(motion), 3)), motion.rate / 2, axis=0)
    offset = {
        "steady": share * along,
        "growing": share**2 * along,
        "wandering": kicks.cumsum(axis=0).cumsum(axis=0) * [1, 1, 0],
        "swinging": share * along + 0.15 * np.sin(5 * share) * np.cross(along, [0, 0, 1]),
        "rising": share * (along + np.array([0, 0, 0.1])),
    }[kind]
    return replace(motion, root=motion.root + size * offset / np.linalg.norm(offset, axis=1).max())


def noisy_track(
    motion: BodyMotion, rate: float = 20.0, noise: float = 0.05, faults: bool = False, seed: int = 0
) -> PositionTrack:
    """Return the root with noise on each axis; with faults, a gap of 15% and 5% of outliers."""
    random = np.random.default_rng(seed)
    times = np.arange(0, motion.duration, 1 / rate)
    positions = interpolated(times, motion.times, motion.root)
    positions += random.normal(0, noise, positions.shape)
    if faults:
        wild = random.random(len(times)) < 0.05
        positions[wild] += random.normal(0, 1, (wild.sum(), 3))
        positions[np.abs(times / motion.duration - random.uniform(0.3, 0.7)) < 0.075] = np.nan
    return PositionTrack("track", times, positions)


def there_and_on(motion: BodyMotion, laps: int) -> BodyMotion:
    """Return the take played forward and backward in turn, as a long one with no jump."""
    order = np.arange(len(motion))
    order = np.tile(np.append(order, order[-2:0:-1]), laps)
    return replace(motion, root=motion.root[order], rotations=motion.rotations[order], shifts=None)
