"""Which joints are feet, when they are planted, and how much they slide.

Feet are found by where they are, not by name. Thresholds are in leg lengths, so any unit does.
"""

from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...errors import FacewrightError
from .skeleton import BodyMotion

_MOST_FEET, _SURVEYED_FRAMES = 4, 200
_NEAR_LOWEST, _SHIN, _OWN_LEG = 0.3, 0.18, 0.5  # leg lengths
_PLANTED_HEIGHT, _PLANTED_SPEED = 0.06, 0.5  # leg lengths, and those a second
_FLOOR_PERCENTILE = 5
_SPEED_SPAN = 1 / 30  # seconds to either side; a faster rate's frames differ mostly by noise


@dataclass(frozen=True, eq=False)
class Feet:
    points: Ints  # (2 * feet,) of the skeleton's points: each foot's ankle, then its toe
    leg: float  # the length from the root to the end of a foot


def find_feet(motion: BodyMotion) -> Feet:
    """Return the ends of the limbs that stay lowest."""
    skeleton, joints = motion.skeleton, len(motion.skeleton.names)
    points = motion.cut(slice(None, None, -(-len(motion) // _SURVEYED_FRAMES))).points()
    heights = np.median(points[:, joints:, 2] - points[:, :1, 2], axis=0)
    found: list[int] = []
    taken, leg = {0}, 0.0
    for place in np.argsort(heights).tolist():
        chain = [*skeleton.chain(skeleton.leaves[place]), joints + place]
        bones = np.linalg.norm(np.diff(points[0, chain], axis=0), axis=1)
        leg = leg or float(bones.sum())
        if heights[place] > heights.min() + _NEAR_LOWEST * leg or len(found) == 2 * _MOST_FEET:
            break
        shins = np.flatnonzero(bones[:-1] > _SHIN * leg)
        own = bones[[joint not in taken for joint in chain[:-1]]].sum()
        if len(shins) and own > _OWN_LEG * leg and heights[place] < 0:
            found += chain[shins[-1] + 1 : shins[-1] + 3]
            taken.update(chain)
    if not found:
        raise FacewrightError(
            f"No legs hang below the joint '{skeleton.names[0]}'. Use a whole body, upright."
        )
    pairs = np.reshape(found, (-1, 2))
    return Feet(pairs[np.argsort(pairs[:, 0])].ravel(), leg)


def floor_heights(tracks: Floats) -> Floats:
    """Return the height (K,) of each foot point (F, K, 3) when it is on the ground."""
    if not tracks.size:
        return np.zeros(tracks.shape[1])
    lowest = np.percentile(tracks[..., 2], _FLOOR_PERCENTILE, axis=0).reshape(-1, 2)
    # In a short take one foot may never come down.
    return np.tile(lowest.min(axis=0), len(lowest))


def planted(tracks: Floats, rate: float, leg: float) -> Bools:
    """Return when (F, K) each foot point (F, K, 3) is low and nearly still."""
    reach, frames = max(round(_SPEED_SPAN * rate), 1), np.arange(len(tracks))
    before, after = np.maximum(frames - reach, 0), np.minimum(frames + reach, len(tracks) - 1)
    seconds = np.maximum(after - before, 1)[:, None] / rate
    speeds = np.linalg.norm(tracks[after] - tracks[before], axis=-1) / seconds
    low = tracks[..., 2] - floor_heights(tracks) < _PLANTED_HEIGHT * leg
    return np.asarray(low & (speeds < _PLANTED_SPEED * leg))


def foot_contacts(motion: BodyMotion) -> Bools:
    """Return when (F, K) each of the feet's points is planted."""
    feet = find_feet(motion)
    return planted(motion.points()[:, feet.points], motion.rate, feet.leg)


def sliding_speed(tracks: Floats, contacts: Bools | Floats, rate: float) -> Floats:
    """Return the mean level speed (...,) of points (..., F, K, 3) over their contacts (..., F, K).

    It is NaN where nothing touches the ground.
    """
    speeds = np.linalg.norm(np.diff(tracks[..., :2], axis=-3), axis=-1) * rate
    weights = np.minimum(contacts[..., 1:, :], contacts[..., :-1, :])
    with np.errstate(invalid="ignore"):
        return np.asarray((speeds * weights).sum(axis=(-2, -1)) / weights.sum(axis=(-2, -1)))


def foot_sliding(motion: BodyMotion, contacts: Bools | None = None) -> float:
    """Return the mean level speed of planted feet, or NaN if there are none.

    To compare two versions of a take, give both the same contacts.
    """
    feet = find_feet(motion)
    tracks = motion.points()[:, feet.points]
    contacts = planted(tracks, motion.rate, feet.leg) if contacts is None else contacts
    return float(sliding_speed(tracks, contacts, motion.rate))
