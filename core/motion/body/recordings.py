"""A library of one skeleton's takes, as the harness and the training read it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ...errors import FacewrightError
from ..clips import Clip
from ..harness.scenarios import Recordings
from ..transitions.settings import RATE
from .feet import floor_heights
from .poses import (
    ROOT,
    Body,
    joints_in,
    quaternions_of,
    resampled,
    restricted,
    seen_from,
    with_quaternions,
)
from .rotations import nearest_sign
from .skeleton import BodyMotion, about_axis, turned

_JUMP = 0.3  # of the reach from the root: more than a joint moves from one frame to the next


@dataclass(frozen=True, eq=False)
class BodyRecordings(Recordings):
    """Poses are `as_strides`, so any two can follow each other. The floor is at height zero."""

    bodies: tuple[Body, ...]  # the same joints, in each take's own proportions

    @property
    def names(self) -> list[str]:
        joints = self.bodies[0].skeleton.names
        root = ["Step sideways", "Step ahead", "Root height", "Turn"]
        return root + [f"{joint} {part}" for joint in joints for part in "xyzw"]


def body_recordings(takes: Mapping[str, BodyMotion], like: Body | None = None) -> BodyRecordings:
    """Bring the takes to one rate, and to the joints of `like` or else of the first."""
    if not takes:
        raise FacewrightError("There are no takes of a body. Add BVH files or actions.")
    other = "the model"
    if like is None:
        longest = max(takes.values(), key=len)
        other = f"'{next(label for label, take in takes.items() if take is longest)}'"
        like = Body.found_in(longest)
    performers: dict[bytes, Body] = {}
    bodies: list[Body] = []
    strides: list[Floats] = []
    for label, take in takes.items():
        joints = joints_in(take.skeleton, like.skeleton, f"'{label}'", other)
        take = restricted(take, like.skeleton, joints)
        proportions = take.skeleton.offsets.tobytes()  # one performer's takes share a body
        body = performers.setdefault(proportions, Body.of(take.skeleton, like.feet))
        poses = body.poses(resampled(without_rest_frame(take), RATE))
        poses[:, 2] -= floor_of(body, poses)
        if strides:
            own = quaternions_of(poses)
            poses = with_quaternions(poses, nearest_sign(own, quaternions_of(strides[0][0])))
        bodies.append(body)
        strides.append(as_strides(poses))
    return BodyRecordings(tuple(takes), tuple(strides), RATE, tuple(bodies))


def clip_of(take: BodyMotion, clip: Clip) -> BodyMotion:
    first, last = (round(time * take.rate) for time in (clip.start, clip.end))
    if first >= len(take):
        raise FacewrightError(
            f"'{clip.source}' ends before the clip that starts at frame {clip.first}. "
            "Change or remove the clip."
        )
    return take.cut(slice(first, last + 1))


def without_rest_frame(take: BodyMotion) -> BodyMotion:
    """Drop a first frame that is a calibration pose, and no part of the performance."""
    if len(take) < 4:
        return take
    moves = np.linalg.norm(np.diff(take.cut(slice(4)).points(), axis=0), axis=-1).max(axis=1)
    size = np.linalg.norm(take.skeleton.rest_points(), axis=1).max()
    return take.cut(slice(1, None)) if moves[0] > max(_JUMP * size, 4 * moves[1]) else take


def floor_of(body: Body, poses: Floats) -> float:
    points = body.points(poses)
    heights = floor_heights(points[:, body.feet]) if len(body.feet) else points[..., 2]
    return float(heights.min())


def as_strides(poses: Floats) -> Floats:
    """Replace the root's x, y and heading by their change as seen from the frame before."""
    strides = poses.copy()
    steps = seen_from(poses[..., 1:, :ROOT], poses[..., :-1, :ROOT])[..., [0, 1, 3]]
    strides[..., 1:, [0, 1, 3]] = steps
    strides[..., 0, [0, 1, 3]] = steps[..., 0, :] if steps.size else 0
    return strides


def from_strides(strides: Floats) -> Floats:
    """Undo `as_strides`, setting out from the origin."""
    poses = strides.copy()
    poses[..., 3] = np.cumsum(strides[..., 3], axis=-1)
    steps = turned(about_axis(2, poses[..., 3] - strides[..., 3]), strides[..., :3])
    poses[..., :2] = np.cumsum(steps[..., :2], axis=-2)
    return poses
