"""Repeating an animator's corrections wherever the actor strikes a similar pose.

Each example gives a lesson for every region that it corrects: the wanted controls less what the
solver now makes of that pose. A frame gets an average of the lessons that are like it, weighted
toward the nearest, so lessons never add up or overshoot, even when they contradict each other.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..arrays import Bools, Floats, Ints
from ..geometry.rigid import squared_lengths
from ..markers.prior import MM
from ..markers.take import MarkerTake
from ..rig.curves import ControlCurves
from ..rig.regions import control_regions
from ..signals import smoothstep
from .binding import MarkerBinding
from .example_matching import MatchedExample, match_examples, rows_at
from .examples import Example
from .marker_rig import MarkerRig
from .pose_likeness import PoseLikeness

WARNING_PREFIX = "Teaching: "
_SMOOTHING = 0.025  # seconds: short enough to follow a blink
_OWN_FADE = 0.2  # seconds, around a marked frame
_NOISE = 0.05  # the distance within which two poses cannot be told apart
_SAME_TAKE, _RENAMED_TAKE = 2.0, 0.02  # millimeters between an example and its own frame
_CONTRADICTION = 0.2  # of a control's span
_PIN_ROUNDS = 12
_ROUNDING = 1e-5


@dataclass(frozen=True, eq=False)
class Performance:
    """Consecutive frames, solved without examples."""

    markers: MarkerRig
    binding: MarkerBinding
    take: MarkerTake  # stabilized, in the actor's meters
    times: Floats  # (F,)
    values: Floats  # (F, C)
    teachable: Bools  # (C,)
    # Solves still poses (N, M, 3), with held controls as they are in these frames (N,).
    solve_poses: Callable[[Floats, Ints], Floats]


@dataclass(frozen=True, eq=False)
class _Lesson:
    """One example's correction of one region's K controls."""

    example: Example
    motion: Floats  # (M, 3)
    cue: Floats | None  # (M,)
    own: bool  # whether its frame is among those being solved
    wanted: Floats  # (K,)
    change: Floats  # (K,)
    layered: Floats  # (K,)


def taught_values(
    solved: Performance, examples: Sequence[Example], layered: ControlCurves | None
) -> tuple[Floats, list[str]]:
    """Return the values (F, C) with the examples' corrections, and warnings."""
    markers, rig = solved.markers, solved.markers.rig
    matched, warnings = match_examples(examples, rig, solved.binding, markers.weights > 0)
    values = solved.values.copy()
    if not matched:
        return values, [WARNING_PREFIX + each for each in warnings]
    regions = list(control_regions(rig).values())
    motion = np.nan_to_num(solved.take.positions / np.float32(MM) - markers.neutral.astype("f4"))
    likeness = PoseLikeness(markers, regions, motion)
    poses, owns, plain = _solve_examples(solved, matched, motion, likeness)
    for region in sorted(set(regions)):
        inside = solved.teachable & (np.array(regions) == region)
        columns = sorted({at for each in matched for at in each.controls if inside[at]})
        lessons = []
        for each, pose, own, base in zip(matched, poses, owns, plain, strict=True):
            if each.controls.keys() & set(columns):
                wanted, on_layers = base.astype(float), np.zeros(len(base))
                for at, control in each.controls.items():
                    wanted[at], on_layers[at] = control.value, control.layered
                wanted = np.clip(wanted, *rig.limits)
                cue = likeness.cue(region, pose, each.known)
                parts = (part[columns] for part in (wanted, wanted - base, on_layers))
                lessons.append(_Lesson(each.example, pose, cue, own, *parts))
        if lessons:
            values[:, columns] = _teach_region(solved, likeness, lessons, columns, layered)
            warnings += _doubts(lessons, markers.spans[columns])
    return values, [WARNING_PREFIX + each for each in dict.fromkeys(warnings)]


def _solve_examples(
    solved: Performance, matched: list[MatchedExample], motion: Floats, likeness: PoseLikeness
) -> tuple[Floats, list[bool], Floats]:
    """Return each example's motion, whether it is of these frames, and its plain solve."""
    poses, owns, nearest, times = [], [], [], solved.times
    for each in matched:
        example, weights = each.example, (each.known / each.known.sum()).astype(np.float32)
        there = rows_at(motion, times, example.time)
        slack = _SAME_TAKE if example.take == solved.take.name else _RENAMED_TAKE
        owns.append(
            bool(times[0] - 1e-3 <= example.time <= times[-1] + 1e-3)
            and bool(weights @ squared_lengths(there - each.motion) < slack**2)
        )
        # Markers that the example lacks do what they do in the likest frame.
        nearest.append(int(likeness.gaps(each.motion, weights).argmin()))
        filled = np.where(each.known[:, None], each.motion, motion[nearest[-1]])
        poses.append(there if owns[-1] else filled)
    stacked = np.array(poses, np.float32)
    positions = (MM * (stacked + solved.markers.neutral)).astype(np.float32)
    plain = solved.solve_poses(positions, np.array(nearest))
    for row in np.flatnonzero(owns):
        plain[row] = rows_at(solved.values, times, matched[row].example.time)
    return stacked, owns, plain


def _teach_region(
    solved: Performance,
    likeness: PoseLikeness,
    lessons: list[_Lesson],
    columns: list[int],
    layered: ControlCurves | None,
) -> Floats:
    rig, times = solved.markers.rig, solved.times
    changes, strength = _blend(likeness, lessons, len(times), _SMOOTHING * solved.take.rate)
    own = sorted((each for each in lessons if each.own), key=lambda each: each.example.time)
    moments = np.array([each.example.time for each in own])
    goals = np.array([each.wanted for each in own])
    if own and layered:
        names = [rig.control_names[at] for at in columns]
        added, marked = (layered.resampled(names, at) for at in (times, moments))
        shares = np.zeros_like(added)
        for row, lesson in enumerate(own):
            goals[row] -= _claim_layers(lesson, marked[row], added, times, shares)
        changes -= strength[:, None] * shares * added
    lower, upper = (limit[columns] for limit in rig.limits)
    values: Floats = np.clip(solved.values[:, columns] + changes, lower, upper)
    if own:
        _pin(values, times, moments, goals, lower, upper)
    return values


def _blend(
    likeness: PoseLikeness, lessons: list[_Lesson], frame_count: int, blur: float
) -> tuple[Floats, Floats]:
    """Return the changes (F, K), and how strongly (F,) any lesson applies."""
    sums, votes = np.zeros((frame_count, len(lessons[0].change))), np.zeros(frame_count)
    strength = np.zeros(frame_count)
    for lesson in lessons:
        if lesson.cue is not None:
            alike, distances = likeness.compare(lesson.motion, lesson.cue, lesson.example.reach)
            rows = np.flatnonzero(alike)
            vote = alike[rows] / (distances[rows] ** 2 + _NOISE**2) ** 2
            sums[rows] += vote[:, None] * lesson.change
            votes[rows] += vote
            strength = np.maximum(strength, alike)
    changes = sums * (strength / np.maximum(votes, 1e-30))[:, None]
    smooth = gaussian_filter1d(np.c_[changes, strength], blur, 0, mode="nearest", truncate=2.5)
    return smooth[:, :-1], smooth[:, -1]


def _claim_layers(
    lesson: _Lesson, now: Floats, added: Floats, times: Floats, shares: Floats
) -> Floats:
    """Return how much of what layers `now` add at the lesson's frame (K,) is its own edit.

    The solve leaves that much to them. `shares` gets the lesson's share of `added` (F, K) over
    the whole length of that edit. What was added after the marking stays on top.
    """
    alive = np.abs(now) > _ROUNDING
    share = np.clip(np.divide(lesson.layered, now, out=np.zeros(len(now)), where=alive), 0, 1)
    row = np.abs(times - lesson.example.time).argmin()
    for column in np.flatnonzero(share):
        runs = np.cumsum(np.abs(added[:, column]) <= _ROUNDING)
        edit = runs == runs[row]
        shares[edit, column] = np.maximum(shares[edit, column], share[column])
    claimed: Floats = share * now
    return claimed


def _pin(
    values: Floats, times: Floats, moments: Floats, goals: Floats, lower: Floats, upper: Floats
) -> None:
    """Bend the values (F, K), in place and briefly, through the goals (N, K) at rising moments."""
    after = np.searchsorted(moments, times).clip(max=len(moments) - 1)
    before = (after - (times < moments[after])).clip(min=0)
    spacing = moments[after] - moments[before]
    fade = np.where(spacing > 0, np.minimum(spacing, _OWN_FADE), _OWN_FADE)
    back, ahead = (
        1 - smoothstep(0, 1, np.abs(times - moments[at]) / fade) for at in (before, after)
    )
    ahead *= after != before
    rows = np.flatnonzero(back + ahead)
    # A marked frame may lie between two samples, one of which a limit stops; hence the rounds.
    for _ in range(_PIN_ROUNDS):
        misses = goals - np.array([rows_at(values, times, moment) for moment in moments])
        if np.abs(misses).max() < _ROUNDING:
            break
        bend = back[rows, None] * misses[before[rows]] + ahead[rows, None] * misses[after[rows]]
        values[rows] = np.clip(values[rows] + bend, lower, upper)


def _doubts(lessons: list[_Lesson], spans: Floats) -> list[str]:
    """Return a warning of the first lesson that cannot spread, and of the first contradiction."""
    warnings = [
        f"The actor is at rest in the example of {each.example.label}, so it corrects only its "
        "own frame. To change the resting face, choose another neutral or add a pose layer."
        for each in lessons
        if each.cue is None and each.own
    ][:1]
    motions = np.array([each.motion for each in lessons])
    changes = np.array([each.change for each in lessons]) / spans
    for first, lesson in enumerate(lessons):
        if lesson.cue is not None:
            gaps = squared_lengths(motions - lesson.motion) @ lesson.cue
            twins = gaps < (2 * _NOISE) ** 2 * (lesson.cue @ squared_lengths(lesson.motion))
            rivals = twins & (np.abs(changes - changes[first]).max(axis=1) > _CONTRADICTION)
            if rivals.any():
                return [
                    *warnings,
                    f"The examples of {lesson.example.label} and "
                    f"{lessons[rivals.argmax()].example.label} correct the same pose differently, "
                    "so other frames get a blend. Mute one if it is wrong.",
                ]
    return warnings
