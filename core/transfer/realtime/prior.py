"""Poses that any face is likely to make, for compressing a rig that has no performance yet."""

import numpy as np

from ...arrays import Bools, Floats
from ...errors import FacewrightError
from ...rig.eye_controls import find_eye_controls
from ...rig.face_rig import FaceRig
from ...rig.names import dependent_by_name, is_blink, mirrored_by_name, opposed_by_name

_STRONG = (2, 8)  # how many controls lead an expression
_BACKGROUND = 0.1  # the mean of the others: captured faces never hold a control at zero
_BUSY = 60  # controls in that background; a rig with more has finer ones, used more rarely
_BOTH_SIDES = 0.75


def slider_poses(rig: FaceRig) -> Floats:
    """Return poses (P, C) with one control on: at each limit, and at each in-between's peak."""
    stops = {(i, end) for i, c in enumerate(rig.controls) for end in (c.minimum, c.maximum)}
    for rule in rig.rules:
        if len(rule.ramps) == 1 and (ramp := rule.ramps[0]).knots:
            stops.add((ramp.control, ramp.knots[int(np.abs(ramp.values).argmax())]))
    kept = sorted(stop for stop in stops if stop[1])
    poses = np.zeros((max(len(kept), 1), len(rig.controls)))
    for pose, (control, value) in zip(poses, kept, strict=False):
        pose[control] = value
    return np.clip(poses, *rig.limits)


def combination_poses(rig: FaceRig) -> Floats:
    """Return a pose (P, C) for each combination, with it fully on."""
    rules = [rule for rule in rig.rules if len(rule.ramps) > 1]
    poses, stroke = np.zeros((len(rules), len(rig.controls))), strokes(rig)
    for pose, rule in zip(poses, rules, strict=True):
        for ramp in rule.ramps:
            peak = ramp.knots[int(np.abs(ramp.values).argmax())] if ramp.knots else None
            pose[ramp.control] = stroke[ramp.control] if peak is None else peak
    return np.clip(poses, *rig.limits)


def expression_poses(rig: FaceRig, count: int, seed: int, among: Bools | None = None) -> Floats:
    """Return random poses (count, C): a few strong controls over many faint ones."""
    used = np.arange(len(rig.controls)) if among is None else np.flatnonzero(among)
    random, names = np.random.default_rng(seed), [rig.controls[index].name for index in used]
    size = count, len(names)
    leading = random.random(size) < random.integers(*_STRONG, (count, 1)) / max(len(names), 16)
    faint = random.exponential(_BACKGROUND, size) * random.uniform(0, 2, (count, 1))
    faint *= random.random(size) < _BUSY / len(names)
    shares = np.where(leading, random.uniform(0.3, 1.1, size), faint)
    for left, right in mirrored_by_name(names):
        even = random.random(count) < _BOTH_SIDES
        shares[even, right] = shares[even, left] * random.uniform(0.85, 1.15, even.sum())
    for first, second in opposed_by_name(names):
        shares[:, [first, second]] -= shares[:, [first, second]].min(axis=1, keepdims=True)
    for control, leader in dependent_by_name(names):
        shares[:, control] = np.minimum(shares[:, control], shares[:, leader])
    low, high = (ends[used] for ends in rig.limits)
    downward = random.random(size) * (high - low) < -low
    poses = np.zeros((count, len(rig.controls)))
    poses[:, used] = np.minimum(shares, 1) * np.where(downward, low, high)
    return poses


def blink_controls(rig: FaceRig) -> Bools:
    """Return which controls (C,) close an eye: by name, or else by what they move."""
    names = [name for name in rig.control_names if is_blink(name)]
    if not names:
        try:
            found = find_eye_controls(rig)
        except FacewrightError:  # not a face with eyes that we can find
            found = {}
        names = [name for shape, controls in found.items() if is_blink(shape) for name in controls]
    return np.isin(rig.control_names, names)


def strokes(rig: FaceRig) -> Floats:
    """Return each control's farther limit (C,)."""
    low, high = rig.limits
    return np.where(high >= -low, high, low)
