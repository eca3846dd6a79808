"""A body's joints and their motion. Z is up.

As in a BVH file, every joint has the world's axes at rest, so identity rotations are the rest pose.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...arrays import Floats, Ints

_UNITS = (1.0, 0.1, 0.0254 / 0.45, 0.0254, 0.01, 0.001)  # meters; the third is the CMU database's
_STATURE = 1.65


@dataclass(frozen=True, eq=False)
class Skeleton:
    """A tree of joints. The first is the root, and a parent comes before its children."""

    names: tuple[str, ...]
    parents: Ints  # (J,), -1 for the root
    offsets: Floats  # (J, 3) from the parent at rest; the root's is not used in a pose
    tips: Floats  # (J, 3) from a childless joint to the end of its bone; zero for the others

    @cached_property
    def leaves(self) -> Ints:
        return np.setdiff1d(np.arange(len(self.names)), self.parents)

    @cached_property
    def point_joints(self) -> Ints:
        """The joint that carries each point. Points are the joints, then the leaves' tips."""
        return np.concatenate([np.arange(len(self.names)), self.leaves])

    def chain(self, joint: int) -> list[int]:
        """Return the joints from the root down to this one."""
        joints = [int(joint)]
        while joints[-1]:
            joints.append(int(self.parents[joints[-1]]))
        return joints[::-1]

    def rest_points(self) -> Floats:
        """Return the points (P, 3) of the rest pose, with the root at the origin."""
        return self.posed(np.zeros(3), np.tile(np.eye(3), (len(self.names), 1, 1)))[0]

    def size(self) -> float:
        """Return the rest pose's greatest extent along an axis, or 1 if it has none."""
        return float(np.ptp(self.rest_points(), axis=0).max()) or 1.0

    def human_unit(self) -> float:
        """Return the usual unit, in meters, that makes this the size of a person."""
        size = self.size()
        return min(_UNITS, key=lambda each: abs(np.log(each * size / _STATURE)))

    def posed(
        self, root: Floats, rotations: Floats, shifts: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Return the points (..., P, 3) and the joints' world rotations (..., J, 3, 3)."""
        local = np.moveaxis(rotations, -3, 0)
        turns = np.empty(local.shape, local.dtype)
        points = np.empty((len(self.point_joints), *local.shape[1:-1]), local.dtype)
        turns[0], points[0] = local[0], root
        for joint, parent in enumerate(self.parents[1:].tolist(), 1):
            offset = self.offsets[joint] + (0 if shifts is None else shifts[..., joint, :])
            points[joint] = points[parent] + turned(turns[parent], offset)
            turns[joint] = turns[parent] @ local[joint]
        for point, leaf in enumerate(self.leaves, len(self.names)):
            points[point] = points[leaf] + turned(turns[leaf], self.tips[leaf])
        return np.moveaxis(points, 0, -2), np.moveaxis(turns, 0, -3)


@dataclass(frozen=True, eq=False)
class BodyMotion:
    """A skeleton's poses at a steady rate."""

    skeleton: Skeleton
    root: Floats  # (F, 3) in the world
    rotations: Floats  # (F, J, 3, 3), each in its parent's axes; the root's in the world's
    rate: float
    shifts: Floats | None = None  # (F, J, 3) added to the offsets, if joints also slide

    def __len__(self) -> int:
        return len(self.root)

    @property
    def times(self) -> Floats:
        return np.arange(len(self)) / self.rate

    @property
    def duration(self) -> float:
        return (len(self) - 1) / self.rate

    def points(self) -> Floats:
        """Return the world positions (F, P, 3) of the joints, then of the leaves' tips."""
        return self.skeleton.posed(self.root, self.rotations, self.shifts)[0]

    def cut(self, frames: slice) -> "BodyMotion":
        shifts = None if self.shifts is None else self.shifts[frames]
        rate = self.rate / (frames.step or 1)
        return BodyMotion(self.skeleton, self.root[frames], self.rotations[frames], rate, shifts)

    def moved(self, turn: Floats, shift: Floats) -> "BodyMotion":
        """Return it with each point `p` at `turn @ p + shift`; both may be given per frame."""
        rotations = self.rotations.copy()
        rotations[:, 0] = turn @ rotations[:, 0]
        return replace(self, root=turned(turn, self.root) + shift, rotations=rotations)


def turned(rotations: Floats, vectors: Floats) -> Floats:
    """Return the vectors (..., 3) under the rotations (..., 3, 3)."""
    return np.asarray(np.einsum("...ij,...j->...i", rotations, vectors))


def about_axis(axis: int, angles: Floats | float) -> Floats:
    """Return the rotations (..., 3, 3) by these radians about X (0), Y (1) or Z (2)."""
    matrices = np.zeros((*np.shape(angles), 3, 3))
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrices[..., axis, axis] = 1
    matrices[..., first, first] = matrices[..., second, second] = np.cos(angles)
    matrices[..., second, first] = np.sin(angles)
    matrices[..., first, second] = -matrices[..., second, first]
    return matrices
