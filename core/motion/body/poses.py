"""A body's poses as vectors, free of its size.

A pose is the root's x, y, z in leg lengths and its heading in radians, then each joint's
quaternion. The root's quaternion is what is left of its rotation without the heading.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats, Ints
from ...errors import FacewrightError
from ...geometry.vectors import unit
from .feet import find_feet
from .rotations import slerp, to_matrices, to_quaternions
from .skeleton import BodyMotion, Skeleton, about_axis, turned

ROOT = 4  # values before the quaternions
_MOST_ASKEW = 0.35  # of the bones' length, between two rest poses that count as one


@dataclass(frozen=True, eq=False)
class Body:
    """A skeleton whose legs have length 1, and which of its points are feet."""

    skeleton: Skeleton
    feet: Ints
    leg: float  # in the motion's own unit

    @classmethod
    def of(cls, skeleton: Skeleton, feet: Ints) -> "Body":
        leg = float(np.linalg.norm(skeleton.rest_points(), axis=1).max()) or 1.0
        if len(feet):
            leg = float(np.linalg.norm(skeleton.offsets[skeleton.chain(feet[0])[1:]], axis=1).sum())
        scaled = replace(skeleton, offsets=skeleton.offsets / leg, tips=skeleton.tips / leg)
        return cls(scaled, feet, leg)

    @classmethod
    def found_in(cls, motion: BodyMotion) -> "Body":
        """Return the motion's body. One without legs is measured by its reach."""
        try:
            return cls.of(motion.skeleton, find_feet(motion).points)
        except FacewrightError:
            return cls.of(motion.skeleton, np.zeros(0, int))

    @property
    def across(self) -> Floats:
        """The direction from one leg to another at rest. Bending over does not change it."""
        legs = [self.skeleton.chain(ankle)[1:] for ankle in self.feet[:4:2]]
        rest = self.skeleton.rest_points()
        if len(legs) < 2:
            return np.array([1.0, 0, 0])
        return unit(rest[legs[0]].mean(axis=0) - rest[legs[1]].mean(axis=0))

    def poses(self, motion: BodyMotion) -> Floats:
        """Return the motion's poses (F, D)."""
        across = turned(motion.rotations[:, 0], self.across)
        heading = np.unwrap(np.arctan2(across[:, 1], across[:, 0]))
        rotations = motion.rotations.copy()
        rotations[:, 0] = about_axis(2, -heading) @ rotations[:, 0]
        joints = to_quaternions(rotations).reshape(len(motion), -1)
        return np.column_stack([motion.root / self.leg, heading, joints])

    def motion(self, poses: Floats, rate: float) -> BodyMotion:
        """Undo `poses`."""
        own = self.skeleton
        skeleton = replace(own, offsets=own.offsets * self.leg, tips=own.tips * self.leg)
        return BodyMotion(skeleton, poses[:, :3] * self.leg, rotations_of(poses), rate)

    def points(self, poses: Floats) -> Floats:
        """Return the points (..., P, 3) of poses (..., D), in leg lengths."""
        return self.skeleton.posed(poses[..., :3], rotations_of(poses))[0]


def quaternions_of(poses: Floats) -> Floats:
    return poses[..., ROOT:].reshape(*poses.shape[:-1], -1, 4)


def with_quaternions(poses: Floats, quaternions: Floats) -> Floats:
    return np.concatenate([poses[..., :ROOT], quaternions.reshape(*poses.shape[:-1], -1)], axis=-1)


def rotations_of(poses: Floats) -> Floats:
    rotations = to_matrices(quaternions_of(poses))
    rotations[..., 0, :, :] = about_axis(2, poses[..., 3]) @ rotations[..., 0, :, :]
    return rotations


def seen_from(poses: Floats, origin: Floats) -> Floats:
    """Return the poses with the origin's root (..., 4) at zero, and heading along zero."""
    moved = poses.copy()
    moved[..., :ROOT] -= origin
    moved[..., :3] = turned(about_axis(2, -origin[..., 3]), moved[..., :3])
    return moved


def placed_at(poses: Floats, origin: Floats) -> Floats:
    """Undo `seen_from`."""
    moved = poses.copy()
    moved[..., :3] = turned(about_axis(2, origin[..., 3]), moved[..., :3])
    moved[..., :ROOT] += origin
    return moved


def rows_at(rows: Floats, places: Floats) -> Floats:
    """Interpolate rows (F, D) at fractional places (...). They hold past the ends."""
    places = np.clip(places, 0, len(rows) - 1)
    below = places.astype(int)
    part = (places - below)[..., None].astype(rows.dtype)
    return np.asarray(rows[below] * (1 - part) + rows[np.ceil(places).astype(int)] * part)


def resampled(motion: BodyMotion, rate: float) -> BodyMotion:
    places = np.arange(int(motion.duration * rate + 1e-3) + 1) * motion.rate / rate
    below = np.minimum(places.astype(int), len(motion) - 1)
    rows = (below, np.minimum(below + 1, len(motion) - 1))
    ends = (to_quaternions(motion.rotations[each]) for each in rows)
    rotations = to_matrices(slerp(next(ends), next(ends), (places - below)[:, None, None]))
    shifts = motion.shifts
    if shifts is not None:
        shifts = rows_at(shifts.reshape(len(motion), -1), places).reshape(len(places), -1, 3)
    return BodyMotion(motion.skeleton, rows_at(motion.root, places), rotations, rate, shifts)


def joints_in(skeleton: Skeleton, like: Skeleton, own: str, other: str) -> Ints:
    """Return where the joints of `like` are in a skeleton, which may have other proportions."""
    index = {
        _plain(name, drop_prefix): joint
        for drop_prefix in (True, False)
        for joint, name in enumerate(skeleton.names)
    }
    remedy = "Use takes and a model of one skeleton, or retarget first."
    found = [index.get(_plain(n, False), index.get(_plain(n, True), -1)) for n in like.names]
    joints = np.arange(len(found)) if skeleton.names == like.names else np.array(found)
    if (joints < 0).any():
        name = like.names[found.index(-1)]
        raise FacewrightError(f"{own} lacks the joint '{name}' of {other}. {remedy}")
    if joints[0] or (skeleton.parents[joints[1:]] != joints[like.parents[1:]]).any():
        raise FacewrightError(f"{own} has its joints in another tree than {other}. {remedy}")
    lengths = np.linalg.norm(like.offsets[1:], axis=1)
    askew = unit(skeleton.offsets[joints[1:]]) - unit(like.offsets[1:])
    if np.linalg.norm(askew, axis=1) @ lengths > _MOST_ASKEW * lengths.sum():
        raise FacewrightError(f"{own} has another rest pose than {other}. {remedy}")
    return joints


def restricted(motion: BodyMotion, like: Skeleton, joints: Sequence[int] | Ints) -> BodyMotion:
    """Return the motion of the joints that `joints_in` found, with their own proportions."""
    own = motion.skeleton
    offsets = own.offsets if motion.shifts is None else own.offsets + motion.shifts.mean(axis=0)
    skeleton = replace(like, offsets=offsets[joints], tips=own.tips[joints])
    return BodyMotion(skeleton, motion.root, motion.rotations[:, joints], motion.rate)


def _plain(name: str, drop_prefix: bool) -> str:
    return "_".join((name.rpartition(":")[2] if drop_prefix else name).lower().split())
