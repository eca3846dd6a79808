"""A small part of the sample head, so that a transfer takes a moment."""

from dataclasses import replace
from functools import cache

import numpy as np

from facewright.sample_scenes.head import sample_rig

SLIDERS = (
    *("jawOpen", "mouthSmileLeft", "mouthSmileRight", "mouthDimpleLeft", "mouthPucker"),
    *("eyeBlinkLeft", "eyeBlinkRight", "browInnerUp", "mouthClose"),
)


@cache
def small_rig():
    """Return the sample head with a few sliders, and the correctives that need only those."""
    rig = sample_rig()
    numbers = {rig.control_names.index(name): new for new, name in enumerate(SLIDERS)}
    rows = [n for n, rule in enumerate(rig.rules) if all(r.control in numbers for r in rule.ramps)]
    rules = [
        replace(rule, ramps=tuple(replace(r, control=numbers[r.control]) for r in rule.ramps))
        for rule in (rig.rules[row] for row in rows)
    ]
    return replace(
        rig,
        shape_names=tuple(rig.shape_names[row] for row in rows),
        deltas=rig.deltas[rows],
        controls=tuple(rig.controls[old] for old in numbers),
        rules=tuple(rules),
    )


def pose_of(rig, **values):
    return np.array([values.get(name, 0.0) for name in rig.control_names])


def bump_at(shape):
    """Return a 3 mm forward bump (V, 3) where the shape moves the face most."""
    rig = small_rig()
    points = rig.neutral.positions
    peak = np.linalg.norm(rig.deltas[rig.shape_names.index(shape)], axis=1).argmax()
    height = np.maximum(1 - np.square((points - points[peak]) / 0.012).sum(axis=1), 0) ** 2
    return np.outer(height, [0, -0.003, 0])
