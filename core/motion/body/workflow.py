"""Using transitions on a body's motion: replacing ranges of it, and joining takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from ...errors import FacewrightError
from ..transitions.settings import DEFAULT_DURATION, RATE
from .bridging import bridge, landing_place
from .feet import planted
from .model import BodyModel
from .poses import (
    ROOT,
    Body,
    joints_in,
    resampled,
    restricted,
    rotations_of,
    rows_at,
)
from .recordings import floor_of, without_rest_frame
from .rotations import slerp, to_matrices, to_quaternions
from .settings import MAX_DURATION, PATHS
from .skeleton import BodyMotion, about_axis


class Span(NamedTuple):
    first: int  # frames; both keep their poses
    last: int
    contacts: Floats | None  # (last - first + 1, K), where the model was used


@dataclass(frozen=True, eq=False)
class Bridged:
    motion: BodyMotion
    spans: tuple[Span, ...]
    warnings: tuple[str, ...]

    def summary(self) -> str:
        learned = sum(span.contacts is not None for span in self.spans)
        count = "1 transition" if len(self.spans) == 1 else f"{len(self.spans)} transitions"
        return f"{count}: {learned} by the model, {len(self.spans) - learned} by a plain blend"


def replace_ranges(
    motion: BodyMotion,
    ranges: Sequence[tuple[int, int]],
    model: BodyModel | None = None,
    path: str = "keep",
) -> Bridged:
    """Replace the poses between each pair of frames, which count from zero, by a transition.

    The root's `path` is kept as it is, taken as a "guide" to add sway and bounce to, or made "new".
    """
    if path not in PATHS:
        raise FacewrightError(f"There is no root path '{path}'. Choose from: {', '.join(PATHS)}.")
    for first, last in ranges:
        _check_range(motion, first, last)
    body, joints = _fitted(motion, model)
    known = restricted(motion, body.skeleton, joints)
    root, rotations = motion.root.copy(), motion.rotations.copy()
    shifts = None if motion.shifts is None else motion.shifts.copy()
    reach, spans = motion.rate / RATE, []
    floor = _floor(body, known, ranges)
    for first, last in ranges:
        start = max(first - int(np.ceil(reach)), 0)
        poses = body.poses(known.cut(slice(start, last + int(np.ceil(reach)) + 1)))
        places = np.array([[first - reach, first], [last, last + reach]]) - start
        lead, tail = rows_at(poses, places)[:, None]
        old = poses[None, first - start : last - start + 1, :ROOT]
        if path == "new":  # a glitch may have spun the root around
            tail[..., 3] -= 2 * np.pi * np.round((tail[0, 0, 3] - lead[0, 1, 3]) / (2 * np.pi))
        times = np.arange(last - first + 1) / motion.rate
        made, contacts = bridge(
            model, body, lead, tail, times, None if path == "new" else old, path == "keep", floor
        )
        inside, shares = slice(first + 1, last), (times / times[-1])[1:-1, None, None]
        # Joints that the model does not know, such as added fingers, take the shortest arc.
        early, late = to_quaternions(rotations[[first, last]])
        rotations[inside] = to_matrices(slerp(early, late, shares))
        rotations[inside, joints] = rotations_of(made[0, 1:-1])
        if path != "keep":
            root[inside] = made[0, 1:-1, :3] * body.leg
        if shifts is not None:
            shifts[inside] = shifts[first] * (1 - shares) + shifts[last] * shares
        spans.append(Span(first, last, None if contacts is None else contacts[0]))
    warnings = []
    if model and any(span.contacts is None for span in spans):
        warnings.append(
            f"The model knows transitions of up to {model.longest:.2g} s. Longer ones are plain "
            "blends: shorten them, or train for longer ones."
        )
    result = BodyMotion(motion.skeleton, root, rotations, motion.rate, shifts)
    return Bridged(result, tuple(spans), tuple(warnings))


def join_takes(
    takes: Sequence[tuple[str, BodyMotion]],
    model: BodyModel | None = None,
    duration: float = DEFAULT_DURATION,
) -> Bridged:
    """Play named takes in turn, each moved and turned to follow on from the one before.

    The result has the first take's skeleton, place and rate.
    """
    if len(takes) < 2:
        raise FacewrightError("Joining needs two takes or more. Add another.")
    if not 0 < duration <= MAX_DURATION:
        raise FacewrightError(f"A body's transition lasts up to {MAX_DURATION:g} s. Shorten it.")
    label, first = takes[0]
    body, joints = _fitted(first, model, f"'{label}'")
    steps, reach = max(round(duration * first.rate), 2), first.rate / RATE

    def poses_of(motion: BodyMotion) -> Floats:
        return body.poses(restricted(motion, body.skeleton, joints))

    parts, ranges = [first], []
    floor = floor_of(body, poses_of(first))
    for name, take in takes[1:]:
        order = joints_in(take.skeleton, first.skeleton, f"'{name}'", f"'{label}'")
        take = resampled(without_rest_frame(take), first.rate)
        own = Body.of(restricted(take, body.skeleton, order[joints]).skeleton, body.feet)
        scale = body.leg / own.leg
        shifts = None if take.shifts is None else take.shifts[:, order] * scale
        take = BodyMotion(
            first.skeleton, take.root * scale, take.rotations[:, order], first.rate, shifts
        )
        before, after = poses_of(parts[-1]), poses_of(take)
        lead = rows_at(before, len(before) - 1 - np.array([[reach, 0]]))
        tail = rows_at(after, np.array([[0, reach]]))
        place = landing_place(lead, tail, steps / first.rate)[0]
        place[2] += floor - floor_of(body, after)
        turn = about_axis(2, place[3] - after[0, 3])
        frames = sum(map(len, parts))
        take = take.moved(turn, place[:3] * body.leg - turn @ take.root[0])
        parts += [_in_turn([take.cut(slice(1))] * (steps - 1)), take]
        ranges.append((frames - 1, frames - 1 + steps))
    return replace_ranges(_in_turn(parts), ranges, model, "new")


def _fitted(
    motion: BodyMotion, model: BodyModel | None, label: str = "The body"
) -> tuple[Body, Ints]:
    """Return the part of the skeleton that transitions are made for, and where its joints are."""
    if model is None:
        return Body.found_in(motion), np.arange(len(motion.skeleton.names))
    joints = joints_in(motion.skeleton, model.body.skeleton, label, "the model")
    skeleton = restricted(motion, model.body.skeleton, joints).skeleton
    return Body.of(skeleton, model.body.feet), joints


def _floor(body: Body, motion: BodyMotion, ranges: Sequence[tuple[int, int]]) -> float:
    """Return the lowest that feet go outside the ranges, if they are ever seen to stand."""
    kept = np.ones(len(motion), bool)
    for first, last in ranges:
        kept[first + 1 : last] = False
    tracks = motion.points()[kept][:, body.feet] / body.leg
    return float(tracks[..., 2].min()) if planted(tracks, motion.rate, 1.0).any() else -np.inf


def _check_range(motion: BodyMotion, first: int, last: int) -> None:
    if first < 0 or last >= len(motion):
        raise FacewrightError(
            f"The range lies outside the take, which lasts {motion.duration:.2f} s. "
            "A transition needs a pose at each end."
        )
    if last - first < 2:
        raise FacewrightError("The range has no frame between its ends. Widen it.")
    if (last - first - 0.5) / motion.rate > MAX_DURATION:
        raise FacewrightError(
            f"A body's transition lasts up to {MAX_DURATION:g} s, not "
            f"{(last - first) / motion.rate:.1f} s. Narrow the range, or key a pose within it."
        )


def _in_turn(parts: Sequence[BodyMotion]) -> BodyMotion:
    shifts = None
    if any(part.shifts is not None for part in parts):
        shifts = np.concatenate(
            [np.zeros(p.rotations.shape[:3]) if p.shifts is None else p.shifts for p in parts]
        )
    root = np.concatenate([part.root for part in parts])
    rotations = np.concatenate([part.rotations for part in parts])
    return replace(parts[0], root=root, rotations=rotations, shifts=shifts)
