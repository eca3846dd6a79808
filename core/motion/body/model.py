"""A body's trained model: from a pose, a target, a root path and the time left to the next pose."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...geometry.vectors import unit
from ..network import Network
from ..transitions.blends import Ends, hermite_blend
from ..transitions.settings import RATE
from .features import (
    CONTACT_WAVES,
    KNOTS,
    ROOT_SCALES,
    WAVES,
    contact_waves,
    describe,
    plain_blend,
    reach,
    waves,
)
from .poses import ROOT, Body, quaternions_of, with_quaternions


class NextPose(NamedTuple):
    pose: Floats  # (N, J, 4)
    contacts: Floats  # (N, K), from 0 to 1
    root_offset: Floats  # (N, 4): the sway and bounce to add to a path that is only a guide


@dataclass(frozen=True, eq=False)
class BodyModel:
    body: Body
    mean: Floats  # (J, 4)
    encoder: Floats  # (4J, C)
    decoder: Floats  # (C, 4J)
    network: Network
    longest: float  # of the transitions that it learned, in seconds
    seconds: float  # of takes that it learned from

    def summary(self) -> str:
        return (
            f"{len(self.mean)} joints, learned from {self.seconds:.0f} s, "
            f"for transitions of up to {self.longest:.2g} s"
        )

    def covers(self, duration: float) -> bool:
        return duration <= self.longest + 1 / RATE

    def plan(
        self, ends: Ends, path: Floats, exact: Floats, shares: Floats
    ) -> tuple[Floats, Floats]:
        """Return what to add to the plain blend (N, S, D), and the contacts (N, S, K).

        The ends are seen from the start, with signs as `aligned` leaves them.
        """
        coded = (np.hstack([e[:, :ROOT], e[:, ROOT:] @ self.encoder]) for e in ends[:-1])
        answers = self.network(describe(Ends._make([*coded, ends.duration]), path, exact))
        split = WAVES * (ROOT + len(self.decoder))
        detours = waves(shares) @ answers[:, :split].reshape(len(path), WAVES, -1)
        detours *= reach(ends.duration)[:, None, None]
        root = detours[..., :ROOT] / ROOT_SCALES * (1 - exact)[:, None, None]
        touches = answers[:, split:].reshape(len(path), CONTACT_WAVES, len(self.body.feet))
        contacts = np.clip(0.5 + contact_waves(shares) @ touches, 0, 1)
        return np.concatenate([root, detours[..., ROOT:] @ self.decoder], axis=-1), contacts

    def next_pose(
        self,
        pose: Floats,
        velocity: Floats,
        target: Floats,
        target_velocity: Floats,
        root_path: Floats,
        exact_path: Floats,
        time_left: Floats,
        step: Floats,
    ) -> NextPose:
        """Return the pose `step` (1,) seconds on. The ONNX file computes just this.

        Poses are quaternions (N, J, 4). `root_path` (N, 11, 4) is seen from the present root: its
        velocity now, its places at nine even times from now to the target, and its velocity there.
        """
        roots = (root_path[:, 1], root_path[:, 0], root_path[:, -2], root_path[:, -1])
        start, leaving, goal, landing = (
            np.hstack([root, joints.reshape(len(root), -1)])
            for root, joints in zip(roots, (pose, velocity, target, target_velocity), strict=True)
        )
        duration = np.maximum(time_left, step)
        rows = []
        for row in range(len(pose)):  # each has its own share of the way
            one = (each[row : row + 1] for each in (start, leaving, start, goal, landing, goal))
            ends = aligned(Ends._make([*one, duration[row : row + 1]]), self.mean)
            share = step / ends.duration
            detour, contacts = self.plan(ends, root_path[[row], 1:-1], exact_path[[row]], share)
            moved = unit(quaternions_of(plain_blend(ends, share) + detour))[0, 0]
            signs = _signs(pose[row], self.mean)
            rows.append((moved * signs, contacts[0, 0], detour[0, 0, :ROOT]))
        return NextPose(*map(np.array, zip(*rows, strict=True)))


def ends_between(lead: Floats, tail: Floats, duration: float) -> Ends:
    """Read the two poses (N, 2, D) up to the start and the two from the target on, 1/30 s apart."""
    rest = np.zeros_like(lead[:, 0])
    leaving, landing = (
        (each[:, 1] - each[:, 0]) * RATE for each in (_unbroken(lead), _unbroken(tail))
    )
    start, target = lead[:, 1], _unbroken(tail)[:, 0]
    return Ends(start, leaving, rest, target, landing, rest, np.full(len(lead), duration))


def aligned(ends: Ends, mean: Floats) -> Ends:
    """Give the start's quaternions the signs nearest to the mean, and the target's those of it."""
    first = _signs(quaternions_of(ends.start), mean)
    last = _signs(quaternions_of(ends.target), quaternions_of(ends.start) * first)
    signs = 3 * [first] + 3 * [last]
    flipped = (
        with_quaternions(e, quaternions_of(e) * s) for e, s in zip(ends, signs, strict=False)
    )
    return Ends._make([*flipped, ends.duration])


def guide_path(ends: Ends, shares: Floats = KNOTS) -> Floats:
    """Return a smooth root path (N, S, 4) with both ends' places and velocities."""
    roots = Ends._make([*(each[:, :ROOT] for each in ends[:-1]), ends.duration])
    path = hermite_blend(roots, shares)
    path[..., 2:] = plain_blend(roots, shares)[..., 2:]  # bounce and sway soon turn back
    return path


def _signs(quaternions: Floats, reference: Floats) -> Floats:
    return np.where((quaternions * reference).sum(axis=-1, keepdims=True) < 0, -1.0, 1.0)


def _unbroken(pair: Floats) -> Floats:
    own = quaternions_of(pair)
    return with_quaternions(pair, own * _signs(own, own[:, 1:]))
